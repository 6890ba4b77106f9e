"""The base of every API view. Requests go through DRF's own `dispatch`, so its policies and hooks apply."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, ClassVar

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.urls import include, path
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ViewSet

from core import records
from core.actors import Actor
from core.api.fields import ExternalUser
from core.api.formats import read_body
from core.api.idempotency import run_once
from core.api.operations import Operation
from core.api.serializers import Input, Output, shared
from core.api.user_ids import UserIds
from core.api.withholding import WITHHELD, private_fields, withhold
from core.db import replica
from core.db.deadlocks import retry_deadlock
from core.db.transactions import indexed_transaction
from core.errors import Invalid, MethodNotAllowed, NotFound, Unauthenticated

ANONYMOUS = Actor("anonymous", "anonymous")
UPDATES = ("update", "partial_update", "upsert_external")


class ApiViewSet(ViewSet):
    """Checks each action's `Operation`, validates its input, and runs a write in one transaction.

    An action returns a response, or what its `response` serializer is to show. The operation's scope is required in
    addition to any `permission_classes`. Object permissions are checked before every detail action.
    """

    lookup_url_kwarg = lookup_field = "id"
    lookup_value_converter = "uuid"
    operations: ClassVar[dict[str, Operation]] = {}  # For inherited actions, which cannot be decorated.
    inherited_fields: tuple[str, ...] = ()  # What a new object can take from a stored one, and so would give away.

    actor = ANONYMOUS
    user_ids: UserIds | None = None
    body: dict[str, Any]  # The validated body.
    query: dict[str, Any]  # The validated query string.
    ignored: Mapping[str, Any] = {}  # The read-only fields of an object that was read and is sent back.
    _has_written = False

    @property
    def operation(self) -> Operation:
        return self.operations.get(self.action) or getattr(self, self.action).operation

    @property
    def read_scope(self) -> str | None:
        return self.operation.read_scope

    def written_values(self) -> dict[str, Any]:
        """The values of this request that are now stored, by field. The answer may always repeat them."""
        return {}

    # Objects

    def visible(self) -> QuerySet[Any]:
        """The objects that the caller may use this operation on."""
        raise NotImplementedError

    def find_object(self) -> Any:
        """The object that the URL names. Actions call `get_object`, which also checks permissions."""
        return records.fetch(self.visible(), **{self.lookup_field: self.kwargs[self.lookup_url_kwarg]})

    def get_object(self) -> Any:
        obj = self.find_object()
        self.check_object_permissions(self.request, obj)
        return obj

    def _has_object_permissions(self) -> bool:
        return type(self).check_object_permissions is not ViewSet.check_object_permissions or any(
            type(each).has_object_permission is not BasePermission.has_object_permission
            for each in self.get_permissions()
        )

    # The way of a request

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {"Cache-Control": "no-store"} | ({"Vary": "Accept"} if len(self.renderer_classes) > 1 else {})

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponseBase:
        for method in self.action_map:
            setattr(self, method, self._run_action)
        response = super().dispatch(request, *args, **kwargs)
        # DRF ties view, request and response in cycles. Undoing them frees a large body without the collector.
        if isinstance(response, Response):
            response.render()
            response.renderer_context = {}  # type: ignore[attr-defined]
        if self.user_ids and (response.status_code >= 400 or self.operation.bulk):
            self.user_ids.name_unknown(response)
        self.request.parser_context = {}
        for name in (*self.action_map, "_serializer"):
            vars(self).pop(name, None)
        return response

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if str(request.method).lower() not in self.action_map:
            self.headers["Allow"] = ", ".join(self.action_map).upper()
            raise MethodNotAllowed(f"This route takes {self.headers['Allow']}.")
        super().initial(request, *args, **kwargs)

    def perform_authentication(self, request: Request) -> None:
        if request.successful_authenticator:
            user: Any = request.user
            self.actor = request.auth if isinstance(request.auth, Actor) else user.as_actor(request.META["REMOTE_ADDR"])
        elif self.operation.scope:
            raise Unauthenticated("Send an API key or a token as `Authorization: Bearer ...`.")

    def _run_action(self, request: Request, **kwargs: Any) -> HttpResponse:
        operation = self.operation
        if operation.scope and not (operation.own and self.actor.user_id):
            self.actor.require(operation.scope)
        for name, value in kwargs.items():
            if isinstance(value, str | ExternalUser) and "\0" in str(value):
                raise Invalid("The NUL character is not allowed in a path.", field=name)
        self.user_ids = UserIds(self.actor, str(operation.scope))
        self.kwargs = self.user_ids.in_path(kwargs)
        if operation.query:
            query = operation.query.parse(request.query_params.dict(), context=self.get_serializer_context())
            (self.query,) = self.resolve_users(operation.query, [query])
        if request.method in SAFE_METHODS:
            return self._call_on_replica() if operation.replica else self._call_action()
        read_body(self)  # Keeps the bytes for an idempotency key, whichever parser reads them.
        self.body = self.parse_body()
        if not operation.writes:
            return self._call_action()
        try:
            return retry_deadlock(self._write)
        except IntegrityError:
            # A parallel request took the same unique value. The second try sees its row, and answers accordingly.
            return retry_deadlock(self._write)

    def _write(self) -> HttpResponse:
        if self._has_written:  # An action may use its body up.
            self.body = self.parse_body()
        self._has_written = True
        with indexed_transaction() if self.operation.bulk or self.operation.large else transaction.atomic():
            return run_once(self.request, self.actor, self._call_action)

    def _call_on_replica(self) -> HttpResponse:
        query = getattr(self, "query", {})

        def attempt() -> HttpResponse:
            self.query = dict(query)  # Actions take their filters out of it.
            return self._call_action()

        return replica.read(attempt)

    def _call_action(self) -> HttpResponse:
        if self.detail and self._has_object_permissions():
            self.get_object()  # Many actions hand the id straight to a service.
        result = getattr(self, self.action)(self.request, **self.kwargs)
        return result if isinstance(result, HttpResponseBase) else self.respond(result, self.operation.status)  # type: ignore[return-value]

    # Serializers

    def get_serializer_context(self) -> dict[str, Any]:
        return {"request": self.request, "format": self.format_kwarg, "view": self}

    def parse_body(self) -> dict[str, Any]:
        data: Any = self.request.data
        body, response, method = self.operation.body or Input, self.operation.response, self.request.method
        is_partial, instance = method == "PATCH", None
        if method in ("PUT", "PATCH") and response and isinstance(data, dict) and _was_read(data, response):
            data = data.copy()
            self.ignored = {name: data.pop(name) for name in _read_only(response, body) if name in data}
            if data.pop(WITHHELD, None):  # An answer with fields left out. Replacing the object would empty them.
                if not is_partial and not self.action.endswith("update"):
                    raise Invalid("This object is incomplete. Send it to its own id, or whole.", field=WITHHELD)
                is_partial = True
        if self.action in UPDATES and not body.can_be_shared():
            with suppress(NotFound):  # The action answers that, or creates the object.
                instance = self.find_object()
        values = body.parse(data, partial=is_partial, instance=instance, context=self.get_serializer_context())
        resolved: dict[str, Any] = self.resolve_users(body, [values])[0]
        return resolved

    def resolve_users(self, serializer: type[Input], items: list[Any]) -> list[Any]:
        """Put each user's id in the place of `external:ID`, in what `serializer` has parsed."""
        return self.user_ids.in_values(serializer, items) if self.user_ids else items

    def serialize(self, obj: Any) -> dict[str, Any]:
        """Show one object with the operation's `response` serializer."""
        self._serializer.instance = obj
        return self._serializer.to_representation(obj)

    @cached_property
    def _serializer(self) -> Output:
        return (self.operation.response or Output)(context=self.get_serializer_context())

    def respond(self, result: Any, status: int, **extra: Any) -> Response:
        """Answer with an object, a page or nothing. `extra` adds fields that the object lacks, unless empty."""
        operation = self.operation
        if result is None:
            return Response(status=204)
        if operation.paged:
            data = result | {"results": [self.serialize(row) for row in result["results"]]}
        else:
            data = self.serialize(result) if operation.response else result
        data |= {name: value for name, value in extra.items() if value}
        # Someone without the operation's own scope has only got this far because the data is theirs.
        if (scope := self.read_scope) and not self.actor.can(scope) and self.actor.can(str(operation.scope)):
            names = self.inherited_fields if status == 201 else private_fields(operation.response or Output)
            data = withhold(data, names, self.body if status == 201 else self.written_values())
        return Response(data, status)


def _was_read(data: dict[str, Any], response: type[Output]) -> bool:
    """Whether a body is an object as the API gave it: it has its id or, for a type without one, every field."""
    names = _always_shown(response)
    return "id" in data if "id" in names else WITHHELD in data or names <= data.keys()


@cache
def _always_shown(response: type[Output]) -> set[str]:
    return {name for name, field in shared(response).fields.items() if field.required and not field.write_only}


@cache
def _read_only(response: type[Output], body: type[Input]) -> set[str]:
    return set(shared(response).fields.keys()) - set(shared(body).fields.keys())


def routes(**viewsets: type[ApiViewSet]) -> list[Any]:
    """URL patterns for each viewset, under its keyword's name with hyphens."""
    patterns: list[Any] = []
    for name, viewset in viewsets.items():
        router, prefix = SimpleRouter(trailing_slash=False, use_regex_path=False), name.replace("_", "-")
        router.register(prefix, viewset, basename=re.sub(r"\W", "_", name))  # It begins each operationId.
        found: dict[str, Any] = {str(each.pattern).removeprefix(prefix): each for each in router.urls}
        if collection := found.pop("", None):
            patterns.append(collection)
        # Django tries patterns one by one. Nested, a viewset's cost other requests one try in all.
        below = [path(route.removeprefix("/"), each.callback, name=each.name) for route, each in found.items()]
        patterns.append(path(f"{prefix}/", include(below)))
    return patterns
