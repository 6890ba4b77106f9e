"""Serializer fields that follow the API's conventions: strict types, stated limits and plain messages."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

import orjson
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.fields import empty

from core.errors import Invalid
from core.language.tags import clean_locale
from core.values.localtime import YEARS, clean_zone

METADATA_BYTES = 16 * 1024
METADATA_DEPTH = 10
EXTERNAL = "external:"

BaseField = serializers.Field[Any, Any, Any, Any]


class Text(serializers.CharField):
    """A string of limited length. Where it may be blank, null means blank. `clean` turns it into what is stored."""

    def __init__(self, max_length: int, *, clean: Callable[[str], Any] | None = None, **kwargs: Any) -> None:
        super().__init__(max_length=max_length, **{"allow_null": kwargs.get("allow_blank", False), **kwargs})
        self.limit = max_length
        self.clean = clean
        self.built_in_validators = self.validators[-3:]  # Length, NUL and surrogates, which JSON and URLs cannot hold.

    def run_validation(self, data: Any = empty) -> Any:
        if data is None and self.allow_null and self.allow_blank and not self.read_only:
            return ""
        return serializers.Field.run_validation(self, data)  # CharField's would take a long run of spaces as blank.

    def run_validators(self, value: Any) -> None:
        if self.validators != self.built_in_validators and value != "":  # Those are slow, and are covered below.
            super().run_validators(value)

    def to_internal_value(self, data: Any) -> Any:
        if type(data) is not str:
            raise ValidationError("Expected a string.")
        if len(data) > self.limit:
            raise ValidationError(f"At most {self.limit:,} characters are allowed.")
        if "\0" in data:
            raise ValidationError("The NUL character is not allowed.")
        text = data.strip() if self.trim_whitespace else data
        if not text and not self.allow_blank:
            self.fail("blank")
        try:
            return self.clean(text) if text and self.clean else text
        except Invalid as problem:
            raise ValidationError(problem.message) from None


class ExternalId(Text):
    def __init__(self, **kwargs: Any) -> None:
        options: dict[str, Any] = {"required": False, "allow_null": True, "help_text": "Your own id for it."}
        super().__init__(255, **options | kwargs)


class Zone(Text):
    def __init__(self, **kwargs: Any) -> None:
        options = {"allow_blank": True, "help_text": "An IANA name, such as Europe/Berlin."}
        super().__init__(64, clean=clean_zone, **options | kwargs)


class Locale(Text):
    def __init__(self, **kwargs: Any) -> None:
        options = {"allow_blank": True, "help_text": "A BCP 47 tag, such as de or pt-BR."}
        super().__init__(64, clean=clean_locale, **options | kwargs)


class Id(serializers.UUIDField):
    def to_internal_value(self, data: Any) -> UUID:
        try:
            return UUID(data)
        except (ValueError, AttributeError, TypeError):
            raise ValidationError("Expected a UUID.") from None


@dataclass(frozen=True, slots=True)
class ExternalUser:
    """A user named as `external:ID`. The view looks them up, so an action only ever sees their UUID."""

    external_id: str

    def __str__(self) -> str:
        return f"{EXTERNAL}{self.external_id}"


@extend_schema_field({"type": "string", "description": "A user's id, or `external:` and their `external_id`."})
class UserId(Id):
    """Every field that takes a user is one of these."""

    _external_id = ExternalId()

    def to_internal_value(self, data: Any) -> Any:
        if type(data) is str and data.startswith(EXTERNAL):
            if not (name := data.removeprefix(EXTERNAL).strip()):
                raise ValidationError(f"Put the user's external_id after `{EXTERNAL}`.")
            return ExternalUser(self._external_id.to_internal_value(name))
        try:
            return super().to_internal_value(data)
        except ValidationError:
            raise ValidationError(f"Expected a UUID, or `{EXTERNAL}` and the user's external_id.") from None


class Choice(serializers.ChoiceField):
    """One of some lower-case words, in any case. Given a mapping, each word stands for its value."""

    def __init__(self, options: Iterable[str] | Mapping[str, Any], **kwargs: Any) -> None:
        self.meanings = dict(options) if isinstance(options, Mapping) else {word: word for word in options}
        super().__init__(list(self.meanings), **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        if data == "" and self.allow_blank:
            return ""
        if type(data) is not str or data.lower() not in self.meanings:
            raise ValidationError(f"Expected one of: {', '.join(self.meanings)}.")
        return self.meanings[data.lower()]

    def to_representation(self, value: Any) -> Any:
        return next((word for word, meaning in self.meanings.items() if meaning == value), value)


class Many(serializers.ListField):
    """A list of limited length. With `unique`, repeats are dropped."""

    def __init__(self, child: BaseField, max_length: int, *, unique: bool = False, **kwargs: Any) -> None:
        super().__init__(child=child, max_length=max_length, **kwargs)
        self.limit = max_length
        self.unique = unique
        self.built_in_validators = self.validators[-1:]  # The length, which is checked below.

    def to_internal_value(self, data: Any) -> list[Any]:
        if type(data) is not list:
            raise ValidationError("Expected a list.")
        if len(data) > self.limit:
            raise ValidationError(f"At most {self.limit:,} items are allowed.")
        if not data and not self.allow_empty:
            self.fail("empty")
        items = self.run_child_validation(data)
        return list(dict.fromkeys(items)) if self.unique else items


class ByKey(serializers.DictField):
    """An object with a limited number of keys, which are read in lower case. `keys` says what they are."""

    def __init__(self, child: BaseField, limit: int, *, keys: str, **kwargs: Any) -> None:
        super().__init__(child=child, **kwargs)
        self.limit = limit
        self.keys = keys

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            if len(data) > self.limit:
                raise ValidationError(f"At most {self.limit} {self.keys} are allowed.")
            data = {key[:100].lower(): value for key, value in data.items()}
        return super().to_internal_value(data)


class Warnings(serializers.ListField):
    """Declares `warnings` for the schema. They are not stored on the object: the view adds them after a write."""

    def __init__(self) -> None:
        help_text = "It was saved, but may not do what you expect. Only after a write, and only if there are any."
        super().__init__(child=serializers.CharField(), required=False, help_text=help_text)


@extend_schema_field({"oneOf": [{"type": "string", "example": "2030-01-31T09:00:00Z"}, {"type": "number"}]})
class Moment(BaseField):
    """RFC 3339 or Unix seconds, read as UTC; or a local time, which stays naive until its zone is known."""

    local = True
    whole_days = False

    def to_internal_value(self, data: Any) -> date:
        try:
            moment = self._read(data)
            if moment.year not in YEARS:
                raise OverflowError
        except (OverflowError, OSError):
            raise ValidationError(f"The year must be from {YEARS[0]} to {YEARS[-1]}.") from None
        except (ValueError, TypeError):
            raise ValidationError("Expected a time such as 2030-01-31T09:00:00Z, or Unix seconds.") from None
        if not isinstance(moment, datetime):
            if not self.whole_days:
                raise ValidationError("This needs a time of day too, as in 2030-01-31T09:00:00Z.")
            return moment
        if moment.tzinfo is None and not self.local:
            raise ValidationError("This needs an offset from UTC, as in 2030-01-31T09:00:00Z.")
        return moment.astimezone(UTC) if moment.tzinfo else moment

    @staticmethod
    def _read(data: Any) -> date:
        if type(data) is str:
            if data[4:5] == "-":
                return date.fromisoformat(data) if len(data) <= 10 else datetime.fromisoformat(data.upper())
            if len(data) < 9:  # Probably a date without its dashes, which as Unix seconds would fall in 1970.
                raise ValueError
            data = float(data)
        if type(data) not in (int, float):
            raise TypeError
        return datetime.fromtimestamp(data, UTC)


class Instant(Moment):
    """A time that says its own offset from UTC."""

    local = False


class MomentOrDay(Moment):
    """A time, or a date alone."""

    whole_days = True


def check_metadata(data: Any, limit: int = METADATA_BYTES) -> dict[str, Any]:
    if type(data) is not dict:
        raise Invalid("Expected a JSON object.", field="metadata")
    level: list[Any] = [data]
    size = 0  # At least this. Encoding takes many times a value's size, so what is plainly too large is spared it.
    for _ in range(METADATA_DEPTH):
        if (size := size + sum(map(len, level))) > limit:
            break
        parts = [part for node in level for part in ((*node, *node.values()) if type(node) is dict else node)]
        size += sum(len(part) for part in parts if type(part) is str)
        if not (level := [part for part in parts if type(part) in (dict, list)]):
            break
    else:
        raise Invalid(f"At most {METADATA_DEPTH} levels of nesting are allowed.", field="metadata")
    try:
        if size > limit or len(orjson.dumps(data)) > limit:
            raise Invalid(f"At most {limit:,} bytes of JSON are allowed.", field="metadata")
    except orjson.JSONEncodeError:
        raise Invalid("A whole number can have at most 64 bits. Send it as a string.", field="metadata") from None
    return data


@extend_schema_field({"type": "object", "additionalProperties": {}})
class JsonObject(BaseField):
    """Any JSON object of at most `limit` bytes. Null means an empty one."""

    def __init__(self, limit: int = METADATA_BYTES, **kwargs: Any) -> None:
        super().__init__(**{"default": dict, **kwargs})
        self.limit = limit

    def run_validation(self, data: Any = empty) -> Any:
        return super().run_validation({} if data is None else data)

    def to_internal_value(self, data: Any) -> Any:
        try:
            return check_metadata(data, self.limit)
        except Invalid as problem:
            raise ValidationError(problem.message) from None

    def to_representation(self, value: Any) -> Any:
        return value


class Unchecked(BaseField):
    """Any JSON value, for the view to validate later."""

    def run_validation(self, data: Any = empty) -> Any:
        return data


class TextOrNull(Text):
    """Text that is stored as empty where callers see null."""

    def to_representation(self, value: str) -> Any:
        return value or None
