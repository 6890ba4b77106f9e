"""Metrics, log lines and spans about messages. The work is done once for each batch, and only if it commits."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from django.db import transaction

from core.observe import metrics, tracing
from notifications.channels.base import Fault, SendError
from notifications.models import Notification
from notifications.states import ACCEPTED, ALL_CHANNELS, MERGING, STATUS_OF_REASON, Status

if TYPE_CHECKING:
    from notifications.delivery.attempts import Send

logger = logging.getLogger(__name__)

REQUESTS_IN_A_LINE = 100  # Docker cuts lines at 16 kB, which would break the JSON.
ACCEPTED_OUTCOME = "accepted"
LATENESS_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, 3600)

_STATES = [
    *((status, "") for status in ACCEPTED),
    *((Status.DIGESTED, reason) for reason in MERGING),
    *((status, reason) for reason, status in STATUS_OF_REASON.items()),
]

CREATED = metrics.counter(
    "duebell_notifications_queued_total", "Messages put into the outbox.", ["channel"], zip(ALL_CHANNELS)
)
MOVED = metrics.counter(
    "duebell_notifications_total",
    "Messages that entered a state, each once. The status `pending` counts those that were ever held.",
    ["channel", "status", "reason"],
    [(channel, *state) for channel in ALL_CHANNELS for state in _STATES],
)
ATTEMPTS = metrics.counter(
    "duebell_send_attempts_total",
    "Attempts, by whether the provider accepted or whose fault it was.",
    ["channel", "outcome"],
    [(channel, outcome) for channel in ALL_CHANNELS for outcome in (ACCEPTED_OUTCOME, *Fault)],
)
LATENESS = metrics.histogram(
    "duebell_lateness_seconds",
    "From the due time to acceptance, for messages that were never held.",
    ["channel"],
    zip(ALL_CHANNELS),
    LATENESS_BOUNDS,
)
SEND_TIME = metrics.histogram(
    "duebell_send_seconds",
    "Time that an attempt took.",
    ["channel"],
    zip(ALL_CHANNELS),
    (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30),
)


def created(rows: Sequence[Notification]) -> None:
    metrics.count(CREATED, ((row.channel,) for row in rows))


def moved(rows: Sequence[Notification]) -> None:
    # One that is pending for no reason has only gone back into the queue.
    rows = [row for row in rows if row.reason or row.status != Status.PENDING]
    for part in _few_requests_each(rows):
        _report(part)


def _few_requests_each(rows: list[Notification]) -> Iterator[list[Notification]]:
    part: list[Notification] = []
    requests: set[str] = set()
    for row in rows:
        if len(requests) == REQUESTS_IN_A_LINE and row.request_id not in requests:
            yield part
            part, requests = [], set()
        part.append(row)
        requests.add(row.request_id)
    if part:
        yield part


def _report(rows: list[Notification]) -> None:
    states = Counter((row.channel, row.status, row.reason) for row in rows)
    firsts = Counter((row.channel, row.status, row.reason) for row in rows if not _was_here_before(row))
    lateness: dict[str, list[float]] = {channel: [] for channel, _, _ in states}
    for row in rows:
        if row.sent_at and row.status == Status.SENT and not (row.log and _was_held(row)) and not row.is_digest:
            lateness[row.channel].append((row.sent_at - row.scheduled_at).total_seconds())
    request_ids = _request_ids(rows)

    def report() -> None:
        for state, amount in firsts.items():
            MOVED.labels(*state).inc(amount)
        for channel, seconds in lateness.items():
            metrics.observe(LATENESS, channel, seconds)
        counts = {".".join(filter(None, state)): amount for state, amount in states.items()}
        logger.info("Messages moved", extra={"facts": {"counts": counts, "request_ids": request_ids}})

    transaction.on_commit(report)


def _was_held(row: Notification) -> bool:
    """Every hold, retry and replay leaves an entry in the message's log. So does an SMS that went at once."""
    return any(entry["what"] != "billed" for entry in row.log)


def _was_here_before(row: Notification) -> bool:
    """Whether a message has entered its present state before, as after a retry or a replay."""
    if not row.log:
        return False
    steps = [entry["what"] for entry in row.log]
    if row.status == Status.SENT:
        return "accepted" in steps  # Sending leaves no entry, until a provider takes its acceptance back.
    return steps.count(row.status) > 1


def attempted(sends: Sequence["Send"]) -> None:
    """For one channel's sends that have an outcome, once they are settled."""
    if not sends:
        return
    channel = sends[0].attempt.row.channel
    failed = [(send, send.outcome.fault) for send in sends if isinstance(send.outcome, SendError)]
    ATTEMPTS.labels(channel, ACCEPTED_OUTCOME).inc(len(sends) - len(failed))
    metrics.observe(SEND_TIME, channel, [send.took for send in sends])
    for send, fault in failed:
        ATTEMPTS.labels(channel, fault).inc()
        row = send.attempt.row
        # The provider's reply often quotes the address, so it stays in the message's own encrypted log.
        facts = {"notification_id": str(row.id), "channel": channel, "provider": send.provider.name, "fault": fault}
        logger.warning("An attempt failed", extra={"facts": facts, "request_id": row.request_id})
    if tracing.is_on():
        request_ids = _request_ids(send.attempt.row for send in sends)
        summary = {"attempts": len(sends), "failed": len(failed), "request_ids": request_ids}
        tracing.record(f"send {channel}", time.monotonic() - min(send.since for send in sends), summary)


def _request_ids(rows: Iterable[Notification]) -> list[str]:
    return list(filter(None, dict.fromkeys(row.request_id for row in rows)))
