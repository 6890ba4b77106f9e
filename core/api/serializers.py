"""The bases of the API's serializers: `Input` for bodies and query strings, and `Output` for responses.

DRF copies every field each time a serializer is used, which costs more than the rest of a request. A serializer that
only declares fields is therefore built once and shared. Any other runs through DRF's own code, with all its hooks.
"""

from collections.abc import Callable
from functools import cache, cached_property
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

from django.core.exceptions import ValidationError as DjangoValidationError
from django.db.models.manager import BaseManager
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.fields import empty, get_attribute, get_error_detail
from rest_framework.settings import api_settings

from core.api.errors import invalid_fields
from core.api.fields import TextOrNull, Warnings
from core.api.shortcuts import is_stateless, is_verbatim, overrides, value_reader

S = TypeVar("S", bound=serializers.Serializer[Any])
Getter = Callable[[Any], Any]
Reader = Callable[[Any], Any]

MAX_ERRORS = 20
SHARED: dict[str, Any] = {}  # The context of a serializer that serves many requests.


@cache
def shared(cls: type[S], partial: bool = False) -> S:
    return cls(partial=partial, context=SHARED)


class _Plan(NamedTuple):
    """What validating needs from a shared serializer's fields."""

    readers: dict[str, tuple[str, Reader, Reader]]  # By name: the source, what validates a value, and what does null.
    constants: dict[str, Any]  # Defaults, by source.
    factories: dict[str, Callable[[], Any]]


class Input(serializers.Serializer[Any]):
    """Refuses unknown fields. Null in an optional field that cannot be null counts as left out, except in a PATCH."""

    @classmethod
    def parse(cls, data: Any, *, partial: bool = False, **kwargs: Any) -> dict[str, Any]:
        """Return the validated data or raise `Invalid`. `kwargs` are DRF's `context` and `instance`."""
        serializer = shared(cls, partial) if cls.can_be_shared() else cls(data=data, partial=partial, **kwargs)
        try:
            # DRF would call null "not allowed", which hides what is expected.
            values: dict[str, Any] = serializer.run_validation([] if data is None else data)
        except ValidationError as error:
            raise invalid_fields(error.detail) from None
        return values

    @classmethod
    @cache
    def can_be_shared(cls) -> bool:
        return not overrides(cls) and all(map(is_stateless, shared(cls).fields.values()))

    def run_validators(self, value: Any) -> None:
        if self.validators:  # DRF visits every field first.
            super().run_validators(value)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise ValidationError({api_settings.NON_FIELD_ERRORS_KEY: ["Expected a JSON object."]})
        errors: dict[str, Any] = {name: [message] for name, message in self._required.items() if name not in data}
        values = self._read_sent(data, self._plan, errors) if self._plan else self._read_all(data, errors)
        if errors:
            raise ValidationError(errors)
        return values

    def _read_all(self, data: dict[str, Any], errors: dict[str, Any]) -> dict[str, Any]:
        """Let DRF visit every field."""
        unknown = [name for name in data if name not in self.fields]
        errors |= {name[:100]: ["Unknown field."] for name in unknown[: MAX_ERRORS + 1]}
        left_out = {name for name, field in self.fields.items() if not (field.allow_null or self._needs_value(name))}
        sent = {name: value for name, value in data.items() if value is not None or name not in left_out}
        try:
            return dict(super().to_internal_value(sent))
        except ValidationError as error:
            errors.update(error.detail)  # type: ignore[arg-type]
            return {}

    def _read_sent(self, data: dict[str, Any], plan: _Plan, errors: dict[str, Any]) -> dict[str, Any]:
        """Visit only the fields that were sent."""
        readers, values = plan.readers, plan.constants.copy()
        for source, factory in plan.factories.items():
            values[source] = factory()
        for name, value in data.items():
            if name not in readers:
                errors[name[:100]] = ["Unknown field."]
                if len(errors) > MAX_ERRORS:
                    break
                continue
            source, read, read_null = readers[name]
            try:
                values[source] = read_null(None) if value is None else read(value)
            except ValidationError as error:
                if value is not None or self._needs_value(name):
                    errors[name] = error.detail
            except DjangoValidationError as error:
                errors[name] = get_error_detail(error)
        return values

    def _needs_value(self, name: str) -> bool:
        return self.partial or name in self._required

    @cached_property
    def _required(self) -> dict[str, Any]:
        """The message for each field that must be sent. An object inside a PATCH must still be whole."""
        fields = {} if self.partial else self.fields
        return {name: field.error_messages["required"] for name, field in fields.items() if field.required}

    @cached_property
    def _plan(self) -> _Plan | None:
        if self.context is not SHARED:
            return None
        fields = self.fields
        defaults = {str(f.source): f.default for f in fields.values() if f.default is not empty and not self.partial}
        return _Plan(
            readers={name: (str(f.source), value_reader(f), f.run_validation) for name, f in fields.items()},
            constants={source: default for source, default in defaults.items() if not callable(default)},
            factories={source: default for source, default in defaults.items() if callable(default)},
        )


class Output(serializers.Serializer[Any]):
    """Shows an object or a dict. Ids, times and decimals stay Python objects, for the renderer to write."""

    def to_representation(self, instance: Any) -> dict[str, Any]:
        if _getters(type(self)) is None or "fields" in vars(self):  # They may have been changed.
            return super().to_representation(instance)
        if isinstance(instance, dict):
            return {
                name: self._bind(field, _item_getter(field))(instance)
                for name, field in shared(type(self)).fields.items()
                if not field.write_only and (field.required or field.source in instance or len(field.source_attrs) != 1)
            }
        try:
            return {name: get(instance) for name, get in self._bound_getters.items()}
        except AttributeError:  # DRF knows when that means a default, null or a field left out.
            return super().to_representation(instance)

    @cached_property
    def _bound_getters(self) -> dict[str, Getter]:
        getters, need_context = _getters(type(self)) or ({}, [])
        return getters | {name: self._bind(field, getters[name]) for name, field in need_context}

    def _bind(self, field: Any, get: Getter) -> Getter:
        """Give method fields and nested serializers this serializer's context."""
        if isinstance(field, serializers.SerializerMethodField):
            return getattr(self, str(field.method_name))  # type: ignore[no-any-return]
        if isinstance(field, TextOrNull):
            return lambda obj: get(obj) or None
        if isinstance(field, Output):
            one = type(field)(context=self.context)
            return lambda obj: None if (value := get(obj)) is None else one.to_representation(value)
        if isinstance(field, serializers.ListSerializer):
            child: Any = field.child
            each = type(child)(context=self.context)
            return lambda obj: None if (rows := get(obj)) is None else [*map(each.to_representation, _all(rows))]
        return get


@cache
def _getters(cls: type[Output]) -> tuple[dict[str, Getter], list[tuple[str, Any]]] | None:
    """What reads each field off an object, and the fields that need binding. None where DRF has to do the work."""
    if overrides(cls) & {"__init__", "fields", "get_fields"}:
        return None
    fields = {name: f for name, f in shared(cls).fields.items() if not (f.write_only or isinstance(f, Warnings))}
    need_context = [(name, field) for name, field in fields.items() if not is_verbatim(field)]
    if not all(_can_be_bound(field) for _, field in need_context):
        return None
    return {name: _getter(name, field) for name, field in fields.items()}, need_context


def _getter(name: str, field: Any) -> Getter:
    if field.source == name:
        return attrgetter(name)
    if len(attrs := field.source_attrs) != 1:
        return lambda obj: get_attribute(obj, attrs)
    return lambda obj: get_attribute(obj, attrs) if callable(value := getattr(obj, attrs[0])) else value


def _item_getter(field: Any) -> Getter:
    return itemgetter(field.source) if len(field.source_attrs) == 1 else _getter("", field)


def _can_be_bound(field: Any) -> bool:
    nested = field.child if type(field) is serializers.ListSerializer else field
    if isinstance(nested, Output):
        return _getters(type(nested)) is not None and "get_attribute" not in overrides(type(nested))
    if isinstance(field, TextOrNull):
        return overrides(type(field)) <= {"__init__"}
    return type(field) is serializers.SerializerMethodField


def _all(rows: Any) -> Any:
    return rows.all() if isinstance(rows, BaseManager) else rows


class RecordOutput(Output):
    id = serializers.UUIDField()
    external_id = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    warnings = Warnings()
