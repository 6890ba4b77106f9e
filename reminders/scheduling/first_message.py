"""Whether the user of a repeating reminder has been told yet. Repeats and the escalation count from then.

They are told when the first message goes out on any channel but the inbox, which many users never see. The inbox counts
where the reminder names it and no other channel, or where nothing else can go and they have read their inbox before.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef

from accounts.channels import Channel
from accounts.models import User
from core.db.locks import BY_ID
from core.language.speaking import phrase
from notifications import selectors
from notifications.models.notifications import IN_INBOX, Notification
from notifications.outbox.reach import Reach
from notifications.states import UNSETTLED, Reason, Status
from reminders.models import Reminder
from reminders.scheduling.undelivered import why_undelivered


class FirstMessage(NamedTuple):
    goes_at: datetime  # When it went or, while it waits, the earliest that it is expected to.
    withdrawn: bool = False  # It was taken back unsent, as by a pause.
    why_never: str = ""  # Why it cannot go. Given only where there is a second person to tell.


def first_messages(reminders: Sequence[Reminder], now: datetime) -> dict[UUID, FirstMessage]:
    """How the message that each reminder awaits has fared, by the reminder's id."""
    if not reminders:
        return {}
    rows = _rows_of(reminders)
    found = {each.id: first for each in reminders if (first := _sent_or_waiting(each, rows[each.id], now))}
    if unreached := [each for each in reminders if each.id not in found]:
        user_ids = {each.user_id for each in unreached}
        readers, reach = _inbox_readers(user_ids), Reach(user_ids)
        for each in unreached:
            found[each.id] = _unreached(each, rows[each.id], each.user_id in readers, reach, now)
    return found


def _rows_of(reminders: Sequence[Reminder]) -> dict[UUID, list[Notification]]:
    """The user's messages of each awaited occurrence, less those withdrawn unsent. A digest stands in for its item."""
    awaiting = {(str(each.awaited_id), each.user_id): each.id for each in reminders}
    rows = selectors.about(awaiting.values()).filter(event_id__any=[event_id for event_id, _ in awaiting])
    found = defaultdict(list)
    for row, carrier in selectors.with_carriers(list(rows.defer("content", "log").order_by(BY_ID))):
        if key := awaiting.get((row.event_id, row.user_id)):  # type: ignore[arg-type]
            if row.withdrawn and not carrier.sent_at:
                if row.step:  # Reading withdraws a fallback, and must not stop the repeats as a pause does.
                    continue
                carrier = Notification(channel=row.channel, status=Status.CANCELLED)
            found[key].append(carrier)
    return found


def _sent_or_waiting(reminder: Reminder, rows: list[Notification], now: datetime) -> FirstMessage | None:
    """None where the message has not gone, and nothing more of it will."""
    counted = [row for row in rows if row.channel != Channel.IN_APP or Channel.IN_APP in reminder.main_channels]
    if told := [row.sent_at for row in counted if row.sent_at]:
        return FirstMessage(min(told))
    if combined := [row.scheduled_at for row in counted if row.reason == Reason.COMBINED]:
        return FirstMessage(min(combined))  # It went ahead of their night. The repeats count from its own time.
    waiting = [row for row in counted if row.status in UNSETTLED]
    if reminder.escalates:  # A provider that is down comes back. One that was never set up may never be.
        waiting = [row for row in waiting if row.reason != Reason.NO_PROVIDER]
    if waiting:
        return FirstMessage(max(now, min(row.next_attempt_at or now for row in waiting)))
    if not rows or any(row.status == Status.CANCELLED for row in counted):
        return FirstMessage(now, withdrawn=True)
    return None


def _unreached(
    reminder: Reminder, rows: list[Notification], reads_inbox: bool, reach: Reach, now: datetime
) -> FirstMessage:
    """How the first message has fared where no channel outside the inbox has taken it, or will."""
    inbox = next((row for row in rows if row.channel == Channel.IN_APP), None)
    if inbox and (reads_inbox or not reminder.escalates):
        if inbox.status == Status.CANCELLED:
            return FirstMessage(now, withdrawn=True)
        if inbox.sent_at or inbox.status in UNSETTLED:
            return FirstMessage(inbox.sent_at or now)
    if not reminder.escalates:
        return FirstMessage(rows[0].created_at)  # The repeats are tried all the same: an address may yet be added.
    refusals = [f"{row.get_channel_display()}: {row.get_reason_display()}." for row in rows if row.reason]
    why = " ".join(refusals) or reach.why_not(reminder.user_id, reminder.category, reminder.main_channels)
    obstacles = {row.channel: row.reason for row in rows if row.reason}
    obstacles = obstacles or reach.obstacles(reminder.user_id, reminder.category, reminder.main_channels)
    return FirstMessage(now, why_never=phrase(why_undelivered, why, obstacles))


def _inbox_readers(user_ids: Collection[UUID]) -> set[UUID]:
    has_read = Notification.objects.filter(IN_INBOX, user=OuterRef("id"), read_at__isnull=False)
    return set(User.objects.filter(Exists(has_read), id__any=user_ids).values_list("id", flat=True))
