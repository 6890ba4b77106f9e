"""Decides where serializers may skip DRF's general code. Whatever is not known to be safe goes through DRF."""

from typing import Any

from rest_framework import ISO_8601, serializers
from rest_framework.settings import api_settings

from core.api import fields

LIBRARY = ("builtins", "typing", "rest_framework.", "core.api.fields", "core.api.serializers")

# The encoder writes the values of these as DRF would.
VERBATIM = (
    serializers.BooleanField,
    serializers.CharField,
    serializers.ChoiceField,
    serializers.DateField,
    serializers.DateTimeField,
    serializers.DecimalField,
    serializers.DictField,
    serializers.IntegerField,
    serializers.ListField,
    serializers.UUIDField,
)


def overrides(cls: type) -> set[str]:
    """The methods, properties and inner classes that a serializer or field adds to DRF's and this package's."""
    return {
        name
        for base in cls.__mro__
        if not base.__module__.startswith(LIBRARY)
        for name, value in vars(base).items()
        if callable(value) or hasattr(value, "__get__")
    }


def is_stateless(field: Any) -> bool:
    """Whether a field validates from the sent value alone, so that one instance can serve every request."""
    is_serializer = isinstance(field, serializers.BaseSerializer)
    return (
        not overrides(type(field)) - (set() if is_serializer else {"__init__"})
        and not (field.read_only or isinstance(field, serializers.HiddenField | serializers.RelatedField))
        and not (field.field_name and len(field.source_attrs) != 1)
        and not any(getattr(each, "requires_context", False) for each in (field.default, *field.validators))
        and all(map(is_stateless, _children(field)))
    )


def value_reader(field: Any) -> Any:
    """What validates a stateless field's value, unless that is null. With no validators, converting is all there is."""
    kind = type(field)
    is_plain = kind.run_validation in (serializers.Field.run_validation, fields.Text.run_validation)
    is_plain &= kind.validate_empty_values is serializers.Field.validate_empty_values
    has_validators = field.validators != getattr(field, "built_in_validators", [])
    return field.to_internal_value if is_plain and not has_validators else field.run_validation


def is_verbatim(field: Any) -> bool:
    """Whether a field's value can go to the encoder as it is."""
    if field.write_only or overrides(type(field)) & {"to_representation", "get_attribute"} or _is_formatted(field):
        return False
    # An `Input` inside a response describes JSON that is stored as it came in.
    known = isinstance(field, VERBATIM) or hasattr(getattr(field, "child", field), "can_be_shared")
    return known and all(map(is_verbatim, _children(field)))


def _is_formatted(field: Any) -> bool:
    match field:
        case serializers.DateTimeField():
            return hasattr(field, "timezone") or getattr(field, "format", api_settings.DATETIME_FORMAT) is not None
        case serializers.DateField():
            return getattr(field, "format", api_settings.DATE_FORMAT) not in (None, ISO_8601)
        case serializers.DecimalField():
            as_string = getattr(field, "coerce_to_string", api_settings.COERCE_DECIMAL_TO_STRING)
            return field.decimal_places is not None or field.localize or field.normalize_output or not as_string
        case serializers.UUIDField():
            return field.uuid_format != "hex_verbose"
        case fields.TextOrNull():
            return True
        case fields.Choice():
            return any(word != meaning for word, meaning in field.meanings.items())
    return isinstance(field, serializers.MultipleChoiceField)


def _children(field: Any) -> list[Any]:
    if isinstance(field, serializers.Serializer):
        return list(field.fields.values())
    child = getattr(field, "child", None) or getattr(field, "child_relation", None)
    # A list or dict that names no child has a placeholder, which passes anything through.
    return [] if child is None or type(child) is type(serializers.ListField.child) else [child]
