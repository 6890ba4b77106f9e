"""Sending one message, and what operators do to messages: cancel, replay, dismiss, pause and resume."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.channels import Channel
from accounts.fallback import check_fallback
from accounts.models import Category
from accounts.preferences.categories import CategoryCheck, load_categories
from accounts.selectors.recipients import Recipient, load_recipients
from core import records
from core.actors import Actor
from core.db import bulk, keyset
from core.db.locks import BY_ID
from core.errors import Conflict, Invalid, TooMany
from core.jobs import wake
from core.jobs.batches import BATCH_SIZE
from core.observe import audit
from notifications import outbox
from notifications.delivery.decision import Action, decide, enact
from notifications.delivery.providers.routing import targets_for
from notifications.models import Notification, Pause
from notifications.models.notifications import HELD_FOR_USER
from notifications.outbox import Draft, deduplication, fallbacks, limits, outcomes
from notifications.outbox.drafts import EXTRAS_BY_CHANNEL
from notifications.outbox.filling import fill_in
from notifications.outbox.reach import Reach
from notifications.outbox.writing import wake_senders
from notifications.states import ALL_CHANNELS, UNSETTLED, Reason, Status
from notifications.templating.library import Library
from notifications.templating.rendering import BadTemplate


def check_draft(draft: Draft) -> None:
    """Refuse a caller's draft that could not be sent as they mean it."""
    draft.category = CategoryCheck()(draft.category)
    check_fallback(draft.fallback, draft.channels)
    if draft.window and (draft.attachments or draft.cc or draft.bcc or draft.reply_to):
        message = "A message with attachments, cc, bcc or reply_to goes alone, and cannot be bundled."
        plain = "A message with files, copies or its own reply address goes alone, and cannot be bundled."
        raise Invalid(message, field="bundle", plain=plain)
    if draft.template and draft.wording.keys() - {"subject"}:
        raise Invalid("Give either a template or the content, not both.", field="template_name")
    if not draft.template and not (draft.wording.get("text") or draft.wording.get("html")):
        raise Invalid("Give the content, html, or a template_name.", field="content")
    if draft.variables and not draft.template:
        raise Invalid("Variables need a template_name. Content is sent as it is written.", field="template_variables")
    _check_extras(draft)


def _check_extras(draft: Draft) -> None:
    """Refuse files and addresses that none of the draft's channels can carry, its fallbacks' included."""
    if not (draft.attachments or draft.reply_to or draft.cc or draft.bcc):
        return
    steps = load_categories()[draft.category].fallback if draft.fallback is None else draft.fallback
    channels = [*(draft.channels or [Channel.EMAIL]), *(step["channel"] for step in steps)]
    carried = {name for channel in channels for name in EXTRAS_BY_CHANNEL.get(channel, ())}
    if draft.attachments and "attachments" not in carried:
        raise Invalid("Only emails and in-app messages can have files.", field="attachments")
    for name in ("reply_to", "cc", "bcc"):
        if getattr(draft, name) and name not in carried:
            raise Invalid(f"Only an email can have {name}.", field=name, plain="This is only for an email.")


def check_deadline(draft: Draft) -> None:
    if draft.send_by and draft.send_by <= max(filter(None, [draft.send_at, timezone.now()])):
        raise Invalid("This must be in the future, and later than send_at.", field="send_by")


@transaction.atomic(savepoint=False)
def send(draft: Draft, *, actor: Actor) -> tuple[Notification, bool]:
    """Send on the draft's one channel. Return the notification, and False where it is the original of a repeat."""
    actor.require(Scope.NOTIFICATION_SEND)
    check_draft(draft)
    (channel,) = draft.channels
    recipient = load_recipients([draft.user_id], devices=channel == Channel.PUSH, lock=True).get(draft.user_id)
    if recipient is None:
        raise Invalid("No such user.", field="user_id")
    now = timezone.now()
    scheduled = draft.send_at is not None and draft.send_at > now
    planned = draft if scheduled else replace(draft, send_at=None)
    categories = load_categories()
    rows, originals = deduplication.separate(
        outbox.prepare([planned], strict=True, recipients={recipient.id: recipient}, categories=categories)
    )
    if originals:
        return originals[0], False
    check_deadline(draft)
    if not scheduled and rows[0].status == Status.PENDING and not draft.window:
        _decide_at_once(rows[0], recipient, categories, now)
    outbox.store(rows)
    audit.record(actor, "created", rows[0])
    return rows[0], True


def warnings_about(row: Notification) -> list[str]:
    """A message for later is decided only when it is due, so its sender hears now if it could not go as things are."""
    if row.status != Status.PENDING or row.scheduled_at <= row.created_at or not row.user_id:
        return []
    why_not = Reach([row.user_id]).why_not(row.user_id, row.category, [row.channel])
    return [f"As things are, this will not reach them. {why_not}"] if why_not else []


def warnings_about_steps(draft: Draft) -> list[str]:
    """The fallbacks that a single message names, and that could not go as things are."""
    found, reach, at = [], Reach([draft.user_id]), max(filter(None, [draft.send_at, timezone.now()]))
    for step in draft.fallback or ():
        at += timedelta(seconds=step["after_seconds"])
        if why_not := reach.why_not(draft.user_id, draft.category, [step["channel"]]):
            found.append(f"As things are, a fallback will not reach them. {why_not}")
        elif draft.send_by and at > draft.send_by:
            found.append(f"The fallback by {Channel(step['channel']).label} falls after send_by, when it is too late.")
    return found


def _decide_at_once(row: Notification, recipient: Recipient, categories: dict[str, Category], now: datetime) -> None:
    """So the caller learns of a skip or a hold in the answer, and only what would go now counts against the limit."""
    unreachable = "" if targets_for(row.channel, recipient) else Reason.NO_ADDRESS
    verdict = decide(row, recipient, categories.get(row.category), now, unreachable=unreachable)
    if verdict.action is not Action.SEND:
        enact(row, verdict, now)
    elif over := limits.count([row], categories):
        message = f"This user has had {over[0].limit} {row.channel} messages within the hour."
        raise TooMany(message, retry_after=(over[0].lifts_at - now).total_seconds())


@transaction.atomic
def cancel(notification_id: UUID, *, actor: Actor) -> Notification:
    """Its fallbacks go with it. One that is being sent may still arrive, but is never tried again."""
    actor.require(Scope.NOTIFICATION_SEND)
    rows = Notification.objects.filter(id=notification_id)
    row = records.fetch(rows)
    with_steps = Notification.objects.filter(Q(id=row.id) | fallbacks.after(row)) if row.chain_id else rows
    stopped = outcomes.withdraw(with_steps, f"{actor.name} cancelled it.")
    row = records.fetch(rows)
    if not (stopped or row.withdrawn) and row.status not in (*UNSETTLED, Status.CANCELLED):
        raise Conflict(f"This notification is already {row.status}.")
    audit.record(actor, "cancelled", row)
    return row


def dead_letters() -> QuerySet[Notification]:
    """The failed messages that still wait for someone to replay or dismiss them."""
    return Notification.objects.filter(status=Status.FAILED, withdrawn=False, dismissed_at=None)


@transaction.atomic
def dismiss(notification_id: UUID, *, actor: Actor) -> Notification:
    """Leave a failed message as it is. It stays in the record, and no longer counts as a dead letter."""
    actor.require(Scope.NOTIFICATION_SEND)
    row = records.fetch(Notification.objects.select_for_update(no_key=True), id=notification_id)
    if row.status != Status.FAILED:
        raise Conflict(f"Only a failed notification can be dismissed. This one is {row.status}.")
    if not row.dismissed_at:
        _dismiss([row], actor)
    return row


def dismiss_all(rows: QuerySet[Notification], *, actor: Actor) -> int:
    """Dismiss the dead letters among these rows, and return how many they were."""
    actor.require(Scope.NOTIFICATION_SEND)
    waiting = (rows & dead_letters()).select_for_update(no_key=True, of=["self"])
    return sum(map(len, keyset.process(waiting, BATCH_SIZE, lambda batch: _dismiss(batch, actor))))


def _dismiss(rows: Sequence[Notification], actor: Actor) -> Sequence[Notification]:
    now = timezone.now()
    for row in rows:
        row.dismissed_at = now
        row.note(now, "dismissed")
    bulk.update(rows, ["dismissed_at", "log"])
    audit.record_many(actor, "dismissed", rows)
    return rows


@transaction.atomic
def replay(notification_id: UUID, *, actor: Actor) -> Notification:
    """Give a failed message its attempts back. It is decided afresh, so preferences and `send_by` still hold."""
    actor.require(Scope.NOTIFICATION_SEND)
    row = records.fetch(Notification.objects.select_for_update(no_key=True), id=notification_id)
    if row.status != Status.FAILED:
        raise Conflict(f"Only a failed notification can be replayed. This one is {row.status}.")
    if row.withdrawn:
        raise Conflict("This notification was withdrawn, as what it was about has changed.")
    records.only(_revive([row], actor))
    return row


def replay_all(rows: QuerySet[Notification], *, actor: Actor) -> Iterator[tuple[int, int]]:
    """Replay the dead letters among these rows. For each batch, yield how many were replayed and how many were not."""
    actor.require(Scope.NOTIFICATION_SEND)
    waiting = (rows & dead_letters()).select_for_update(no_key=True, of=["self"])
    for results in keyset.process(waiting, BATCH_SIZE, lambda batch: _revive(batch, actor)):
        replayed = len(records.accepted(results))
        yield replayed, len(results) - replayed


def _revive(rows: Sequence[Notification], actor: Actor) -> Sequence[Notification | BadTemplate]:
    now = timezone.now()
    unworded = [row for row in rows if "template" in row.content]
    library = Library(row.content["template"] for row in unworded)
    recipients = load_recipients(row.user_id for row in unworded if row.user_id)

    def revive(row: Notification) -> Notification:
        if template := row.content.get("template"):
            fill_in(row, template, row.content["variables"], library, recipients.get(row.user_id))  # type: ignore[arg-type]
            del row.content["template"], row.content["variables"]
        row.failures, row.trips, row.devices_done, row.default_send_by = 0, 0, "", None
        row.status, row.reason, row.due_at, row.updated_at = Status.PENDING, "", max(now, row.scheduled_at), now
        row.dismissed_at = None
        row.note(now, "replayed", by=actor.name)
        return row

    results = records.attempt_each(rows, revive)
    revived = records.accepted(results)
    outcomes.save(revived, also=["content", "failures", "trips", "devices_done", "default_send_by", "dismissed_at"])
    wake_senders(revived)
    audit.record_many(actor, "replayed", revived)
    return results  # type: ignore[return-value]


@transaction.atomic
def pause(channel: str | None, *, actor: Actor) -> None:
    """Hold everything on a channel or, given None, on all of them."""
    actor.require(Scope.NOTIFICATION_ADMIN)
    channels = [channel] if channel else ALL_CHANNELS
    Pause.objects.bulk_create([Pause(channel=each, by=actor.name) for each in channels], ignore_conflicts=True)
    audit.record(actor, "paused", Pause, channels=channels)


@transaction.atomic
def resume(channel: str | None, *, actor: Actor) -> None:
    actor.require(Scope.NOTIFICATION_ADMIN)
    channels = [channel] if channel else ALL_CHANNELS
    Pause.objects.filter(channel__in=channels).delete()
    audit.record(actor, "resumed", Pause, channels=channels)
    wake("notifications.dispatch")


def replan_held(user_ids: list[UUID], **kwargs: object) -> None:
    """Have what waits for these users' quiet hours or digests decided afresh."""
    _decide_again(list(_held().filter(user__in=user_ids).order_by(BY_ID)))


def replan_held_batch(after: UUID | None) -> UUID | None:
    """The same for everyone's, after a send window has changed."""
    rows = next(keyset.batches(_held(), BATCH_SIZE, after=after), [])
    _decide_again(rows)
    return rows[-1].id if len(rows) == BATCH_SIZE else None


def _held() -> QuerySet[Notification]:
    held = Notification.objects.filter(HELD_FOR_USER).exclude(reason=Reason.RATE_LIMIT)
    return held.select_for_update(no_key=True).only("channel")


def _decide_again(rows: list[Notification]) -> None:
    now = timezone.now()
    for row in rows:
        row.reason, row.due_at = "", now
    bulk.update(rows, ["reason", "due_at"])
    wake_senders(rows)
