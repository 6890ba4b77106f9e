"""Puts users' ids in the place of `external:ID`, wherever a request has it, with one query for a whole body."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

import orjson
from django.http import HttpResponse, HttpResponseBase
from django.urls.converters import UUIDConverter
from rest_framework import serializers

from core.actors import Actor, UserFinder
from core.api.fields import ExternalUser, UserId
from core.api.serializers import Input, shared
from core.registry import registered

_UUID = re.compile(UUIDConverter.regex.encode())


class UserIds:
    """Resolves external ids for one request.

    One that names nobody, or somebody whom the caller may not name, becomes an id that no user has. Each route then
    answers as it does for any unknown user, so an outsider cannot tell the two apart.
    """

    def __init__(self, actor: Actor, scope: str) -> None:
        self.actor, self.scope = actor, scope
        self._ids: dict[ExternalUser, UUID] = {}
        self._unknown: dict[bytes, ExternalUser] = {}

    def in_path(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        self._look_up({value for value in kwargs.values() if isinstance(value, ExternalUser)})
        return {name: self._ids.get(value, value) for name, value in kwargs.items()}

    def in_values(self, serializer: type[Input], items: list[Any]) -> list[Any]:
        """Resolve each item that `serializer` gave. Refusals among them are passed over."""
        sources = [field.source for field in _user_fields(serializer)]
        sent = (item.get(source) for item in items if isinstance(item, dict) for source in sources)
        if all(type(value) is UUID or not value for value in sent):  # The usual case, which needs no walk.
            return items

        def change_each(change: Callable[[ExternalUser], Any]) -> list[Any]:
            return [_change(shared(serializer), item, change) if isinstance(item, dict) else item for item in items]

        named: set[ExternalUser] = set()
        change_each(named.add)
        self._look_up(named)
        return change_each(self._ids.__getitem__) if named else items

    def name_unknown(self, response: HttpResponseBase) -> None:
        """Make the refusals in a JSON answer speak of unknown users as the caller did."""

        def name(match: re.Match[bytes]) -> bytes:
            return orjson.dumps(str(user))[1:-1] if (user := self._unknown.get(match[0])) else match[0]

        if self._unknown and isinstance(response, HttpResponse):
            response.content = _UUID.sub(name, response.content)

    def _look_up(self, users: set[ExternalUser]) -> None:
        if not (new := users - self._ids.keys()):
            return
        (finder,) = registered(UserFinder)
        found = finder.find([user.external_id for user in new], self.actor, self.scope)
        for user in new:
            self._ids[user] = found.get(user.external_id) or uuid5(NAMESPACE_URL, str(user))
            if user.external_id not in found:
                self._unknown[str(self._ids[user]).encode()] = user


@cache
def _user_fields(serializer: type[serializers.Serializer[Any]]) -> list[Any]:
    """The fields that take users, at any depth."""

    def takes_users(field: Any) -> bool:
        if isinstance(field, serializers.Serializer):
            return bool(_user_fields(type(field)))
        return isinstance(field, UserId) or (hasattr(field, "child") and takes_users(field.child))

    return [field for field in shared(serializer).fields.values() if takes_users(field)]


def _change(field: Any, value: Any, change: Callable[[ExternalUser], Any]) -> Any:
    if isinstance(value, ExternalUser):
        return change(value)
    if isinstance(value, list):
        items = [_change(field.child, item, change) for item in value]
        return list(dict.fromkeys(items)) if getattr(field, "unique", False) else items  # One user, named both ways.
    if not isinstance(value, dict):
        return value
    if isinstance(field, serializers.Serializer):
        sent = (each for each in _user_fields(type(field)) if each.source in value)
        return value | {each.source: _change(each, value[each.source], change) for each in sent}
    return {key: _change(field.child, item, change) for key, item in value.items()}
