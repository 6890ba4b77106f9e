"""Archives as compressed JSON Lines."""

import gzip
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import Any

import orjson
from django.core.files import File
from django.core.files.storage import storages
from django.db.models import QuerySet
from django.utils import timezone

from core import audit
from core.actors import Actor
from core.archive.models import ArchivedRecord
from core.archive.walking import START
from core.batches import BATCH_SIZE

SUMMARY = ("id", "kind", "external_id", "id_space", "user_id", "parent_id", "finished_at", "archived_at", "format")


def export(entries: QuerySet[ArchivedRecord], actor: Actor, progress: Callable[[int], None]) -> tuple[str, int]:
    """Write one file to the `archives` storage. Returns its name there, and its number of lines."""
    count = 0
    with TemporaryFile() as file:  # Storages take a whole file, so a run that is killed leaves none behind.
        with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=6) as packed:
            for batch in _batches(entries):
                packed.write(b"".join(map(_line, batch)))
                count += len(batch)
                progress(count)
        file.seek(0)
        name = storages["archives"].save(f"archive-{timezone.now():%Y%m%dT%H%M%SZ}.jsonl.gz", File(file))
    audit.record(actor, "exported", ArchivedRecord, file=name, count=count)
    return name, count


def _batches(entries: QuerySet[ArchivedRecord]) -> Iterator[list[ArchivedRecord]]:
    cursor = START
    while batch := list(entries.filter(id__gt=cursor).order_by("id")[:BATCH_SIZE]):
        yield batch
        cursor = batch[-1].id


def _line(entry: ArchivedRecord) -> bytes:
    line: dict[str, Any] = {name: getattr(entry, name) for name in SUMMARY} | {"record": entry.data}
    return orjson.dumps(line, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)
