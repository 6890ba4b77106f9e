"""The routes that all records share: list, create, bulk, and get, change and delete by id or external id."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Generic, TypeVar, cast
from uuid import UUID

from django.db import transaction
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from core import records
from core.api.fields import ExternalId, Many, Unchecked
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, paginate
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from core.archive import finding
from core.archive.kinds import kinds
from core.archive.restoring import restore_many
from core.db import sql
from core.errors import Conflict, Invalid, NotFound, PreconditionFailed, Problem
from core.jobs.collector import collector_paused
from core.models import Record

R = TypeVar("R", bound=Record)

BULK_LIMIT = 1000
READS = ("list", "retrieve", "retrieve_external")
WRITES = ("create", "bulk", "update", "partial_update", "destroy", "upsert_external", "destroy_external")


class BulkInput(Input):
    items = Many(Unchecked(), BULK_LIMIT)  # Each is validated alone, so that a bad one does not refuse the rest.


class ExternalIdInput(Input):
    external_id = ExternalId()


def record_operations(
    *,
    read: str,
    write: str,
    own: Sequence[str],
    body: type[Input],
    query: type[PageQuery],
    response: type[Output],
) -> dict[str, Operation]:
    """`own` names the actions that a person may use on their own records."""
    shapes: dict[str, dict[str, Any]] = {
        "list": {"query": query, "response": response, "paged": True},
        "retrieve": {"response": response},
        "retrieve_external": {"response": response},
        "create": {"body": body, "response": response, "status": 201},
        "bulk": {"body": body, "bulk": True},
        "update": {"body": body, "response": response},
        "partial_update": {"body": body, "response": response},
        "upsert_external": {"body": body, "response": response, "other_status": 201},
        "destroy": {},
        "destroy_external": {},
    }
    return {
        name: Operation(read if name in READS else write, own=name in own, **shape) for name, shape in shapes.items()
    }


def bulk_refusal(problem: Problem) -> dict[str, Any]:
    return {"status": problem.status, "error": problem.as_json()}


def bulk_result(result: Record | Problem, warnings: Mapping[UUID, Sequence[str]], status: int = 201) -> dict[str, Any]:
    if isinstance(result, Problem):
        return bulk_refusal(result)
    shown = {"status": status, "id": result.id}
    return shown | {"warnings": sentences} if (sentences := warnings.get(result.id)) else shown


class BulkViewSet(ApiViewSet):
    """Has operations that take a list of `items`."""

    def parse_body(self) -> dict[str, Any]:
        return BulkInput.parse(self.request.data) if self.operation.bulk else super().parse_body()

    def parse_items(self) -> Sequence[dict[str, Any] | Problem]:
        """Validate each item of a bulk call. A refusal takes the item's place."""
        body = self.operation.body or Input
        parse = partial(body.parse, context=self.get_serializer_context())
        return self.resolve_users(body, records.attempt_each(self.body["items"], parse))


class RecordViewSet(BulkViewSet, Generic[R]):
    """A subclass sets `operations = record_operations(...)`, and gives `visible` and the methods that write."""

    @property
    def read_scope(self) -> str | None:
        """Every write that answers with the record is held to it, the actions of subclasses included."""
        reading = self.operations["retrieve"]
        is_write = self.operation.scope != reading.scope
        return reading.scope if is_write and self.operation.response is reading.response else None

    def written_values(self) -> dict[str, Any]:
        if self.action == "create":  # It has found the record by its external id, and changed nothing.
            return {"external_id": self.body.get("external_id")}
        if self.action == "upsert_external":
            return self.body | {"external_id": self.kwargs["external_id"]}
        return self.body if self.action in WRITES else {}

    def create_many(self, items: Sequence[dict[str, Any] | Problem]) -> Sequence[R | Problem]:
        raise NotImplementedError

    def change(self, record: R, values: dict[str, Any]) -> R:
        raise NotImplementedError

    def remove(self, record: R) -> None:
        raise NotImplementedError

    def warnings_for(self, saved: Sequence[R]) -> Mapping[UUID, Sequence[str]]:
        """What the caller should know about records that were just written, as sentences by record id.

        The caller may have no right to read, so the sentences must not quote names, addresses or stored text.
        """
        return {}

    def lock(self, record: R) -> R:
        """Lock the record as its services do."""
        return records.lock(type(record), record.id)

    def find_by_id(self, record_id: UUID) -> R:
        return cast("R", records.fetch(self.visible(), id=record_id))

    def find_object(self) -> R:
        if "id" in self.kwargs:
            return self.find_by_id(self.kwargs["id"])
        space = self.actor.id_space(str(self.operation.scope))
        return cast("R", records.fetch(self.visible(), external_id=self._external_id(), id_space=space))

    def get_object(self) -> R:
        """With `If-Match`, the record stays at that revision until the action ends."""
        record: R = super().get_object()
        expected = self.request.META.get("HTTP_IF_MATCH", "*")
        if expected != "*" and self.request.method not in SAFE_METHODS:
            record = self.lock(record)
            if str(record.revision) not in [tag.strip(' W/"') for tag in expected.split(",")]:
                raise PreconditionFailed(f'It has changed since you read it. Its ETag is now "{record.revision}".')
        return record

    def _external_id(self) -> str:
        return str(ExternalIdInput.parse({"external_id": self.kwargs["external_id"]})["external_id"])

    def respond(self, result: Any, status: int, **extra: Any) -> Response:
        if not isinstance(result, Record):
            return super().respond(result, status, **extra)
        if self.request.method not in SAFE_METHODS:
            extra["warnings"] = self.warnings_for([cast("R", result)]).get(result.id)
        response = super().respond(result, status, **extra)
        response["ETag"] = f'"{result.revision}"'
        return response

    def list(self, request: Request) -> dict[str, Any]:
        """List them, newest first."""
        return paginate(self.visible(), self.query)

    def create(self, request: Request) -> R | Response:
        """Create one."""
        return records.only(self.create_many([self.body]))

    @action(detail=False, methods=["post"])
    def bulk(self, request: Request) -> dict[str, Any]:
        """Create up to 1,000. Each item has its own result, in order, and a bad one does not stop the others."""
        with collector_paused(), sql.writing_behind():
            results = self.create_many(self.parse_items())
            warnings = self.warnings_for(saved) if (saved := records.accepted(results)) else {}
            return {"results": [bulk_result(result, warnings) for result in results]}

    def retrieve(self, request: Request, id: UUID) -> R:
        """Get one."""
        return self.get_object()

    def update(self, request: Request, id: UUID) -> R:
        """Replace one. Fields that are left out return to their defaults."""
        return self.change(self.get_object(), self.body)

    def partial_update(self, request: Request, id: UUID) -> R:
        """Change the fields that are sent."""
        return self.change(self.get_object(), self.body)

    def destroy(self, request: Request, id: UUID) -> None:
        """Delete one. Its unsent messages are withdrawn, and its history is kept."""
        self.remove(self.get_object())

    @action(detail=False, url_path="external/<path:external_id>")
    def retrieve_external(self, request: Request, external_id: str) -> R:
        """Get one by your own id."""
        return self.get_object()

    @retrieve_external.mapping.put
    def upsert_external(self, request: Request, external_id: str) -> R | Response:
        """Create or replace one by your own id."""
        values = self.body | {"external_id": self._external_id()}
        if self.body.get("external_id") not in (None, values["external_id"]):
            raise Invalid("The external_id in the body is not the one in the path.", field="external_id")
        try:
            return self.change(self.get_object(), values)
        except NotFound:
            if archived := self._change_archived(values):
                return archived
            if "HTTP_IF_MATCH" in request.META:
                raise PreconditionFailed("Nothing has this external_id.") from None
        (created,) = self.create_many([values])
        if isinstance(created, Problem) and created.code == "external_id_taken":
            return self.change(self.get_object(), values)  # A parallel request has just made it.
        return self.respond(records.only([created]), 201)

    def _change_archived(self, values: dict[str, Any]) -> R | None:
        """Change the archived record that has this external id, if any. It stays archived if nothing differs."""
        space = self.actor.id_space(str(self.operation.scope))
        for entry in finding.named(self.visible().model, [values["external_id"]]):
            if entry.id_space == space:
                with transaction.atomic():
                    refusal = restore_many(kinds()[entry.kind], [entry.id], self.actor).get(entry.id)
                    if isinstance(refusal, Conflict):
                        raise refusal
                    record = self.change(self.get_object(), values)
                    transaction.set_rollback(record.revision == entry.data["revision"])
                return record
        return None

    @retrieve_external.mapping.delete
    def destroy_external(self, request: Request, external_id: str) -> None:
        """Delete one by your own id."""
        self.remove(self.get_object())
