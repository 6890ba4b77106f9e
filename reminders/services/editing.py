"""Turning what a caller gives into a reminder's fields, and checking that they may have it so."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings

from accounts.auth.scopes import Scope
from accounts.channels import CHANNELS
from accounts.fallback import check_fallback
from accounts.hours.outlines import Outline, load_outlines
from accounts.preferences.categories import REMINDERS, CategoryCheck
from accounts.services.groups import require_groups
from accounts.services.organisation import load_calendar
from core.actors import Actor
from core.db import bulk
from core.errors import Conflict, Forbidden, Invalid
from notifications.outbox.reach import REACHED_BY_EMAIL
from notifications.templating.library import Library
from notifications.webhooks.events import ANY_ENDPOINT
from reminders.models import Occurrence, Reminder
from reminders.recurrence import RuleError
from reminders.recurrence.rule import parse
from reminders.recurrence.working import read_word
from reminders.scheduling import hours, messages
from reminders.scheduling.leads import clean_leads
from reminders.scheduling.planning import SCHEDULE_FIELDS, given_start, start_values
from reminders.scheduling.timetable import needs_calendar

BOOKKEEPING = frozenset({"external_id", "version", "metadata"})  # These change neither when it goes nor to whom.
OTHERS = ("recipients", "recipient_groups", "escalate_to_id", "escalate_to_group")  # Whom it tells besides its user.
_ANYONE = {"id": "", "name": "", "email": "", "timezone": "UTC"}
# Read along with the users of new reminders. In the ordinary case, each saves a query afterwards.
_READ_AHEAD = (REACHED_BY_EMAIL.format(category=f"'{REMINDERS}'"), ANY_ENDPOINT)


def user_deleted() -> Conflict:
    return Conflict("This reminder's user has been deleted.", code="user_deleted")


def _zone_of(user: Outline | None) -> str:
    return (user.timezone if user else "") or settings.DEFAULT_TIMEZONE


def clean_rule(text: str) -> str:
    if word := read_word(text):
        return word
    try:
        return parse(text).text if text.strip() else ""
    except RuleError as error:
        raise Invalid(str(error), field="recurrence") from None


CLEANERS: dict[str, Callable[[Any], Any]] = {
    "recurrence": clean_rule,
    "lead_times": clean_leads,
    "exclude": lambda moments: tuple(sorted({moment.isoformat() for moment in moments})),
    "channels": lambda channels: tuple(channel for channel in CHANNELS if channel in channels),
    "recipients": lambda ids: tuple(sorted(set(map(str, ids)))),
    "recipient_groups": lambda keys: tuple(sorted(set(keys))),
}


class Editor:
    """Applies one actor's values to reminders. It reads the users and templates of a whole batch at once."""

    def __init__(self, actor: Actor, items: Sequence[dict[str, Any]], owners: Iterable[UUID] | None = None) -> None:
        """`owners` is given for a change. Its reminders are locked already, so it is too late to lock users."""
        self.actor = actor
        self._for_anyone = actor.can(Scope.REMINDER_WRITE)
        self._id_space = actor.id_space(Scope.REMINDER_WRITE)
        named = {actor.user_id, *(owners or ())}
        for values in items:
            named.update((values.get("user_id"), values.get("escalate_to_id"), *values.get("recipients", ())))
        self._users = load_outlines(named, lock=True, extra=_READ_AHEAD) if owners is None else load_outlines(named)
        self.has_listeners = False  # Whether a webhook may want to hear of what `build` has made.
        self._category = CategoryCheck()
        self._library = Library(values.get("template_name", "") for values in items)

    def build(self, values: dict[str, Any], now: datetime) -> Reminder:
        caller = self.actor.user_id
        user_id = values.get("user_id") or caller
        if user_id is None:
            raise Invalid("Say whose reminder this is. An API key is not a user.", field="user_id")
        personal = caller is not None and user_id == caller
        if not personal and not self._for_anyone:
            self.actor.require(Scope.REMINDER_WRITE, field="user_id")
        user = self._require_user(user_id, "user_id")
        fields = self._clean(values, user_id)
        fields |= start_values(values["trigger_time"], values.get("timezone") or _zone_of(user))
        fields.update(user_id=user_id, personal=personal, id_space=self._id_space, created_at=now, updated_at=now)
        reminder = bulk.build(Reminder, **fields)
        reached_by_email, self.has_listeners = user.extra
        reminder.user_gets_email = bool(reached_by_email) and reminder.category == REMINDERS
        if needs_calendar(reminder):
            reminder.working_calendar = self._calendar
        if reminder.reaches_others or reminder.template_name or reminder.ask_to_confirm:
            self._check(reminder, fields)
        return reminder

    def change(self, reminder: Reminder, values: dict[str, Any]) -> list[str]:
        """Apply the values, and return the names of the fields that are now different."""
        if values.get("user_id") not in (None, reminder.user_id):
            raise Invalid("A reminder cannot pass to another user. Delete it and make a new one.", field="user_id")
        fields = self._clean(values, reminder.user_id) | self._start(reminder, values)
        fields.pop("user_id", None)
        reached_others = reminder.reaches_others
        changed = reminder.assign(fields)
        if not changed:
            return changed
        if reminder.user_id not in self._users and not SCHEDULE_FIELDS.isdisjoint(changed):
            raise user_deleted()
        if reached_others:
            self.actor.require(Scope.NOTIFICATION_SEND, field="recipients")
        for name in ("external_id", "version"):
            if name in changed and reminder.id_space != self._id_space and not self._for_anyone:
                raise Forbidden(f"Only whoever made this reminder can change its {name}.", field=name)
        if reminder.template_name and reminder.template_name not in self._library.names:
            self._library = Library([reminder.template_name])
        self._check(reminder, changed)
        if not SCHEDULE_FIELDS.isdisjoint(changed):
            reminder.working_calendar = self._calendar if needs_calendar(reminder) else ""
        if not BOOKKEEPING.issuperset(changed):
            reminder.personal = reminder.user_id == self.actor.user_id
        return changed

    def may_keep_hours(self, reminder: Reminder) -> bool:
        """False where what has been read already shows that nobody's hours can move its messages."""
        if not hours.can_be_moved(reminder):
            return False
        people = (self._users.get(key) for key in (reminder.user_id, *map(UUID, reminder.recipients)))
        return bool(reminder.recipient_groups) or any(
            each is None or each.may_keep_hours(reminder.channels, reminder.fallback) for each in people
        )

    @cached_property
    def _calendar(self) -> str:
        return load_calendar().as_text()

    def _clean(self, values: dict[str, Any], user_id: UUID) -> dict[str, Any]:
        fields = values.copy()
        for name, clean in CLEANERS.items():
            if name in fields:
                fields[name] = clean(fields[name]) if fields[name] else "" if name == "recurrence" else ()
        if fields.get("recipients"):
            fields["recipients"] = tuple(each for each in fields["recipients"] if each != str(user_id))
        if "working_days" in fields:
            fields["working_days"] = fields["working_days"] or ""
        if "category" in fields:
            fields["category"] = self._category(fields["category"])
        return fields

    def _start(self, reminder: Reminder, values: dict[str, Any]) -> dict[str, Any]:
        """The stored form of the start, once a new `trigger_time` or `timezone` is applied."""
        moment = values.get("trigger_time") or given_start(reminder)
        zone = values.get("timezone", reminder.timezone) or _zone_of(self._users.get(reminder.user_id))
        start = start_values(moment, zone)
        if moment.tzinfo and (moment, start["timezone"]) == (reminder.trigger_time, reminder.timezone):
            del start["local_time"]  # The caller is handing back what they read. A start at a skipped 02:30 stays so.
        return start

    def _require_user(self, user_id: UUID, field: str) -> Outline:
        if user := self._users.get(user_id):
            return user
        raise Invalid(f"There is no user {user_id}.", field=field, plain="That person has been deleted.")

    def _check(self, reminder: Reminder, changed: Iterable[str]) -> None:
        # Rights come first, so that a refusal says nothing about which users and templates exist.
        if reminder.reaches_others:
            field = next(name for name in OTHERS if getattr(reminder, name))
            self.actor.require(Scope.NOTIFICATION_SEND, field=field)
        if reminder.template_name and ("template_name" in changed or "template_variables" in changed):
            self.actor.require(Scope.REMINDER_WRITE, field="template_name")
        if reminder.ask_to_confirm and "ask_to_confirm" in changed:  # Its answers go to the staff.
            self.actor.require(Scope.REMINDER_WRITE, field="ask_to_confirm")
        if reminder.ask_to_confirm and not reminder.lead_times:
            plain = "Fill in “Remind before”: they are asked in the messages ahead of the appointment."
            raise Invalid("Give `lead_times`: they are asked in those messages.", field="ask_to_confirm", plain=plain)
        if "recipients" in changed:
            for recipient in reminder.recipients:
                self._require_user(UUID(recipient), "recipients")
        if reminder.escalate_to_id and "escalate_to_id" in changed:
            self._require_user(reminder.escalate_to_id, "escalate_to_id")
            if reminder.escalate_to_id == reminder.user_id:
                raise Invalid("The second person must be someone else.", field="escalate_to_id")
        if "recipient_groups" in changed:
            require_groups(reminder.recipient_groups, "recipient_groups")
        if reminder.escalate_to_group and "escalate_to_group" in changed:
            require_groups([reminder.escalate_to_group], "escalate_to_group")
        if reminder.escalates and not reminder.repeat_minutes:
            plain = "Say how long to wait for Done before the second person is told."
            raise Invalid("Say how long to wait for an acknowledgement.", field="repeat_minutes", plain=plain)
        check_fallback(reminder.fallback, reminder.channels)
        if reminder.template_name and self._for_anyone:  # A template's mistakes quote its source.
            self._try_template(reminder)

    def _try_template(self, reminder: Reminder) -> None:
        """Fill the template in now, so that a missing variable is a refusal and not a failed message next month."""
        name, at = reminder.template_name, reminder.trigger_time
        self._library.require(name, "template_name")
        trial = bulk.build(Occurrence, event_at=at, due_at=at, fired_at=at)
        variables = {"user": _ANYONE, **messages.variables(reminder, trial)}
        if reminder.lead_times:
            variables["time_left"] = "2 hours"
        channels = reminder.channels or [channel for channel in CHANNELS if self._library.serves(name, channel)]
        channels = [*channels, *(step["channel"] for step in reminder.fallback or ())]
        for renderer in {self._library.get(name, channel) for channel in channels}:
            renderer.render(variables)
