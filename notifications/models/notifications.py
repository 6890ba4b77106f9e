from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.formats import date_format

from accounts.channels import Channel
from accounts.models import User
from core.db.fields import EncryptedJSONField, new_id
from core.models import Scheduled
from notifications.states import (
    ALL_CHANNELS,
    CHANNEL_CHOICES,
    MERGING,
    PRIORITY_NAMES,
    PUT_INTO_BUNDLE,
    Priority,
    Reason,
    Status,
)

NEVER = datetime(9000, 1, 1, tzinfo=UTC)  # The due time of a message that waits for something other than the clock.
COPY = "copy"  # The source type of an email's Cc or Bcc. It has no user, and its source is that email.
FIRST_ENTRIES, LAST_ENTRIES = 10, 20  # What the log keeps of a message that has waited through a long outage.


def _any(field: str, *values: str) -> Q:
    return reduce(or_, (Q(**{field: str(value)}) for value in values))  # SQLite matches an index by OR, but not by IN.


IN_INBOX = Q(channel=Channel.IN_APP.value, sent_at__isnull=False)
HAS_EVENT = Q(event_id__gt="")
HELD_FOR_USER = _any("reason", *MERGING, Reason.QUIET_HOURS, Reason.SEND_WINDOW)
NOT_SENT = _any("status", Status.FAILED, Status.SKIPPED, Status.CANCELLED, Status.DIGESTED)
UNCOMMON_CHANNEL = _any("channel", *(each for each in ALL_CHANNELS if each not in (Channel.EMAIL, Channel.IN_APP)))
UNCOMMON_PRIORITY = Q(priority=Priority.HIGH.value) | Q(priority=Priority.LOW.value)


class Notification(Scheduled):
    """One message to one user on one channel: the outbox entry, and the record of what happened.

    `due_at` is set for as long as it is pending or processing. While it is processing, that is when the claim lapses.
    """

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    # Users are never deleted outright, and a constraint would lock the user's row for every message.
    user = models.ForeignKey(
        User, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="notifications"
    )
    channel = models.CharField(max_length=8, choices=CHANNEL_CHOICES)
    category = models.CharField(max_length=64, blank=True)
    priority = models.SmallIntegerField(choices=Priority, default=Priority.MEDIUM.value)
    # "subject", "text", "html", "actions", "entities", "data", "heading", "countdown" and "attachments".
    # For email also "reply_to", "cc", "bcc" and a calendar's "event"; and in a copy, "copy".
    # Until it has been filled in: "template" and "variables".
    content = EncryptedJSONField(default=dict)

    source_type = models.CharField(max_length=16, blank=True)
    source_id = models.UUIDField(null=True)
    event_id = models.CharField(max_length=255, blank=True)
    dedupe_key = models.CharField(max_length=32, null=True)  # noqa: DJ001
    request_id = models.CharField(max_length=64, blank=True)
    personal = models.BooleanField(default=False)  # Its recipient asked for it, with their own token.
    bundle = models.BooleanField(default=False)  # One of many for its recipient, so it waits a moment for the rest.
    has_copies = models.BooleanField(null=True)  # It has a Cc or Bcc, or is one. Else null, which costs nothing.
    digest = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="items"
    )
    # A message and its fallbacks share a chain. A digest that carries a part of any chain has its own id here.
    chain_id = models.UUIDField(null=True)
    step = models.SmallIntegerField(null=True)  # In its chain: 0 goes first.
    after_seconds = models.IntegerField(null=True)  # How long the step before it must stay unread.
    bundle_key = models.CharField(max_length=32, null=True)  # noqa: DJ001  A hash of user, channel and caller's key.

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING.value)
    reason = models.CharField(max_length=16, choices=Reason, blank=True)
    waits_for = models.CharField(max_length=32, null=True)  # noqa: DJ001  The route that it is parked behind.
    withdrawn = models.BooleanField(default=False)  # It must never be tried again.
    counted = models.BooleanField(default=False)  # Against its recipient's hourly limit.
    claims = models.IntegerField(default=0)  # Only the holder of the latest claim may settle it.
    attempts = models.IntegerField(default=0)
    failures = models.IntegerField(default=0)  # Attempts that failed through its own fault.
    trips = models.IntegerField(default=0)  # Attempts that failed through a provider's.
    devices_done = models.TextField(blank=True)  # Ids of the devices that a retry must leave out.
    log = EncryptedJSONField(default=list)
    provider = models.CharField(max_length=100, blank=True)
    provider_message_id = models.CharField(max_length=255, null=True)  # noqa: DJ001

    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    scheduled_at = models.DateTimeField(default=timezone.now)  # When it was meant to go.
    send_by = models.DateTimeField(null=True)
    default_send_by = models.DateTimeField(null=True)  # Set when it is first free to go.
    sent_at = models.DateTimeField(null=True)
    read_at = models.DateTimeField(null=True)
    archived_at = models.DateTimeField(null=True)  # When its reader put it out of their inbox's sight.
    inbox_position = models.BigIntegerField(null=True)  # Rises in the order in which in-app messages are committed.
    dismissed_at = models.DateTimeField(null=True)  # When someone decided to leave it failed.

    class Meta:
        verbose_name = "message"
        # All but one are partial, so a message that simply goes out pays for few of them.
        indexes = [
            models.Index(
                fields=["priority", "channel", "due_at"], condition=Q(due_at__isnull=False), name="notification_due"
            ),
            models.Index(fields=["error_at"], condition=Q(error_at__isnull=False), name="notification_stuck"),
            models.Index(fields=["user", "id"], name="notification_user"),
            models.Index(fields=["user", "sent_at", "id"], condition=IN_INBOX, name="notification_inbox"),
            models.Index(
                fields=["user", "sent_at", "id"],
                condition=IN_INBOX & Q(read_at__isnull=True),
                name="notification_unread",
            ),
            models.Index(
                fields=["inbox_position"], condition=Q(inbox_position__isnull=False), name="notification_live"
            ),
            models.Index(fields=["user"], condition=HELD_FOR_USER, name="notification_held"),
            models.Index(fields=["status", "id"], condition=NOT_SENT, name="notification_not_sent"),
            models.Index(fields=["reason", "id"], condition=NOT_SENT, name="notification_why_not"),
            models.Index(fields=["channel", "id"], condition=UNCOMMON_CHANNEL, name="notification_channel"),
            models.Index(fields=["priority", "id"], condition=UNCOMMON_PRIORITY, name="notification_priority"),
            models.Index(fields=["event_id"], condition=HAS_EVENT, name="notification_event"),
            models.Index(fields=["source_id"], condition=Q(source_id__isnull=False), name="notification_source"),
            models.Index(fields=["digest"], condition=Q(digest__isnull=False), name="notification_digest"),
            models.Index(fields=["id"], condition=Q(has_copies__isnull=False), name="notification_copied"),
            models.Index(fields=["chain_id"], condition=Q(chain_id__isnull=False), name="notification_chain"),
            models.Index(
                fields=["bundle_key"],
                condition=Q(bundle_key__isnull=False, due_at__isnull=False),
                name="notification_bundle",
            ),
            models.Index(
                fields=["waits_for", "trips"], condition=Q(waits_for__isnull=False), name="notification_parked"
            ),
            models.Index(
                fields=["waits_for", "priority", "scheduled_at"],
                condition=Q(reason=Reason.THROTTLED.value),
                name="notification_throttled",
            ),
            models.Index(
                fields=["provider_message_id"],
                condition=Q(provider_message_id__isnull=False),
                name="notification_provider_id",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["dedupe_key"], condition=Q(dedupe_key__isnull=False), name="one_message_per_event"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_channel_display()} of {date_format(timezone.localtime(self.created_at), 'DATETIME_FORMAT')}"

    @property
    def is_digest(self) -> bool:
        return self.source_type == "digest"

    @property
    def is_copy(self) -> bool:
        return self.source_type == COPY

    @property
    def goes_alone(self) -> bool:
        """Whether it has files, copies or an update for a calendar, which a digest would lose."""
        return not self.content.keys().isdisjoint(("attachments", "cc", "bcc", "event_update"))

    @property
    def status_in_words(self) -> str:
        return PUT_INTO_BUNDLE if self.status == Status.DIGESTED and self.bundle_key else self.get_status_display()

    @property
    def priority_name(self) -> str:
        return PRIORITY_NAMES[self.priority]

    @property
    def deadline(self) -> datetime | None:
        return self.send_by or self.default_send_by

    @property
    def next_attempt_at(self) -> datetime | None:
        return self.due_at if self.status == Status.PENDING and not self.waits_for else None

    def move(self, status: str, reason: str, now: datetime, due_at: datetime | None = None, **details: Any) -> None:
        """Enter a state, and note it in the log. Nothing is saved."""
        self.status, self.reason, self.due_at, self.updated_at, self.waits_for = status, reason, due_at, now, None
        self.note(now, status, reason=reason, **details)

    def mark_sent(self, now: datetime) -> None:
        """`sent_at` and `provider` say all that a log entry would."""
        self.status, self.reason, self.due_at, self.updated_at, self.waits_for = Status.SENT, "", None, now, None
        self.sent_at = self.sent_at or now

    def note(self, now: datetime, what: str, **details: Any) -> None:
        entries = [*self.log, {"at": now, "what": what, **{key: value for key, value in details.items() if value}}]
        del entries[FIRST_ENTRIES:-LAST_ENTRIES]
        self.log = entries


# What `move` changes.
MOVE_FIELDS = ["status", "reason", "due_at", "updated_at", "waits_for", "log"]
