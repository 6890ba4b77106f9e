"""Bringing archived records back, exactly as they were."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import records
from core.actors import Actor
from core.archive.editing import discard
from core.archive.kinds import Kind, kinds
from core.archive.packing import as_object, unpack
from core.archive.steps import WINDOW
from core.db import bulk, keyset, sql
from core.db.deadlocks import retry_deadlock
from core.db.locks import FOR_KEY_SHARE
from core.db.transactions import indexed_transaction
from core.errors import Conflict, NoSuchRow, NotFound, Problem
from core.jobs.batches import in_batches
from core.jobs.collector import collector_paused
from core.jobs.sizing import BatchSizer
from core.models import Record
from core.models.archive import ArchivedRecord, Mention, Reprieve
from core.observe import audit

REPRIEVE = timedelta(days=30)


class _Head(NamedTuple):
    """An entry without its data."""

    id: UUID
    kind: Kind
    parent_id: UUID | None


def restore(record_id: UUID, *, actor: Actor, kind: Kind | None = None) -> None:
    if refusals := restore_each([record_id], actor=actor, kind=kind):
        raise refusals[record_id]


def restore_all(
    entries: QuerySet[ArchivedRecord], actor: Actor, after: UUID | None = None
) -> Iterator[tuple[list[UUID], dict[UUID, Problem]]]:
    """Restore any number in the order of their ids. Each batch commits by itself, and gives its ids and refusals."""
    ids: QuerySet[Any, Any] = entries.values_list("pk", named=True)
    sizer = BatchSizer()
    for found in keyset.batches(ids, WINDOW, after=after):
        for batch in sizer.batches([row.pk for row in found]):
            refusals = retry_deadlock(partial(_restore_batch, batch, actor))
            # One that is no longer archived has come back with another.
            yield batch, {key: problem for key, problem in refusals.items() if not isinstance(problem, NotFound)}


@collector_paused()
@indexed_transaction()
def _restore_batch(ids: Sequence[UUID], actor: Actor) -> dict[UUID, Problem]:
    return restore_each(ids, actor=actor)


@transaction.atomic(savepoint=False)
def restore_each(ids: Sequence[UUID], *, actor: Actor, kind: Kind | None = None) -> dict[UUID, Problem]:
    """Restore records, of one kind if that is given, with all that belongs to them. Returns the refusals.

    One that belongs to an archived record brings that one back.
    """
    heads = _heads(ids)
    parents = _heads(head.parent_id for head in heads.values() if head.parent_id)
    purged = _purged_parents([head for head in heads.values() if head.parent_id and head.parent_id not in parents])

    def whole_of(key: UUID) -> _Head:
        if not (head := heads.get(key)) or kind not in (None, head.kind):
            raise NoSuchRow(ArchivedRecord, {"id": key})
        actor.require(head.kind.restore_scope)
        if noun := purged.get(head.parent_id):
            raise Conflict(f"Its {noun} has been purged.", code="parent_purged")
        return parents.get(head.parent_id, head)

    wholes = dict(zip(ids, records.attempt_each(ids, whole_of), strict=True))
    refusals: dict[UUID, Problem] = {}
    for its_kind in kinds().values():
        if keys := sorted({head.id for head in records.accepted(wholes.values()) if head.kind is its_kind}):
            refusals |= _restore_apart(its_kind, keys, actor)
    verdicts = {key: whole if isinstance(whole, Problem) else refusals.get(whole.id) for key, whole in wholes.items()}
    return {key: problem for key, problem in verdicts.items() if problem}


def _heads(ids: Iterable[UUID]) -> dict[UUID | None, _Head]:
    wanted = set(ids)
    rows = ArchivedRecord.objects.filter(id__any=wanted).values_list("id", "kind", "parent_id") if wanted else ()
    return {key: _Head(key, kinds()[name], parent_id) for key, name, parent_id in rows}


def _purged_parents(heads: Sequence[_Head]) -> dict[UUID | None, str]:
    """The parents of these that are not in their table either, each with what it was."""
    purged: dict[UUID | None, str] = {}
    for kind in {head.kind for head in heads}:
        model = kind.model._meta.get_field(kind.parent_field).related_model
        ids = {head.parent_id for head in heads if head.kind is kind}
        stored = model.objects.filter(id__any=ids).values_list("id", flat=True)
        purged |= dict.fromkeys(ids.difference(stored), model._meta.verbose_name)
    return purged


def _restore_apart(kind: Kind, ids: Sequence[UUID], actor: Actor) -> dict[UUID, Problem]:
    """A refused payment, say, undoes its batch. Halving finds its lease, so that only that one stays behind."""
    try:
        with transaction.atomic():
            return restore_many(kind, ids, actor)
    except Problem as problem:
        if len(ids) == 1:
            return {ids[0]: problem}
    half = len(ids) // 2
    return _restore_apart(kind, ids[:half], actor) | _restore_apart(kind, ids[half:], actor)


def restore_many(kind: Kind, ids: Sequence[UUID], actor: Actor) -> dict[UUID, Problem]:
    """Restore one batch in the caller's transaction and on the caller's authority. Returns the refusals."""
    _lock_users_of(ids)
    restored, refusals = _bring_back(kind, ids, actor)
    audit.record_many(actor, "unarchived", restored)
    if not restored:
        return refusals
    dependants = ArchivedRecord.objects.filter(parent_id__any=[each.id for each in restored], parent_id__isnull=False)
    kind_by_id = dict(dependants.values_list("id", "kind"))
    for name in set(kind_by_id.values()):
        for batch in in_batches([key for key in kind_by_id if kind_by_id[key] == name]):
            for problem in _bring_back(kinds()[name], batch, actor)[1].values():
                raise problem
    return refusals


def _lock_users_of(ids: Sequence[UUID]) -> None:
    """An erasure looks in the tables and then in the archive, and would miss a record that moves in between."""
    own = ArchivedRecord.objects.filter(id__any=ids, user_id__isnull=False).values_list("user_id", flat=True)
    mentioned = Mention.objects.filter(record_id__any=ids).values_list("user_id", flat=True)
    if users := set(filter(None, own.union(mentioned))):
        sql.select_values(get_user_model(), ("id",), "id = ANY(%s)", users, lock=FOR_KEY_SHARE)


def _bring_back(kind: Kind, ids: Sequence[UUID], actor: Actor) -> tuple[list[Any], dict[UUID, Problem]]:
    entries = {each.id: each for each in ArchivedRecord.objects.filter(id__any=ids).order_by("id").select_for_update()}
    refusals: dict[UUID, Problem] = {key: NotFound("It is no longer archived.") for key in ids if key not in entries}
    objects = [unpack(entry) for entry in entries.values()]
    refusals |= kind.admit(objects, actor)
    named = [each for each in objects if isinstance(each, Record) and not each.deleted_at]
    for record, result in zip(named, records.refuse_taken_ids(named), strict=True):
        if isinstance(result, Problem):
            refusals[record.id] = result
    objects = [each for each in objects if each.id not in refusals]
    if objects:
        bulk.insert(objects)
        for name, (model, _) in kind.children.items():
            bulk.insert([as_object(model, child) for each in objects for child in entries[each.id].data.get(name, ())])
        keys, until = [each.id for each in objects], timezone.now() + REPRIEVE
        discard(keys)
        bulk.delete(Reprieve, "id", keys)
        bulk.insert([bulk.build(Reprieve, id=key, until=until) for key in keys])
    return objects, refusals
