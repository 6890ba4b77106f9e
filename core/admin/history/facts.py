"""A record's fields as labels and readable values. Types and names decide the wording, so a new field needs no code."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from django.core.exceptions import FieldDoesNotExist
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst

from core.admin.display import labelled_rows, local_time
from core.admin.history.names import Names
from core.archive.kinds import Ref, Values, kind_of
from core.db.fields import as_id
from core.values.durations import spell

Fact = tuple[str, str]  # A label, and its value as HTML.

BOOKKEEPING = {"id", "id_space", "revision", "request_id", "due_at", "error_at"}
FIRST, LAST = ("subject", "text"), ("metadata", "external_id", "created_at", "updated_at")
USERS_OWN = {"metadata", "template_variables", "variables", "data"}  # Shown as they were typed.
DUTY = re.compile(r"(core|leases|reminders|notifications)\.\w+")
STORAGE_SUFFIX = re.compile(r"[_ ](id|ids|at|seconds|minutes|minor)$")
INSTANT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
WORDS = {
    "external_id": "external id",
    "is_active": "active status",
    "starts_at": "start",
    "ends_at": "end",
    "metadata": "other details",
    "timezone": "time zone",
    "updated_at": "last changed",
    "fields": "what changed",
    "changes": "new values",
    "scopes": "rights",
    "entity": "about",
    "entities": "about",
    "count": "how many",
}
UNITS = {"_seconds": 1, "_minutes": 60}


def label_of(name: str, model: Any = None) -> str:
    """A field's name in plain words, to go in the middle of a sentence."""
    if name.startswith("previous_"):
        return f"previous {label_of(name.removeprefix('previous_'), model)}"
    kind = kind_of(model) if model else None
    if words := (kind and kind.labels.get(name)) or WORDS.get(name):
        return words
    with suppress(FieldDoesNotExist, AttributeError):
        name = str(model._meta.get_field(name).verbose_name)
    return STORAGE_SUFFIX.sub("", name).replace("_", " ")


def values_of(record: Any, names: Names, without: Collection[str] = ()) -> Values:
    """A record's fields by name, with choices as their labels and relations as `Ref`s."""
    kind = kind_of(record._meta.model)
    values = {}
    for field in record._meta.concrete_fields:
        value = getattr(record, field.attname)
        if field.is_relation:
            value = Ref(field.related_model._meta.model_name, value) if isinstance(value, UUID) else None
        elif field.choices:
            value = capfirst(dict(field.flatchoices).get(value, value))
        values[field.name] = value
    if kind:
        values |= kind.readable(record, names.actor)
    hidden = {*BOOKKEEPING, *without, *(kind.internal if kind else ())}
    order = sorted(values, key=lambda name: LAST.index(name) if name in LAST else -2 if name in FIRST else -1)
    return {name: _in_own_zone(record, values[name]) for name in order if name not in hidden}


def _in_own_zone(record: Any, value: Any) -> Any:
    zone_name = getattr(record, "timezone", "")
    return local_time(value, zone_name) if zone_name and isinstance(value, datetime) else value


def refs_in(value: Any) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from refs_in(each)


def facts_of(values: Values, model: Any, names: Names) -> list[Fact]:
    """The values that are not empty, each with its label. `names` must have loaded their `Ref`s."""
    shown = ((capfirst(label_of(name, model)), show(name, value, model, names)) for name, value in values.items())
    return [(label, value) for label, value in shown if value]


def show(name: str, value: Any, model: Any, names: Names) -> str:
    if name in USERS_OWN and isinstance(value, Mapping):
        return labelled_rows(value) if value else ""
    if name == "fields" and isinstance(value, list):
        return format_html("{}", capfirst(", ".join(label_of(each, model) for each in value)))
    if isinstance(value, Ref):
        return names.link(value)
    if isinstance(value, Mapping):
        return _rows(facts_of(dict(value), model, names))
    if isinstance(value, list | tuple):
        return _joined(show(name, each, model, names) for each in value)
    return format_html("{}", _words(name, value))


def _words(name: str, value: Any) -> object:
    if isinstance(value, str) and INSTANT.fullmatch(value):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if value is None or isinstance(value, UUID | bytes) or (isinstance(value, str) and "-" in value and as_id(value)):
        return ""
    if name == "actor_name" and DUTY.fullmatch(value):
        return "Duebell"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, date):
        return local_time(value)
    if isinstance(value, timedelta):
        return spell(int(value.total_seconds()))
    if isinstance(value, int):
        unit = next((size for suffix, size in UNITS.items() if name.endswith(suffix)), None)
        return "" if not value else spell(value * unit) if unit else f"{value:,}"
    return value


def _rows(facts: Iterable[Fact]) -> str:
    return format_html_join("", '<div><span class="quiet">{}:</span> {}</div>', facts)


def _joined(parts: Iterable[str]) -> str:
    shown = list(filter(None, parts))
    return format_html_join("" if any(each.startswith("<div") for each in shown) else ", ", "{}", zip(shown))
