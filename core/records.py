"""Steps that creating and changing any `Record` share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet

from core.actors import Actor
from core.archive import finding
from core.db import bulk, sql
from core.errors import Conflict, Invalid, NoSuchRow, Problem, api_noun
from core.models import Record
from core.observe import audit

R = TypeVar("R", bound=Record)
M = TypeVar("M", bound=Model)
T = TypeVar("T")
U = TypeVar("U")
C = TypeVar("C", bound=tuple[Record, list[str], *tuple[Any, ...]])  # A `Change`, or one that holds more.

Edit = tuple[UUID, dict[str, Any]]  # A record's id, and the values to set.


class Change(NamedTuple, Generic[R]):
    record: R
    fields: list[str]  # Those that were different.


def attempt_each(items: Iterable[T | Problem], step: Callable[[T], U]) -> list[U | Problem]:
    """Apply a step to each item that has not failed yet. A refusal takes the item's place, and the rest go on."""
    results: list[U | Problem] = []
    for item in items:
        try:
            results.append(item if isinstance(item, Problem) else step(item))
        except Problem as problem:
            results.append(problem)
    return results


def accepted(results: Iterable[T | Problem]) -> list[T]:
    return [result for result in results if not isinstance(result, Problem)]


def only(results: Sequence[T | Problem]) -> T:
    """The result of a batch of one."""
    if isinstance(results[0], Problem):
        raise results[0]
    return results[0]


def fetch(rows: QuerySet[M], **lookup: object) -> M:
    found = list(rows.filter(**lookup).order_by()[:1])
    if not found:
        raise NoSuchRow(rows.model, lookup)
    return found[0]


def fetch_live(model: type[R], record_id: UUID, *, lock: str = "") -> R:
    """The record with this id, unless it is deleted. It checks nobody's rights."""
    if found := sql.select(model, "id = %s AND deleted_at IS NULL", record_id, lock=lock):
        return found[0]
    raise NoSuchRow(model, {"id": record_id})


def lock(model: type[R], record_id: UUID) -> R:
    """Fetch a record that is not deleted, and hold its row until the transaction ends."""
    return fetch_live(model, record_id, lock="FOR NO KEY UPDATE")


def lock_each(rows: QuerySet[R], edits: Sequence[Edit | Problem]) -> list[tuple[R, dict[str, Any]] | Problem]:
    """Put its locked record in the place of each edit's id."""
    ids = {key for key, _ in accepted(edits)}
    locked = rows.filter(id__any=ids).order_by("id").select_for_update(no_key=True) if ids else []
    return pair_each(rows.model, {record.id: record for record in locked}, edits)


def pair_each(
    model: type[R], found: Mapping[UUID, R], edits: Sequence[Edit | Problem]
) -> list[tuple[R, dict[str, Any]] | Problem]:
    """The same, for records that are locked already."""
    seen = set()

    def take(edit: Edit) -> tuple[R, dict[str, Any]]:
        key, values = edit
        if key not in found:
            raise NoSuchRow(model, {"id": key})
        if key in seen:
            raise Invalid(f"This {api_noun(model)} is in the batch twice.")
        seen.add(key)
        return found[key], values

    return attempt_each(edits, take)


def refuse_taken_new_ids(changes: Sequence[C | Problem]) -> list[C | Problem]:
    renamed = [record for record, fields, *_ in accepted(changes) if "external_id" in fields]
    verdicts = {record.id: verdict for record, verdict in zip(renamed, refuse_taken_ids(renamed), strict=True)}

    def check(change: C) -> C:
        only([verdicts.get(change[0].id)])
        return change

    return attempt_each(changes, check)


def by_fields(changes: Iterable[Change[R] | Problem]) -> list[tuple[list[str], list[R]]]:
    """The records that changed, in groups that can share a statement and the details of an audit entry."""
    groups: dict[tuple[str, ...], list[R]] = {}
    for record, fields in accepted(changes):
        if fields:
            groups.setdefault(tuple(fields), []).append(record)
    return [(list(fields), group) for fields, group in groups.items()]


def refuse_taken_ids(results: Sequence[R | Problem]) -> list[R | Problem]:
    """Refuse each record whose external id belongs to another, stored, archived or earlier in the batch."""
    named = [record for record in accepted(results) if record.external_id is not None]
    if not named:
        return list(results)
    model, names = type(named[0]), {record.external_id for record in named}
    stored = model._default_manager.filter(external_id__any=names, external_id__isnull=False, deleted_at=None)
    owners = {(space, name): pk for space, name, pk in stored.values_list("id_space", "external_id", "id")}
    archived = {(entry.id_space, entry.external_id): entry for entry in finding.named(model, names)}

    def claim(record: R) -> R:
        if record.external_id is not None:
            if (entry := archived.get((record.id_space, record.external_id))) and entry.id != record.id:
                message = f"An archived {entry.kind} has this external_id. It is at {finding.api_path(entry)}."
                plain = f"An archived {entry.kind} already has this id. Restore that one, or choose another id."
                raise Conflict(message, field="external_id", code="external_id_archived", plain=plain)
            owner = owners.setdefault((record.id_space, record.external_id), record.id)
            if owner != record.id:
                raise Conflict(
                    f"The {api_noun(record)} {owner} already has this external_id.",
                    field="external_id",
                    code="external_id_taken",
                    plain=f"Another {record._meta.verbose_name} already has this id. Search for the id to find it.",
                )
        return record

    return attempt_each(results, claim)


def check_lengths(model: type[Model], values: Mapping[str, Any]) -> None:
    """Refuse text that is longer than its field. SQLite and encrypted columns would store it."""
    for name, limit in _limits(model):
        if name in values and isinstance(text := values[name], str) and len(text) > limit:
            raise Invalid(f"The {name} can have at most {limit:,} characters.", field=name)


@cache
def _limits(model: type[Model]) -> list[tuple[str, int]]:
    texts = (field for field in model._meta.concrete_fields if field.get_internal_type() != "UUIDField")
    return [(field.name, field.max_length) for field in texts if field.max_length]


def create_each(items: Iterable[T | Problem], build: Callable[[T], R], actor: Actor) -> list[R | Problem]:
    """Build a record from each item, and store and audit those that are not refused."""
    results = refuse_taken_ids(attempt_each(items, build))
    with sql.inserts_together():
        bulk.insert(created := accepted(results))
        audit.record_many(actor, "created", created)
    return results


def save_change(record: Record, action: str, actor: Actor, **details: Any) -> None:
    """Save a locked record as its next revision, with an audit entry."""
    record.revise()
    record.save()
    audit.record(actor, action, record, **details)
