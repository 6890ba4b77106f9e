from datetime import timedelta

from django.db import models
from django.db.models import Q

from accounts.fallback import main_channels
from accounts.models import User
from accounts.models.groups import MAX_KEY_LENGTH
from accounts.preferences.categories import REMINDERS
from core.db.fields import EncryptedJSONField, EncryptedTextField, new_id
from core.models import Record, Scheduled
from notifications.states import PRIORITY_NAMES, Priority
from reminders.models.fields import EventUid, WordsField
from reminders.recurrence import MAX_RULE_LENGTH

MAX_TITLE_LENGTH = 500
MAX_DESCRIPTION_LENGTH = 10_000
MAX_LOCATION_LENGTH = 1_000
DEFAULT_REPEATS = 3
DELETED = Q(deleted_at__isnull=False)
SHARED = Q(due_at__isnull=False) & ~Q(recipients=())
WITH_RECIPIENTS = ~Q(recipients=())
WITH_GROUPS = ~Q(recipient_groups=()) | ~Q(escalate_to_group="")
ASKS_FOR_DONE = Q(repeat_minutes__isnull=False)
ONE_OFF = Q(recurrence="")
FROM_CALENDAR = Q(import_digest__gt="")
LATE_AFTER = timedelta(minutes=2)  # Above the tolerance for a time just past, and above what a burst takes to clear.


class Status(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


class OnDayOff(models.TextChoices):
    BEFORE = "before", "Move it to the working day before"
    AFTER = "after", "Move it to the working day after"
    SKIP = "skip", "Leave it out"


class Reminder(Record, Scheduled):
    """A schedule and what to say. `due_at` is when it next sends anything, and is set only while it is active."""

    # Users are never deleted outright, and a constraint would lock the user's row for every reminder.
    user = models.ForeignKey(User, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="reminders")
    title = EncryptedTextField(max_length=MAX_TITLE_LENGTH)
    description = EncryptedTextField(max_length=MAX_DESCRIPTION_LENGTH, blank=True)
    location = EncryptedTextField(max_length=MAX_LOCATION_LENGTH, blank=True)
    metadata = EncryptedJSONField(default=dict, blank=True)
    version = models.BigIntegerField(null=True, blank=True)  # The caller's own, so that a late update loses.
    request_id = models.CharField(max_length=64, blank=True, editable=False)  # Its last change's, for its messages.
    # What its calendar last said of it. While that stays the same, so do changes that were made by hand.
    import_digest = models.CharField(max_length=32, blank=True, editable=False)

    trigger_time = models.DateTimeField()
    # The wall-clock time as it was given, or empty if an instant was. It may be one that the clocks skip.
    local_time = models.CharField(max_length=26, blank=True)
    timezone = models.CharField("time zone", max_length=64, blank=True)
    duration_seconds = models.IntegerField(null=True, blank=True)  # From each occurrence to its end.
    all_day = models.BooleanField(default=False)  # Its occurrences are whole local days, and its duration counts days.
    recurrence = models.CharField(max_length=MAX_RULE_LENGTH, blank=True)
    exclude = WordsField(blank=True)
    lead_times = WordsField(blank=True)
    working_days = models.CharField("on a day off", max_length=6, choices=OnDayOff, blank=True)
    # The working calendar that it was planned by, if it needs one. With it, expanding the schedule takes no query.
    working_calendar = models.TextField(blank=True, editable=False)
    max_lateness_seconds = models.IntegerField(null=True, blank=True)

    channels = WordsField(blank=True)
    fallback = models.JSONField(null=True, blank=True)  # Null leaves it to the category.
    recipients = WordsField(blank=True)  # The ids of further users.
    recipient_groups = WordsField(blank=True)  # The keys of groups whose members are told too.
    category = models.CharField(max_length=64, default=REMINDERS)
    priority = models.SmallIntegerField(choices=Priority, default=Priority.MEDIUM.value)
    template_name = models.CharField(max_length=100, blank=True)
    template_variables = EncryptedJSONField(default=dict, blank=True)
    personal = models.BooleanField(default=False)  # Its user set it, with their own token.
    ask_to_confirm = models.BooleanField(default=False)  # Its user is asked whether they will come to each occurrence.

    repeat_minutes = models.IntegerField(null=True, blank=True)  # Set if it repeats until it is acknowledged.
    repeat_limit = models.IntegerField(default=DEFAULT_REPEATS)
    escalate_to = models.ForeignKey(
        User, models.DO_NOTHING, null=True, blank=True, db_constraint=False, db_index=False, related_name="+"
    )
    escalate_to_group = models.CharField(max_length=MAX_KEY_LENGTH, blank=True)

    status = models.CharField(max_length=9, choices=Status, default=Status.ACTIVE.value)
    next_at = models.DateTimeField(null=True)  # The schedule's next firing: an occurrence, or a lead time before one.
    early_at = models.DateTimeField(null=True)  # When a message next goes ahead of someone's night.
    # Null unless one of its people keeps hours. Then, the times of its user's next messages that those move.
    moves = models.JSONField(null=True, editable=False)
    event_at = models.DateTimeField(null=True)  # The occurrence that it last fired for.
    skipped_until = models.DateTimeField(null=True)  # Occurrences up to this one were skipped on request.
    snoozed_until = models.DateTimeField(null=True)
    repeat_at = models.DateTimeField(null=True)
    repeats = models.IntegerField(default=0)
    # Until the first repeat: the occurrence whose message to the user must have gone before the repeats count.
    awaited_id = models.UUIDField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    last_fired_at = models.DateTimeField("last fired", null=True)
    finished_at = models.DateTimeField(null=True)  # When it was completed, cancelled or deleted.

    user_gets_email = False  # Not stored. True on one just created, where that has been seen to hold for its category.

    class Meta(Record.Meta):
        indexes = [
            *Scheduled.Meta.indexes,
            models.Index(fields=["user", "id"], name="reminder_user"),
            models.Index(fields=["status", "id"], name="reminder_status"),
            models.Index(fields=["finished_at"], condition=Q(finished_at__isnull=False), name="reminder_finished"),
            models.Index(fields=["next_at"], condition=SHARED, name="reminder_shared"),
            models.Index(fields=["escalate_to"], condition=Q(escalate_to__isnull=False), name="reminder_escalating"),
            models.Index(fields=["id"], condition=DELETED, name="reminder_deleted"),
            models.Index(fields=["external_id"], condition=DELETED, name="reminder_deleted_external_id"),
            models.Index(fields=["id"], condition=WITH_GROUPS, name="reminder_with_groups"),
            models.Index(fields=["trigger_time"], condition=Q(ask_to_confirm=True), name="reminder_asking"),
            models.Index(fields=["last_fired_at"], condition=ASKS_FOR_DONE, name="reminder_asks_for_done"),
            # For the calendar.
            models.Index(fields=["trigger_time", "id"], condition=ONE_OFF, name="reminder_one_off"),
            models.Index(fields=["next_at"], condition=~ONE_OFF, name="reminder_rule_next"),
            models.Index(fields=["event_at"], condition=~ONE_OFF, name="reminder_rule_fired"),
            models.Index(fields=["trigger_time"], condition=WITH_RECIPIENTS, name="reminder_with_recipients"),
            # For reading a calendar: its own reminders, and those that other calendars have made of its events.
            models.Index(fields=["id_space"], condition=FROM_CALENDAR, name="reminder_calendar"),
            models.Index(EventUid("external_id"), condition=FROM_CALENDAR, name="reminder_calendar_event"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def priority_name(self) -> str:
        return PRIORITY_NAMES[self.priority]

    @property
    def main_channels(self) -> tuple[str, ...]:
        """The named channels that count as reaching someone. The inbox does so only where it is the one channel."""
        return tuple(main_channels(self.channels, self.fallback))

    @property
    def is_done(self) -> bool:
        """Whether its latest occurrence is marked as done, and has not been snoozed since."""
        return bool(self.acknowledged_at and not self.snoozed_until)

    @property
    def reaches_others(self) -> bool:
        return bool(self.recipients or self.recipient_groups) or self.escalates

    @property
    def escalates(self) -> bool:
        """Whether it has a second person, or a group in that place."""
        return bool(self.escalate_to_id or self.escalate_to_group)

    @property
    def group_keys(self) -> tuple[str, ...]:
        return (*self.recipient_groups, self.escalate_to_group) if self.escalate_to_group else self.recipient_groups


class Occurrence(models.Model):
    """One firing of a reminder. Its messages have its id as their `event_id`."""

    class Kind(models.TextChoices):
        SCHEDULED = "scheduled"
        EARLY = "early"
        MANUAL = "manual"
        SNOOZE = "snooze"
        REPEAT = "repeat"
        ESCALATION = "escalation"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    reminder = models.ForeignKey(
        Reminder, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="occurrences"
    )
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.SCHEDULED.value)
    event_at = models.DateTimeField()  # The time that it is about. With a lead time, that is still to come.
    lead_time = models.CharField(max_length=8, blank=True)
    due_at = models.DateTimeField()
    fired_at = models.DateTimeField()
    send_by = models.DateTimeField(null=True)
    missed = models.IntegerField(default=0)  # Earlier firings that were merged into this one.

    class Meta:
        indexes = [models.Index(fields=["reminder", "id"], name="occurrence_reminder")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.due_at:%Y-%m-%d %H:%M} UTC"

    @property
    def late(self) -> bool:
        return self.missed > 0 or self.fired_at - self.due_at > LATE_AFTER

    @property
    def too_late(self) -> bool:
        return self.send_by is not None and self.fired_at > self.send_by
