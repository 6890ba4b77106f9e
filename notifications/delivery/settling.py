"""Recording how attempts went, and what follows: sent, a retry, or a dead letter."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from accounts.models import Device
from core.db import sql
from core.db.transactions import indexed_transaction
from notifications.channels.base import Fault, Receipt, SendError
from notifications.delivery.attempts import CLAIM_LASTS, MAX_REPLY_LENGTH, Attempt, Send
from notifications.delivery.copies import write_copies
from notifications.delivery.providers import breaker, pacing
from notifications.models import Notification, Provider
from notifications.outbox import outcomes
from notifications.services import suppressions
from notifications.states import WEBHOOK, Reason, Status
from notifications.webhooks import failures

RETRY_SECONDS = (60, 300, 1500)
WEBHOOK_RETRY_SECONDS = (5, 60, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000)  # Two days, so a weekend.
JITTER = 0.2
# While a provider fails but its breaker is closed, a message looks this often whether it is back.
MAX_PROVIDER_WAIT = 15
# A message that has failed this often while others got through is slowed down: each try could be a duplicate.
SUSPECT_AFTER = 10
MAX_BUSY_WAIT = 600
FIELDS = [
    "attempts",
    "failures",
    "trips",
    "devices_done",
    "provider",
    "provider_message_id",
    "sent_at",
    "default_send_by",
]


def conclude(attempt: Attempt, now: datetime) -> None:
    """Work out the row's next state from its finished sends. Nothing is saved."""
    row = attempt.row
    retry: list[tuple[Send, SendError]] = []
    unsent, tried, last_fault = attempt.left_out, False, None
    for send in attempt.sends:
        outcome = send.outcome
        if outcome is None:
            unsent = True
            continue
        if isinstance(outcome, SendError) and outcome.fault in (Fault.BUSY, Fault.THROTTLED):
            if outcome.fault is Fault.THROTTLED:
                row.note(now, "throttled", provider=send.provider.name, reply=outcome.reply[:MAX_REPLY_LENGTH])
            retry.append((send, outcome))
            continue
        tried = True
        if isinstance(outcome, SendError):
            row.note(
                now, "attempt", provider=send.provider.name, fault=outcome.fault, reply=outcome.reply[:MAX_REPLY_LENGTH]
            )
            last_fault = outcome.fault
            if last_fault in (Fault.TRANSIENT, Fault.PROVIDER):
                retry.append((send, outcome))
                continue
        else:
            row.sent_at = row.sent_at or now
            row.provider, row.provider_message_id = send.provider.name, outcome[:255] or None
            if isinstance(outcome, Receipt):
                row.note(now, "billed", segments=outcome.segments)
        if send.target.device_id:
            row.devices_done += f"{send.target.device_id.hex} "
    row.attempts += tried
    if retry and _plan_retry(row, retry, now):
        return
    if unsent and not retry:
        row.status, row.due_at, row.updated_at = Status.PENDING, min(now, row.scheduled_at), now
    elif row.sent_at:
        row.mark_sent(now)
    elif retry:
        row.move(Status.FAILED, Reason.RETRIES_USED, now)
    else:
        row.move(Status.FAILED, Reason.DEAD_ADDRESS if last_fault is Fault.DEAD_ADDRESS else Reason.REJECTED, now)


def _plan_retry(row: Notification, failed: list[tuple[Send, SendError]], now: datetime) -> bool:
    """Return False where the message has used up its attempts."""
    wait: float
    why = ""
    asked = max(min(error.retry_after or 0, pacing.MAX_RETRY_AFTER) for _, error in failed)
    if any(error.fault is Fault.TRANSIENT for _, error in failed):
        row.failures += 1
        schedule = WEBHOOK_RETRY_SECONDS if row.channel == WEBHOOK else RETRY_SECONDS
        if row.failures > len(schedule):
            return False
        reason, wait = Reason.RETRY, schedule[row.failures - 1] * random.uniform(1, 1 + JITTER)  # noqa: S311
    elif tripped := [send for send, error in failed if error.fault is Fault.PROVIDER]:
        row.trips += 1
        reason, wait = Reason.PROVIDER_DOWN, _provider_wait(row, tripped[0])
    elif throttled := [send for send, error in failed if error.fault is Fault.THROTTLED]:
        reason, wait = Reason.THROTTLED, pacing.own_wait(throttled[0])
        if wait:
            row.trips += 1  # So that the standby is tried.
        else:
            row.default_send_by = None  # Waiting for its turn never runs a message out.
            if throttled[0].standbys or not asked:  # The next claim finds it a provider with room, or its line.
                row.move(Status.PENDING, reason, now, min(now, row.scheduled_at))
                return True
    else:
        # The wait grows with its age, or a dead server's backlog would be claimed over and over.
        wait = min(max(1, (now - row.scheduled_at).total_seconds() / 2), MAX_BUSY_WAIT)
        reason, wait, why = Reason.RETRY, wait * random.uniform(1, 2), failed[0][1].reply  # noqa: S311
    until = now + timedelta(seconds=max(wait, asked))
    row.move(Status.PENDING, reason, now, until, until=until, why=why)
    return True


def _provider_wait(row: Notification, send: Send) -> float:
    if row.trips <= send.standbys:
        return 0
    if row.trips >= SUSPECT_AFTER and not send.provider.failing_since:
        return min(60 * (row.trips - SUSPECT_AFTER + 1), RETRY_SECONDS[-1])
    return min(1 << min(row.trips - send.standbys - 1, 8), MAX_PROVIDER_WAIT)


def settle(attempts: Sequence[Attempt], troubled: Collection[UUID] = ()) -> list[Provider]:
    """Save concluded attempts whose claims still stand. Return the providers whose state may have changed.

    It can be called again with the same attempts if the database fails.
    """
    now, lasts = timezone.now(), CLAIM_LASTS.total_seconds()
    with indexed_transaction(brief=True):
        rows = _still_claimed([attempt.row for attempt in attempts], now)
        sends = [send for attempt in attempts for send in attempt.sends]
        # A failure after the claim lapsed is that of a worker that was frozen, and says nothing about the provider.
        timely = [send for send in sends if send.answered_at < send.attempt.claimed_at + lasts]
        providers = breaker.record(timely, pacing.record(sends, now), troubled, now)
        failures.record(timely, now)
        outcomes.save(rows, also=FIELDS)
        write_copies(rows, now)
        _retire([send for send in sends if send.fault is Fault.DEAD_ADDRESS], now)
        return providers


def _still_claimed(rows: list[Notification], now: datetime) -> list[Notification]:
    """Lock the rows, and return those that no other worker has taken over. One that was withdrawn gets no retry."""
    names, ids = ("id", "status", "claims", "withdrawn"), {row.id for row in rows}
    stored = sql.select_values(Notification, names, "id = ANY(%s) ORDER BY id", ids, lock="FOR NO KEY UPDATE")
    standing = {(key, claims): withdrawn for key, status, claims, withdrawn in stored if status == Status.PROCESSING}
    ours = []
    for row in rows:
        if (withdrawn := standing.get((row.id, row.claims))) is not None:
            if withdrawn and row.status == Status.PENDING:
                row.move(Status.CANCELLED, Reason.WITHDRAWN, now, why="It was withdrawn while it was being sent.")
            ours.append(row)
    return ours


def _retire(sends: list[Send], now: datetime) -> None:
    """Stop using addresses that the provider says are dead."""
    if devices := [send.target.device_id for send in sends if send.target.device_id]:
        Device.objects.filter(id__in=devices).update(retired_at=now)
    by_cause = defaultdict(list)
    for send in sends:
        if send.target.address_hash and isinstance(send.outcome, SendError):
            by_cause[send.outcome.suppress_as].append(send.target.address)
    for cause, addresses in by_cause.items():
        suppressions.suppress(addresses, cause)
