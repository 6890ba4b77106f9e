"""Fallbacks. Each step is a notification whose due time follows the step before it, and which reading withdraws."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.fallback import Step
from core.db import bulk
from core.db.locks import BY_ID
from core.jobs import wake_for
from notifications import selectors
from notifications.models import Notification
from notifications.states import UNSETTLED, Reason, Status, sender_duty

# The next step waits along with a message that is held for one of these. Behind an outage or a pause, it goes on time.
HELD = (Reason.QUIET_HOURS, Reason.SEND_WINDOW, Reason.DIGEST, Reason.RATE_LIMIT, Reason.BUNDLE)
QUEUED = ("", Reason.THROTTLED)


def arrange(channels: Sequence[str], steps: Sequence[Step], *, named: bool) -> tuple[Sequence[str], list[Step]]:
    """The channels that go at once, and the steps that follow them. No channel is in both.

    A channel that the sender `named` goes at once. One that was only the user's preference waits for its step.
    """
    later = {step["channel"] for step in steps}
    first = channels if named else [channel for channel in channels if channel not in later] or channels[:1]
    return first, [step for step in steps if step["channel"] not in first]


def link(rows: Sequence[Notification], steps: Sequence[Step]) -> None:
    """Make one user's unsaved rows a chain. The last of them are those of the steps."""
    first = len(rows) - len(steps)
    for row in rows:
        row.chain_id, row.step = rows[0].id, 0
    for number, (row, step) in enumerate(zip(rows[first:], steps, strict=True), 1):
        row.step, row.after_seconds = number, step["after_seconds"]
        row.scheduled_at = rows[first + number - 2].scheduled_at + timedelta(seconds=step["after_seconds"])
        if row.status == Status.PENDING:
            row.move(Status.PENDING, Reason.FALLBACK, row.created_at, row.scheduled_at)


def is_waiting(row: Notification) -> bool:
    return row.reason == Reason.FALLBACK


def due_times(pairs: Iterable[tuple[Notification, Notification]], now: datetime) -> dict[UUID, datetime]:
    """When each waiting step of these chains is due. A pair is a row, and the row that says how it has fared."""
    times, chains = {}, defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: pair[0].step or 0):
        chains[pair[0].chain_id].append(pair)
    for chain in chains.values():
        before: list[Notification] = []
        turn = chain[0][0].scheduled_at
        for _, level in groupby(chain, lambda pair: pair[0].step):
            rows, carriers = zip(*level, strict=True)
            if before:
                turn = _turn_of(rows[0], before, turn, now)
            if is_waiting(rows[0]):
                times[rows[0].id] = turn
            before = list(carriers)
    return times


def _turn_of(step: Notification, before: list[Notification], their_turn: datetime, now: datetime) -> datetime:
    wait = timedelta(seconds=step.after_seconds or 0)
    if sent := [row.sent_at for row in before if row.sent_at]:
        return min(sent) + wait
    unsettled = [row for row in before if row.status in UNSETTLED]
    if not unsettled:
        return their_turn
    if is_waiting(unsettled[0]):
        return max(now, their_turn) + wait
    if any(row.reason in QUEUED for row in unsettled):
        return step.scheduled_at if step.scheduled_at > now else now + wait
    if held := [row.due_at or now for row in unsettled if row.reason in HELD]:
        return max(now, min(held)) + wait
    return step.scheduled_at


def _move(steps: Iterable[Notification], times: Mapping[UUID, datetime], now: datetime) -> list[Notification]:
    """Give waiting steps their due times, and return those that changed. Nothing is saved."""
    moved = []
    for step in steps:
        if step.id in times and (due := max(now, times[step.id])) != max(now, step.scheduled_at):
            step.due_at = step.scheduled_at = due
            moved.append(step)
    return moved


def plan(rows: Sequence[Notification]) -> None:
    """Time the steps among new rows, as their first message may already be held or skipped. Nothing is saved."""
    if chained := [row for row in rows if row.step is not None]:
        now = timezone.now()
        _move(chained, due_times(((row, row) for row in chained), now), now)


def chains(chain_ids: Iterable[UUID | None]) -> QuerySet[Notification]:
    return Notification.objects.filter(chain_id__any=set(chain_ids), chain_id__isnull=False)


def chain_ids_of(rows: Iterable[Notification]) -> set[UUID | None]:
    """The chains that these rows are in or, as digests, carry a part of."""
    chained = [row for row in rows if row.chain_id]
    ids = {row.chain_id for row in chained if not row.is_digest}
    if digests := [row.id for row in chained if row.is_digest]:
        items = Notification.objects.filter(digest__any=digests, digest__isnull=False, chain_id__isnull=False)
        ids.update(items.values_list("chain_id", flat=True))
    return ids


def after(row: Notification) -> Q:
    """Matches the steps that follow a message, or any item of a digest."""
    return Q(chain_id__any=chain_ids_of([row]), chain_id__isnull=False, step__gt=row.step or 0)


def _stored_times(chain_ids: Iterable[UUID | None], now: datetime) -> dict[UUID, datetime]:
    return due_times(selectors.with_carriers(list(chains(chain_ids).defer("content", "log"))), now)


def release(rows: list[Notification], now: datetime) -> list[Notification]:
    """A sender's locked rows, less the steps whose turn has not come after all. Those are put back."""
    if not (steps := [row for row in rows if is_waiting(row)]):
        return rows
    early = set(_move(steps, _stored_times((step.chain_id for step in steps), now), now))
    early = {step for step in early if step.scheduled_at > now}
    bulk.update(list(early), ["due_at", "scheduled_at"])
    for step in steps:
        if step not in early:
            step.reason = ""
    return [row for row in rows if row not in early]


def follow(moved: Sequence[Notification]) -> None:
    """Time afresh the steps behind rows that were just sent, held or given up.

    The rows are locked, in no order, so waiting for a step could deadlock. A busy one is done after the commit.
    """
    news = (row for row in moved if row.chain_id and row.reason not in (Reason.FALLBACK, Reason.BUNDLE))
    if (ids := chain_ids_of(news)) and (busy := _replan(ids, skip_locked=True)):
        transaction.on_commit(partial(_replan, busy, skip_locked=False), robust=True)


@transaction.atomic(savepoint=False)
def _replan(chain_ids: Collection[UUID | None], *, skip_locked: bool) -> set[UUID | None]:
    """Return the chains with a step that could not be locked."""
    waiting = chains(chain_ids).filter(reason=Reason.FALLBACK)
    if not (chain_of := dict(waiting.values_list("id", "chain_id"))):
        return set()
    locked = waiting.select_for_update(skip_locked=skip_locked, no_key=True).order_by(BY_ID)
    steps, now = list(locked.only("channel", "scheduled_at")), timezone.now()
    moved = _move(steps, _stored_times(chain_of.values(), now), now)
    bulk.update(moved, ["due_at", "scheduled_at"])
    for channel in {step.channel for step in moved}:
        wake_for(sender_duty(channel), (step.due_at for step in moved if step.channel == channel))
    return {chain_of[key] for key in chain_of.keys() - {step.id for step in steps}}
