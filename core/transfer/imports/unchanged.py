"""Passing over the rows that an earlier import of the same list has shown to change nothing.

What an import does with a row follows from the row, the import's options and the stored record. Where that is nothing,
a fingerprint of all three is kept. It can never be stale: once any of them differs, so does the fingerprint.
"""

from array import array
from collections import deque
from collections.abc import Container, Iterable, Sequence
from hashlib import blake2b
from importlib.metadata import version

import orjson
from django.conf import settings

from core.db.transactions import indexed_reads
from core.models import ImportFingerprints, ImportSource
from core.transfer.imports.importer import Importer, Item

SIZE = 8  # In bytes. Of a million changed rows, one would be taken for unchanged in ten million imports.


class UnchangedRows:
    """Serves one import. It sees every row first, and is then asked about the same batches in the same order."""

    def __init__(self, importer: Importer, source: ImportSource) -> None:
        self._importer, self._source = importer, source
        self._batches: deque[tuple[array[int], list[str], bytes]] = deque()
        self._digests: dict[int, bytes] = {}  # Of the present batch, by row number.
        self._stored = b""
        self._found = bytearray()
        inputs = importer.other_inputs()
        self._is_used = inputs is not None
        options = [importer.given, importer.settings, sorted(importer.proposed), importer.mapping]
        everything = [version("duebell"), settings.DEFAULT_TIMEZONE, options, sorted(importer.unmapped), inputs]
        self._start = blake2b(orjson.dumps(everything, str, orjson.OPT_SORT_KEYS), digest_size=SIZE).digest()
        if self._is_used and not source._state.adding:
            self._stored = (
                ImportFingerprints.objects.filter(source=source).values_list("data", flat=True).first() or b""
            )
        self._known = {self._stored[start : start + SIZE] for start in range(0, len(self._stored), SIZE)}

    def see(self, batch: Sequence[Item]) -> None:
        digests = [_digest([item.values, item.extra]) for item in batch] if self._is_used else []
        keys = ["" if item.error or item.id else item.external_id for item in batch] if self._known else []
        self._batches.append((array("L", [item.number for item in batch]), keys, b"".join(digests)))

    def __bool__(self) -> bool:
        return bool(self._batches)

    def next_batch(self, repeated: Container[str]) -> tuple[Sequence[int], int]:
        """The numbers of the batch's rows that have to be applied, and how many others there are."""
        numbers, keys, joined = self._batches.popleft()
        digests = [joined[start : start + SIZE] for start in range(0, len(joined), SIZE)]
        self._digests = dict(zip(numbers, digests, strict=False))
        if not keys:
            return numbers, 0
        left, unchanged = [], []
        with indexed_reads():
            stored = self._importer.versions([key for key in keys if key and key not in repeated])
            for number, key, digest in zip(numbers, keys, digests, strict=True):
                if key in stored and (fingerprint := self._fingerprint(digest, stored[key][0])) in self._known:
                    self._found += fingerprint
                    unchanged.append(stored[key][1])
                else:
                    left.append(number)
            self._importer.pass_over(unchanged)
        return left, len(unchanged)

    def remember(self, items: Iterable[Item]) -> None:
        """Call it with rows of the present batch, once they have been applied."""
        for item in items:
            if item.version and not (item.error or item.id):
                self._found += self._fingerprint(self._digests[item.number], item.version)

    def save(self) -> None:
        if self._found and self._found != self._stored:
            ImportFingerprints.objects.update_or_create(source=self._source, defaults={"data": bytes(self._found)})

    def _fingerprint(self, digest: bytes, record: Sequence[object]) -> bytes:
        return blake2b(self._start + digest + orjson.dumps(record), digest_size=SIZE).digest()


def _digest(row: object) -> bytes:
    return blake2b(orjson.dumps(row, str), digest_size=SIZE).digest()
