"""Bulk sends: a batch is stored in parts, which a sweep turns into notifications."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.services.locks import lock_named_users
from core import records
from core.actors import Actor
from core.db import bulk
from core.errors import Invalid
from core.jobs import wake
from core.jobs.batches import in_batches, process_due
from core.observe import audit, logs
from notifications import outbox, selectors
from notifications.models import Batch, BatchPart, Notification
from notifications.outbox import Draft, attachments, deduplication, outcomes
from notifications.outbox.reach import Reach
from notifications.services.messages import check_deadline, check_draft
from notifications.states import Status
from notifications.templating.library import Library
from notifications.templating.rendering import BadTemplate

DUTY = "notifications.fan_out"
MAX_USERS = 100_000
PART_SIZE = 1000
WITHDRAWN_AT_ONCE = 500  # Messages of a cancelled batch, in one transaction.
WHY_CANCELLED = "Its batch was cancelled."
SHARED = (
    *("channels", "category", "priority", "template", "variables", "wording", "entities", "data", "event_id"),
    *("attachments", "reply_to", "cc", "bcc", "fallback", "window"),
)


class Cancellation(NamedTuple):
    batch: Batch
    stopped_any: bool
    warning: str  # What could not be stopped, or empty.


@transaction.atomic
def create_batch(
    draft: Draft,
    recipients: Mapping[UUID, Mapping[str, Any]],
    *,
    actor: Actor,
    further: Iterable[UUID] = (),
    group_name: str = "",
) -> Batch:
    """Send the draft to each of these users, with their own variables on top of its own. Its `user_id` is unused.

    `further` are more users, who are known to exist. They are read as they are stored, so there may be any number.
    """
    actor.require(Scope.NOTIFICATION_SEND)
    check_draft(draft)
    check_deadline(draft)
    batch = Batch(
        message={name: getattr(draft, name) for name in SHARED},
        send_at=draft.send_at,
        send_by=draft.send_by,
        request_id=logs.request_id.get(),
        users=len(recipients),
        group_name=group_name,
    )
    deleted = _deleted_among(recipients)
    pairs = [(user_id, {} if user_id in deleted else own) for user_id, own in recipients.items()]
    _check_variables(batch, [pair for pair in pairs if pair[0] not in deleted])
    tried: set[str] = set()
    batch.save(force_insert=True)
    attachments.hold({batch.id: draft.attachments})
    for some in in_batches(pairs, PART_SIZE):
        _check_languages(batch, some, tried)
        _store_part(batch, some)
    for ids in in_batches((user_id for user_id in further if user_id not in recipients), PART_SIZE):
        some = [(user_id, {}) for user_id in ids]
        if batch.users == len(recipients):
            _check_variables(batch, some[:1])
        _check_languages(batch, some, tried)
        _store_part(batch, some)
        batch.users += len(some)
    if batch.users > len(recipients):
        batch.save(update_fields=["users"])
    elif not recipients:
        Library([draft.template]).require(draft.template, "template_name")
    audit.record(actor, "created", batch, users=batch.users)
    wake(DUTY)
    return batch


def _store_part(batch: Batch, pairs: list[tuple[UUID, Mapping[str, Any]]]) -> None:
    priority = batch.message["priority"]
    bulk.insert([BatchPart(batch=batch, recipients=pairs, size=len(pairs), priority=priority, due_at=batch.created_at)])


def warnings_about(draft: Draft, user_ids: Iterable[UUID]) -> list[str]:
    """Some people of a batch are always out of reach, and its counts show them. If all are, that is a mistake."""
    ids: list[UUID] = []
    for ids in in_batches(user_ids):
        reach = Reach(ids)
        if any(reach.reaches(user_id, draft.category, draft.channels) for user_id in ids):
            return []
        if not reach.has_provider(draft.channels):  # The rest would fare no better.
            break
    if not ids:
        return ["There is nobody to send this to."]
    where = "" if draft.channels else " outside the inbox"
    why_not = reach.why_not(ids[-1], draft.category, draft.channels)
    return [f"As things are, nobody will be reached{where}. For one of them: {why_not}"]


def _deleted_among(user_ids: Iterable[UUID]) -> set[UUID]:
    """A deleted user is only skipped. An id that never existed is the caller's mistake, and refuses the batch."""
    deleted: set[UUID] = set()
    for ids in in_batches(user_ids, PART_SIZE):
        if missing := set(ids) - lock_named_users(ids).keys():
            deleted.update(User.objects.filter(id__any=missing).values_list("id", flat=True))
            if unknown := sorted(map(str, missing - deleted)):
                raise Invalid(f"No such user: {', '.join(unknown[:10])}.", field="user_ids")
    return deleted


def _check_variables(batch: Batch, pairs: list[tuple[UUID, Mapping[str, Any]]]) -> None:
    """Try the template on one recipient for each set of variable names, so that a missing one is refused now."""
    kinds = list({frozenset(variables): (user_id, variables) for user_id, variables in pairs}.values())[:100]
    for user_id, variables in kinds:
        try:
            outbox.prepare(_drafts(batch, [(user_id, variables)]), strict=True)
        except BadTemplate as problem:
            raise BadTemplate(f"For the user {user_id}: {problem.message}", field=problem.details[0]["field"]) from None


def _check_languages(batch: Batch, pairs: list[tuple[UUID, Mapping[str, Any]]], tried: set[str]) -> None:
    """Try the template on one reader of each locale not yet `tried`, as each may have a version of its own."""
    if not batch.message["template"]:
        return
    variables = dict(pairs)
    readers = User.objects.filter(id__any=variables, deleted_at=None).exclude(locale__in=tried)
    for locale, user_id in dict(readers.values_list("locale", "id")).items():
        tried.add(locale)
        _check_variables(batch, [(user_id, variables[user_id])])


def _drafts(batch: Batch, pairs: Sequence[tuple[UUID, Mapping[str, Any]]]) -> list[Draft]:
    shared = {
        **batch.message,
        "source_type": "batch",
        "source_id": batch.id,
        "send_at": max(batch.send_at or batch.created_at, batch.created_at),
        "send_by": batch.send_by,
        "request_id": batch.request_id,
    }
    common = shared.pop("variables")
    return [Draft(user_id=user_id, variables={**common, **own}, **shared) for user_id, own in pairs]


def _blank(draft: Draft) -> Draft:
    """For a deleted user: no words, and due at once, so that it is recorded as skipped."""
    bare = replace(draft, attachments=(), reply_to="", cc=(), bcc=())
    return replace(
        bare, template="", variables={}, wording={}, data=None, entities=(), send_at=None, fallback=(), window=None
    )


def waiting_parts() -> QuerySet[BatchPart]:
    return BatchPart.objects.order_by("due_at")


def fan_out() -> int:
    return process_due(waiting_parts().order_by("priority", "due_at").select_related("batch"), _expand, size=1)


def _expand(parts: list[BatchPart], now: datetime) -> None:
    for part in parts:
        if part.batch.cancelled_at:
            _withdraw_some(part, now)
            continue
        pairs = [(UUID(user_id), own) for user_id, own in part.recipients]
        users = User.objects.filter(id__any=[user_id for user_id, _ in pairs], deleted_at__isnull=False)
        deleted = set(users.values_list("id", flat=True))
        drafts = [_blank(draft) if draft.user_id in deleted else draft for draft in _drafts(part.batch, pairs)]
        outbox.store(deduplication.separate(outbox.prepare(drafts))[0])
        part.delete()


@transaction.atomic
def cancel_batch(batch_id: UUID, *, actor: Actor) -> Cancellation:
    """Stop the fan-out, and withdraw what has not gone yet. A batch with nothing left to stop stays as it is."""
    actor.require(Scope.NOTIFICATION_SEND)
    batch = records.fetch(Batch.objects.select_for_update(no_key=True), id=batch_id)
    if batch.cancelled_at:
        return Cancellation(batch, False, "It was already cancelled.")
    # This waits for a part that is being expanded, so its messages are withdrawn too.
    parts, _ = batch.parts.all().delete()
    rows = Notification.objects.filter(source_id=batch.id)
    ids = _next_to_withdraw(batch)
    if not (parts or ids):
        return Cancellation(batch, False, "It has already gone, so there was nothing left to cancel.")
    batch.cancelled_at = timezone.now()
    batch.save(update_fields=["cancelled_at"])
    if len(ids) < WITHDRAWN_AT_ONCE:
        outbox.withdraw([batch.id], WHY_CANCELLED)
    else:  # A part with no recipients has the sweep withdraw them. Until it has, `cancelled_among` holds them back.
        _store_part(batch, [])
        wake(DUTY)
    counts = rows.aggregate(
        withdrawn=Count("id", filter=Q(status__in=[Status.PENDING, Status.CANCELLED])),
        gone=Count("id", filter=Q(sent_at__isnull=False) | Q(status=Status.PROCESSING)),
    )
    audit.record(actor, "cancelled", batch, withdrawn=counts["withdrawn"])
    too_late = f"It was too late for {counts['gone']:,} of its messages, which had already gone."
    return Cancellation(batch, True, too_late if counts["gone"] else "")


def cancelled_among(batch_ids: set[UUID]) -> list[UUID]:
    return list(Batch.objects.filter(id__any=batch_ids, cancelled_at__isnull=False).values_list("id", flat=True))


def _next_to_withdraw(batch: Batch) -> list[UUID]:
    return list(outcomes.could_go(selectors.about([batch.id])).values_list("id", flat=True)[:WITHDRAWN_AT_ONCE])


def _withdraw_some(part: BatchPart, now: datetime) -> None:
    if ids := _next_to_withdraw(part.batch):
        outcomes.withdraw(Notification.objects.filter(id__any=ids), WHY_CANCELLED)
        BatchPart.objects.filter(id=part.id).update(due_at=now)  # To the back of the queue.
    else:
        part.delete()


def progress(batch: Batch) -> dict[str, Any]:
    waiting = batch.parts.aggregate(users=Sum("size"))["users"] or 0
    rows = Notification.objects.filter(source_id=batch.id)
    counts = Counter(dict(rows.values_list("status").annotate(Count("id"))))
    if batch.cancelled_at:  # The sweep may not have reached them all.
        counts[Status.CANCELLED] += counts.pop(Status.PENDING, 0)
    unsettled = counts[Status.PENDING] + counts[Status.PROCESSING]
    status = "cancelled" if batch.cancelled_at else "expanding" if waiting else "sending" if unsettled else "completed"
    return {"status": status, "users_waiting": waiting, "counts": {name: counts[name] for name in Status.values}}
