"""The one function that says what happens to a message. It is pure, and is asked before every attempt."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from accounts.channels import Channel
from accounts.models import Category
from accounts.selectors.recipients import Recipient
from core.values.hours import Hours, Span
from notifications.models.notifications import NEVER, Notification
from notifications.states import MERGING, Priority, Reason, Status

DEFAULT_LIFETIME = timedelta(days=3)
BUNDLE_WAIT = timedelta(seconds=5)  # Long enough for a sweep to write the rest of a manager's notices.
ROOM_TO_SEND = timedelta(minutes=1)  # A hold must end this long before `send_by`.
SCHEDULED_SOURCES = ("reminder", "lease", "payment")  # Only their messages keep to send windows.


class Action(Enum):
    SEND = auto()
    HOLD = auto()  # Until a time.
    PARK = auto()  # Until sending resumes, or a provider works and has room.
    MERGE = auto()  # Into a digest.
    SKIP = auto()
    CANCEL = auto()


class Verdict(NamedTuple):
    action: Action
    reason: str = ""
    until: datetime | None = None


SEND = Verdict(Action.SEND)
TOO_LATE = Verdict(Action.SKIP, Reason.TOO_LATE)


def decide(
    row: Notification,
    recipient: Recipient | None,
    category: Category | None,
    now: datetime,
    *,
    unreachable: str = "",
    blocked: str = "",
    limited_until: datetime | None = None,
    window: Span | None = None,
) -> Verdict:
    """Whether to send, hold, park, merge, skip or cancel a message.

    A webhook has no recipient. A digest has no category, as each of its items is screened by its own.
    `unreachable` is why there is no address to use, `blocked` is why nothing can go on this route now, and
    `limited_until` is given where the recipient's hourly limit is used up. `window` is from `window_for`.
    """
    if refusal := screen(row, recipient, category, now):
        return refusal
    if unreachable:
        return Verdict(Action.SKIP, unreachable)
    if row.default_send_by and now > row.default_send_by and not row.send_by and blocked != Reason.PAUSED:
        return TOO_LATE
    may_merge = row.reason in MERGING and not (row.is_digest or row.goes_alone)
    if may_merge and (row.bundle or not (category and category.required)):
        return Verdict(Action.MERGE, row.reason)
    if recipient and (wait := _wait_for_recipient(row, recipient, category, now, window)):
        return wait
    if blocked:
        return Verdict(Action.PARK, blocked)
    if limited_until:
        goes_at = _when_awake(row, recipient, window, limited_until)  # A limit may lift in their night.
        if can_wait(row, goes_at) or (row.is_digest and row.personal):  # Its items run out one by one.
            return Verdict(Action.HOLD, Reason.RATE_LIMIT, limited_until)
        if row.personal:
            return TOO_LATE  # Or anyone could run up an SMS bill by giving their own reminders a short life.
    return SEND


def screen(row: Notification, recipient: Recipient | None, category: Category | None, now: datetime) -> Verdict | None:
    """Why the message must not go at all, alone or in a digest."""
    if row.withdrawn:
        return Verdict(Action.CANCEL, Reason.WITHDRAWN)
    if row.user_id and not (recipient and recipient.is_active):
        return Verdict(Action.SKIP, Reason.INACTIVE_USER)
    if recipient and category and not category.required:
        preferences = recipient.preferences
        if not preferences.wants(category, row.channel):
            return Verdict(Action.SKIP, Reason.OPTED_OUT)
        if preferences.mutes and preferences.has_muted(row.content.get("entities", ()), now):
            return Verdict(Action.SKIP, Reason.MUTED)
    if row.send_by and now > row.send_by and not row.is_digest:
        return TOO_LATE
    return None


def window_for(rows: Iterable[Notification], channel: str, windows: Mapping[str, Span]) -> Span | None:
    """The send window that holds a message, or a digest of these items."""
    window = windows.get(channel)
    return window if window and all(row.source_type in SCHEDULED_SOURCES for row in rows) else None


def hours_of(recipient: Recipient, window: Span | None) -> Hours:
    return Hours.of(recipient.zone, window, Span.read(recipient.preferences.quiet_hours))


def reason_to_wait(recipient: Recipient, moment: datetime) -> str:
    """Whose hours close a moment that is closed."""
    return (Reason.QUIET_HOURS if hours_of(recipient, None).night_at(moment) else Reason.SEND_WINDOW).value


def _is_for_any_hour(row: Notification) -> bool:
    return row.priority == Priority.HIGH or row.channel == Channel.IN_APP


def _when_awake(row: Notification, recipient: Recipient | None, window: Span | None, moment: datetime) -> datetime:
    """The first time from this moment on at which the recipient's hours let the message go."""
    if recipient is None or row.personal or _is_for_any_hour(row):
        return moment
    return hours_of(recipient, window).next_open(moment)


def _wait_for_recipient(
    row: Notification, recipient: Recipient, category: Category | None, now: datetime, window: Span | None
) -> Verdict | None:
    preferences = recipient.preferences
    if not (window or preferences.digests or preferences.quiet_hours or row.bundle):
        return None
    if _is_for_any_hour(row):
        return None
    when_awake = partial(_when_awake, row, recipient, window)
    has_waited = row.is_digest and row.reason == Reason.DIGEST  # A bundle keeps its category, and is not merged again.
    if category and not (row.attempts or row.goes_alone or has_waited):
        chosen = None if category.required else preferences.next_digest(category.key, now, recipient.zone)
        if chosen and can_wait(row, when_awake(chosen)):
            return Verdict(Action.HOLD, Reason.DIGEST, when_awake(chosen))
    awake = when_awake(now)
    if awake > now and not can_wait(row, awake):
        if category and not category.send_anyway:
            return TOO_LATE
        awake = now
    if row.bundle and not (row.attempts or row.is_digest or row.goes_alone) and can_wait(row, awake + BUNDLE_WAIT):
        return Verdict(Action.HOLD, Reason.DIGEST, max(awake, now + BUNDLE_WAIT))
    return Verdict(Action.HOLD, reason_to_wait(recipient, now), awake) if awake > now else None


def can_wait(row: Notification, until: datetime) -> bool:
    return row.send_by is None or until + ROOM_TO_SEND <= row.send_by


def counts_against_limit(row: Notification) -> bool:
    if row.counted or not row.user_id:
        return False
    is_summary = row.is_digest and not row.bundle_key
    return row.channel == Channel.SMS or not (is_summary or row.personal or row.priority == Priority.HIGH)


def enact(row: Notification, verdict: Verdict, now: datetime, waits_for: str | None = None) -> None:
    """Put a row into the state that a verdict to hold, park, skip or cancel calls for. Nothing is saved."""
    if verdict.action is Action.HOLD:
        row.default_send_by = None  # Time spent waiting for the recipient's sake never runs a message out.
        row.move(Status.PENDING, verdict.reason, now, verdict.until, until=verdict.until)
    elif verdict.action is Action.PARK:
        is_outage = verdict.reason not in (Reason.PAUSED, Reason.THROTTLED)  # Only an outage runs a message out.
        row.default_send_by = (row.default_send_by or now + DEFAULT_LIFETIME) if is_outage else None
        deadline = row.deadline
        row.move(Status.PENDING, verdict.reason, now, deadline + timedelta(seconds=1) if deadline else NEVER)
        row.waits_for = waits_for
    elif row.sent_at:
        row.move(Status.SENT, "", now, why="It reached some of their devices, and the rest were given up.")
    else:
        row.move(Status.SKIPPED if verdict.action is Action.SKIP else Status.CANCELLED, verdict.reason, now)
