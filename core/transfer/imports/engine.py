"""One import from start to end: read, look for repeats, write in batches, and count."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from core.actors import Actor
from core.archive import finding
from core.db.locks import advisory_lock
from core.db.transactions import indexed_reads, indexed_transaction
from core.errors import Problem
from core.jobs.batches import in_batches
from core.jobs.collector import collector_paused
from core.jobs.sizing import BatchSizer
from core.models import ImportSource
from core.observe import audit
from core.transfer.imports import rejects
from core.transfer.imports.archived import restore_changed
from core.transfer.imports.changes import csv_header, csv_rows, find_changes, in_words
from core.transfer.imports.formats import OwnFormat, importer_for
from core.transfer.imports.importer import Importer, Item, Outcome
from core.transfer.imports.likely_matches import LikelyMatches
from core.transfer.imports.loading import batch_rows, bulk_load_settings, load_related
from core.transfer.imports.matching import (
    GENERATED_ID_PREFIX,
    Repeats,
    as_items,
    item_batches,
    keep_exported_text,
    match,
)
from core.transfer.imports.questions import ALL_ROWS
from core.transfer.imports.results import Change, Options, Result
from core.transfer.imports.sources import read_as_source
from core.transfer.imports.unchanged import UnchangedRows
from core.transfer.tables import Field, read_table

Progress = Callable[[int, int], None]  # Rows done, and rows in all. Called between transactions, with 0 at first.


@bulk_load_settings()
def run_import(
    name: str,
    data: bytes,
    options: Options,
    actor: Actor,
    progress: Progress | None = None,
    write_changes: Callable[[bytes], object] | None = None,
) -> Result:
    """`write_changes` gets the whole list of changes as CSV, piece by piece and between transactions."""
    kind = importer_for(name, data)
    actor.require(kind.scope)
    if issubclass(kind, OwnFormat):
        return kind.run(data, options, actor, progress, write_changes)
    named = [Field(column) for column in options.mapping.values() if column.strip()]  # They help to find the header.
    with collector_paused():
        table = read_table(data, [*kind.fields, *named], sheet=options.sheet, encoding=options.encoding)
        reading = read_as_source(kind, table, options)
    source = reading.source
    result = Result(source.name, reading.mapping, options.dry_run, table.count, list(table.notes))
    given, chosen = kind.current_settings(options.settings), options.defaults.keys() | options.settings.keys()
    source.settings = kind.current_settings(source.settings | options.defaults) | given
    if kept := {kind.label(key): value for key, value in source.settings.items() if key not in chosen and value}:
        shown = " ".join(f"{label}: {in_words(value)}." for label, value in kept.items())
        result.notes.append(f"Settings are kept from this list's earlier imports. {shown}")
    unmapped = set(table.columns) - set(reading.mapping.values())
    importer = kind(
        actor, source.id_space, options.dry_run, unmapped, given, source.settings, set(options.defaults), source.mapping
    )
    result.warnings = importer.check_columns(table, source.mapping)

    repeats = importer.keys_in_file = Repeats()
    unchanged = UnchangedRows(importer, source)
    with collector_paused():
        for batch in item_batches(kind, reading.records):
            repeats.see(batch)
            importer.see(batch)
            unchanged.see(batch)
            if progress:
                progress(0, table.count)
    likely = LikelyMatches(importer, source)
    if not source._state.adding:
        missing = _find_missing(importer, repeats, likely)
        result.missing_names = {} if rejects.is_rejects_file(table) else missing
    if write_changes:
        write_changes(csv_header())

    done, read, sizer = 0, reading.records.picker(), BatchSizer(batch_rows())
    while unchanged:
        with collector_paused():
            numbers, passed_over = unchanged.next_batch(repeats.repeated)
            items = _drop_bad_and_repeated(as_items(kind, read(numbers)), repeats, result)
        result.unchanged += passed_over
        for item in items if options.answers else ():
            item.answer = options.answers.get(str(item.number)) or options.answers.get(ALL_ROWS, "")
        for part in sizer.batches(items):
            changes = write_batch(importer, source, likely, part, result)
            if changes and write_changes:
                write_changes(csv_rows(changes))
        unchanged.remember(items)
        done += len(numbers) + passed_over
        if progress:
            progress(done, table.count)

    if not options.dry_run and (result.created or result.unchanged):
        with transaction.atomic():
            _save(source)  # No batch has done so if every row was passed over.
            if not rejects.is_rejects_file(table):
                unchanged.save()
    result.messages_today, result.due_today = importer.messages_today, importer.due_today()
    result.notes += [*reading.records.notes, *importer.notes()]
    result.figures = importer.figures()
    result.warnings += importer.warnings() + likely.warnings()
    if result.causes:
        result.rejected_file = rejects.write_rejects(table, result.causes)
    if not options.dry_run and (result.created or result.updated):
        audit.record(actor, "imported", source, **result.counts)
    return result


def _drop_bad_and_repeated(batch: list[Item], repeats: Repeats, result: Result) -> list[Item]:
    items = []
    for item in batch:
        if cause := item.error or repeats.disagreement(item):
            result.causes[item.number] = cause
        elif repeats.is_duplicate(item):
            result.duplicates += 1
        else:
            items.append(item)
    return items


@collector_paused()
@indexed_transaction()
def write_batch(
    importer: Importer, source: ImportSource, likely: LikelyMatches, items: list[Item], result: Result
) -> list[Change]:
    """A dry run does the same work and takes it back, so that no rule can tell it from the real one."""
    # Without it, two imports could each create the user or resource that both name. No row exists yet to lock.
    advisory_lock("import")
    _save(source)
    match(type(importer), items, source.id_space)
    importer.match_further(items)
    likely.resolve(items)
    keep_exported_text(importer.name, items)
    left_archived = restore_changed(importer, items)
    ready = [item for item in items if not item.error and item.number not in left_archived]
    outcomes = importer.apply(ready)
    changed = []
    for item, outcome in zip(ready, outcomes, strict=True):
        if isinstance(outcome, Problem):
            item.reject(outcome)
        elif item.stored:
            if item.stored.id_space == source.id_space:
                result.missing_names.pop(item.stored.external_id, None)
            if outcome != Outcome.UNCHANGED:
                changed.append(item)
    for item in items:
        if item.error:
            result.causes[item.number] = item.error
        if item.question:
            result.add_question(item.number, item.question)
    likely.remember(result.causes)
    changes = list(find_changes(importer, changed))
    result.add_changes(changes)
    result.created += outcomes.count(Outcome.CREATED)
    result.updated += outcomes.count(Outcome.UPDATED)
    result.unchanged += outcomes.count(Outcome.UNCHANGED) + len(left_archived)
    # A mapping under which no row gets in is not worth remembering.
    if importer.dry_run or (not left_archived and all(isinstance(outcome, Problem) for outcome in outcomes)):
        transaction.set_rollback(True)
    return changes


def _save(source: ImportSource) -> None:
    values = {"signature": source.signature, "mapping": source.mapping, "settings": source.settings}
    rows = ImportSource.objects
    stored, _ = rows.get_or_create(id=source.id, defaults={"kind": source.kind, "name": source.name, **values})
    if any(getattr(stored, name) != value for name, value in values.items()):
        rows.filter(id=source.id).update(**values)


def _find_missing(importer: Importer, in_file: Repeats, likely: LikelyMatches) -> dict[str, str]:
    """The names of the source's records that the file lacks, by external id."""
    rows = importer.stored().filter(id_space=importer.id_space, external_id__isnull=False)
    tables: tuple[QuerySet[Any], ...] = (rows, finding.in_space(importer.model, importer.id_space))
    names, nameless = {}, []
    for table in tables:
        listed = table.values_list("external_id", flat=True).iterator(chunk_size=5000)
        absent = [key for key in listed if key not in in_file and importer.can_be_missing(key)]
        for keys in in_batches(absent):
            with indexed_reads():
                ids = dict(table.filter(external_id__any=keys).values_list("external_id", "id"))
            for key in keys:
                if key in ids and str(ids[key]) not in in_file:  # A row of an export names it by that id.
                    names[key] = key
                    if key.startswith(GENERATED_ID_PREFIX):
                        nameless.append(ids[key])
    for batch in in_batches(nameless):
        found = list(importer.stored().filter(id__any=batch))
        load_related(found, *importer.related)
        for record in found:
            names[record.external_id] = str(record)
            likely.add_missing(record)
    return names
