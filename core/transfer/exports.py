"""Exporting records as CSV. An app registers an `Exporter`. See docs/reference/import.md."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from django.db.models import Model, QuerySet

from core.actors import Actor
from core.db import replica
from core.jobs.batches import BATCH_SIZE
from core.observe import audit
from core.registry import registered
from core.transfer.tables import write_csv
from core.transfer.tables.cells import tidy


class Column(NamedTuple):
    name: str
    value: Callable[[Any], object] | None = None  # By default, the attribute of the same name.
    scope: str = ""  # What an actor needs to get this column, beyond the exporter's own scope.

    def of(self, record: Model) -> object:
        return self.value(record) if self.value else getattr(record, self.name)


@dataclass(frozen=True)
class Exporter:
    name: str
    model: type[Model]
    scope: str
    related: Sequence[str]
    columns: Sequence[Column]
    annotate: Callable[[QuerySet[Any]], QuerySet[Any]] | None = None  # Adds what columns would query row by row.


def exporters() -> dict[str, Exporter]:
    return {exporter.name: exporter for exporter in registered(Exporter)}


def export(exporter: Exporter, rows: QuerySet[Any], actor: Actor, filters: dict[str, Any]) -> Iterator[bytes]:
    """The audit entry is written at once, so that a download which is broken off has one too."""
    actor.require(exporter.scope)
    columns = [column for column in exporter.columns if not column.scope or actor.can(column.scope)]
    names = [column.name for column in columns]
    audit.record(actor, "exported", exporter.model, filters=filters, columns=names)
    rows = exporter.annotate(rows) if exporter.annotate else rows
    stream = replica.stream(rows.prefetch_related(None).select_related(*exporter.related), BATCH_SIZE)
    return write_csv(names, ([column.of(row) for column in columns] for row in stream))


def local_time(moment: datetime | None, zone: tzinfo) -> datetime | None:
    """ISO 8601 has no seconds in an offset, so a time from when the zone had such an offset stays in UTC."""
    if moment is None:
        return None
    local = moment.astimezone(zone)
    return moment if (local.utcoffset() or timedelta()).seconds % 60 else local


def json_cell(value: Any) -> str:
    """Readable JSON, but escaped where it holds a character that an import would tidy away."""
    if not value:
        return ""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text if tidy(text) == text else json.dumps(value, separators=(",", ":"))
