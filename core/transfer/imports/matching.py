"""Giving each row its key, and finding the stored record that it stands for."""

from collections.abc import Iterable, Iterator, Sequence
from uuid import UUID

from core.archive import finding
from core.archive.packing import unpack
from core.crypto.keys import lookup_hash
from core.jobs.batches import in_batches
from core.transfer.exports import exporters
from core.transfer.imports.importer import Importer, Item
from core.transfer.imports.loading import batch_rows, load_related
from core.transfer.imports.rejects import OWN_COLUMNS
from core.transfer.tables import Record
from core.transfer.tables.cells import as_read

MAX_ID_LENGTH = 255
MARK = 2**64 - 1
GENERATED_ID_PREFIX = "row-"  # How the id of a row that has none begins.


def as_uuid(text: object) -> UUID | None:
    try:
        return UUID(text) if isinstance(text, str) and len(text) == 36 else None
    except ValueError:
        return None


def item_batches(kind: type[Importer], records: Iterable[Record]) -> Iterator[list[Item]]:
    return (as_items(kind, batch) for batch in in_batches(records, batch_rows()))


def as_items(kind: type[Importer], records: Sequence[Record]) -> list[Item]:
    named = {as_uuid(record.values["id"]) for record in records if "id" in record.values} - {None}
    known = set(kind.stored().filter(id__any=named).values_list("id", flat=True)) if named else set()
    if unknown := named - known:
        known |= {entry.id for entry in finding.entries_for(kind.model, id__any=unknown)}
    return [_item(kind, record, known) for record in records]


def _item(kind: type[Importer], record: Record, known: set[UUID]) -> Item:
    number, values, extra, _, error, suspect = record
    needs_id = "external_id" in values and "id" not in values and not kind.id_may_be_blank
    own_id, external_id = values.pop("id", None), values.pop("external_id", None)
    for column in OWN_COLUMNS if extra else ():
        extra.pop(column, None)
    item = Item(number, values, extra, error, suspect, external_id or own_id or "")
    if own_id and (record_id := as_uuid(own_id)) in known:
        item.id, item.error = record_id, "" if suspect else error
    if len(item.external_id) > MAX_ID_LENGTH:
        item.external_id, item.error = "", f"The id can have at most {MAX_ID_LENGTH} characters."
    elif not item.external_id and not error:
        if needs_id:
            item.error = "The row has no id, though the file has a column for it."
        else:  # A keyed hash, because the row may be told apart by personal data.
            parts = ("" if part is None else str(part).casefold() for part in kind.identity(item))
            item.external_id, item.has_own_id = GENERATED_ID_PREFIX + lookup_hash("\n".join(parts)), False
    return item


def match(kind: type[Importer], items: Sequence[Item], id_space: str) -> None:
    """Set each item's `stored`. Whatever is left without one gets created."""
    ids = [item.id for item in items if item.id]
    names = {item.external_id for item in items if not item.id}
    by_id = {record.id: record for record in kind.stored().filter(id__any=ids)} if ids else {}
    in_source = kind.stored().filter(id_space=id_space, external_id__any=names, external_id__isnull=False)
    by_name = {record.external_id: record for record in in_source} if names else {}
    for item in items:
        item.stored = by_id.get(item.id) if item.id else by_name.get(item.external_id)
    _match_archived(kind, [item for item in items if not item.stored], id_space)
    for item in items:
        if item.id and not item.stored:
            item.error = "It was deleted while the file was being imported."


def _match_archived(kind: type[Importer], items: Sequence[Item], id_space: str) -> None:
    ids = [item.id for item in items if item.id]
    by_id = {entry.id: entry for entry in finding.entries_for(kind.model, id__any=ids)} if ids else {}
    entries = finding.named(kind.model, {item.external_id for item in items if not item.id})
    by_name = {entry.external_id: entry for entry in entries if entry.id_space == id_space}
    for item in items:
        entry = by_id.get(item.id) if item.id else by_name.get(item.external_id)
        item.stored, item.archived = entry and unpack(entry), bool(entry)
    if isinstance(related := kind.stored().query.select_related, dict):
        load_related([item.stored for item in items if item.archived], *related)


class Repeats:
    """Finds rows that share a key. It sees the whole file first, so that two that disagree are both rejected."""

    def __init__(self) -> None:
        self._first: dict[str, int] = {}  # For each key, its first good row and a hash of its values, in one number.
        self._rivals: dict[str, tuple[int, int]] = {}
        self.repeated: set[str] = set()  # The keys that several good rows have.

    def __contains__(self, key: object) -> bool:
        return key in self._first

    def see(self, items: Iterable[Item]) -> None:
        for item in items:
            key = item.key
            if item.error:
                self._first.setdefault(key, 0)
                continue
            mark = hash(tuple(item.values.values())) & MARK
            if not (first := self._first.get(key)):
                self._first[key] = item.number << 64 | mark
                continue
            self.repeated.add(key)
            if first & MARK != mark:
                self._rivals.setdefault(key, (first >> 64, item.number))

    def disagreement(self, item: Item) -> str:
        if not (rows := self._rivals.get(item.key)):
            return ""
        if item.has_own_id:
            return f"Rows {rows[0]} and {rows[1]} have the same id but disagree. Keep the right one."
        return f"Rows {rows[0]} and {rows[1]} look like one entry but disagree. Keep one, or add a column of ids."

    def is_duplicate(self, item: Item) -> bool:
        return self._first.get(item.key, item.number << 64) >> 64 != item.number


def keep_exported_text(kind: str, items: Sequence[Item]) -> None:
    """In Duebell's own export, a cell that still shows the stored text is no change, even if tidying alters it."""
    exporter = exporters().get(kind)
    columns = {column.name: column for column in exporter.columns} if exporter else {}
    for item in items:
        if not item.id or item.error:
            continue
        for name, (text, cause) in item.suspect.items():
            if name not in columns or not _reads_as(str(columns[name].of(item.stored) or ""), text):
                item.error = f"{item.error} {cause}".lstrip()
            elif name in item.values:
                item.values[name] = text
        for name, value in item.values.items():
            stored = vars(item.stored).get(name)
            if isinstance(stored, str) and stored != value and _reads_as(stored, value or ""):
                item.values[name] = stored


def _reads_as(stored: str, text: str) -> bool:
    return as_read(stored) in (as_read(text), f"{text}.0")  # A column that holds only such as "1.0" is read as "1".
