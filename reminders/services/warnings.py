"""What to point out when a reminder is saved that will not tell everyone whom it names."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.channels import Channel
from accounts.models import User
from core.actors import Actor
from notifications.outbox.groups import GroupReach
from notifications.outbox.reach import OUTSIDE_INBOX, Reach
from notifications.templating.library import Library
from reminders.models import Reminder, Status
from reminders.scheduling.leads import parse_lead

STOPPED = (Status.PAUSED, Status.CANCELLED)


class Role(StrEnum):
    """What a person is to a reminder."""

    USER = "Its user"
    RECIPIENT = "A further recipient"
    SECOND_PERSON = "The second person"


class Unreached(NamedTuple):
    reminder: Reminder
    role: Role
    user_id: UUID
    why: str


def warnings_for_caller(reminders: Sequence[Reminder], actor: Actor) -> dict[UUID, list[str]]:
    """Sentences by reminder id. Only a caller who may read a user learns why they cannot be reached."""

    def details(each: Unreached) -> tuple[str, str]:
        reads_reminder = actor.can(Scope.REMINDER_READ) or each.reminder.user_id == actor.user_id
        who = str(each.user_id) if each.role is Role.RECIPIENT and reads_reminder else ""
        return who, each.why if actor.can(Scope.USER_READ) or each.user_id == actor.user_id else ""

    return _warnings(reminders, find_unreached(reminders), details, reads_groups=actor.can(Scope.USER_READ))


def warnings_for_staff(reminders: Sequence[Reminder]) -> dict[UUID, list[str]]:
    """Sentences by reminder id, with people's names. Every role that sees reminders in the admin may read users."""
    unreached = find_unreached(reminders)
    users = User.objects.in_bulk({each.user_id for each in unreached})
    return _warnings(reminders, unreached, lambda each: (str(users.get(each.user_id, "")), each.why), reads_groups=True)


def _warnings(
    reminders: Sequence[Reminder],
    unreached: list[Unreached],
    details: Callable[[Unreached], tuple[str, str]],
    *,
    reads_groups: bool,
) -> dict[UUID, list[str]]:
    now = timezone.now()
    found = defaultdict(list)
    for reminder in reminders:
        if sentence := why_silent(reminder, now) or _why_no_escalation(reminder):
            found[reminder.id].append(sentence)
    for each in unreached:
        if (sentence := _sentence(each, *details(each))) not in found[each.reminder.id]:
            found[each.reminder.id].append(sentence)
    for reminder, why in unreached_groups(reminders):
        found[reminder.id].append(why if reads_groups else "A group that it names will reach nobody.")
    return found


def unreached_groups(reminders: Sequence[Reminder]) -> Iterator[tuple[Reminder, str]]:
    """For each group that these reminders name and that would tell nobody, a sentence."""
    reach = GroupReach()
    for reminder in reminders:
        if reminder.group_keys and reminder.status != Status.COMPLETED:
            named = [(key, reminder.main_channels) for key in reminder.recipient_groups]
            named += [(reminder.escalate_to_group, ())] if reminder.escalate_to_group else []
            reasons = [reach.why_not(key, reminder.category, channels, reminder.user_id) for key, channels in named]
            yield from ((reminder, why) for why in dict.fromkeys(reasons) if why)


def _sentence(each: Unreached, who: str, why: str) -> str:
    only_inbox = each.role is not Role.SECOND_PERSON and Channel.IN_APP in each.reminder.main_channels
    where = "" if only_inbox else " outside the in-app inbox"
    person = f"{each.role} ({who})" if who else each.role
    if who and each.role is Role.USER:  # Only staff see this one's name, and it needs no introduction.
        person = who
    return f"{person} will not be reached{where}. {why}".rstrip()


def why_silent(reminder: Reminder, now: datetime) -> str:
    """Why it will send nothing more to anyone, if so."""
    if reminder.status in STOPPED:
        return f"This reminder is {reminder.status}, so nothing will be sent until it is resumed."
    if reminder.status == Status.COMPLETED:
        return "This reminder has no time left to fire at, so nothing more will be sent. Give it a later time."
    due = reminder.next_at
    if due and due < now and not reminder.recurrence:
        if reminder.lead_times and reminder.trigger_time < now and "0m" not in reminder.lead_times:
            return "The appointment is over, so nothing will be sent."
        limit = reminder.max_lateness_seconds
        if limit and not reminder.lead_times and not reminder.snoozed_until and now > due + timedelta(seconds=limit):
            return "This reminder is already later than it may be, so nothing will be sent."
    return ""


def _why_no_escalation(reminder: Reminder) -> str:
    if not (reminder.escalates and reminder.lead_times and reminder.repeat_minutes):
        return ""
    room = max(parse_lead(text).span for text in reminder.lead_times)
    if reminder.next_at and not reminder.recurrence and not reminder.event_at:
        room = reminder.trigger_time - reminder.next_at
    if timedelta(minutes=reminder.repeat_minutes * (reminder.repeat_limit + 1)) < room:
        return ""
    return "The second person will not be told if it is ignored: the appointment comes before the repeats run out."


def find_unreached(reminders: Sequence[Reminder]) -> list[Unreached]:
    """The people whom these reminders name and cannot reach, as things are now."""
    named = [(each, *person) for each in reminders if each.status != Status.COMPLETED for person in _people(each)]
    if not named:
        return []
    reach = Reach(user_id for _, _, user_id in named)
    library = Library(each.template_name for each in reminders if not each.channels)

    def why_not(reminder: Reminder, role: Role, user_id: UUID) -> str:
        channels: Sequence[str] = () if role is Role.SECOND_PERSON else reminder.main_channels
        if reminder.template_name and not channels and role is not Role.SECOND_PERSON:
            channels = [channel for channel in OUTSIDE_INBOX if library.serves(reminder.template_name, channel)]
            if not channels:
                return "The reminder's template has no version for any other channel."
        return reach.why_not(user_id, reminder.category, channels)

    return [Unreached(*each, why) for each in named if (why := why_not(*each))]


def _people(reminder: Reminder) -> Iterator[tuple[Role, UUID]]:
    """Those who need looking up."""
    known = reminder.user_gets_email and (
        Channel.EMAIL in reminder.channels if reminder.channels else not reminder.template_name
    )
    if reminder.user_id and not known:  # A preview may have no user yet.
        yield Role.USER, reminder.user_id
    for user_id in reminder.recipients:
        yield Role.RECIPIENT, UUID(user_id)
    if reminder.escalate_to_id:
        yield Role.SECOND_PERSON, reminder.escalate_to_id
