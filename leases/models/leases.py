from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.db.models import F, Q

from accounts.models import User
from core.db.fields import EncryptedJSONField, EncryptedTextField, new_id
from core.models import Record, Scheduled
from core.values import localtime
from leases.models.constraints import NoDoubleBooking
from leases.models.fields import PeriodField
from leases.models.policies import NoticePolicy
from leases.models.resources import Resource
from leases.payments import money


class Status(models.TextChoices):
    SCHEDULED = "scheduled"
    ACTIVE = "active"
    GRACE = "grace", "In grace"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class Decision(models.TextChoices):
    RENEW = "renew", "Let it renew"
    NOTICE = "notice", "Notice given"


class PaymentTiming(models.TextChoices):
    ADVANCE = "advance", "In advance, on a period's first day"
    ARREARS = "arrears", "In arrears, on its last day"


def booked_until(ends_at: datetime | None, reserved_until: datetime | None, now: datetime) -> datetime | None:
    """A reservation counts only until its lease runs out. `selectors.overlapping` must agree."""
    return max(ends_at, reserved_until) if ends_at and reserved_until and ends_at > now else ends_at


class Lease(Record, Scheduled):
    """A grant of a resource from `starts_at` up to, but not including, `ends_at`.

    `due_at` is the next thing that the sweep has to do for it: start, warn, renew or end it.
    """

    resource = models.ForeignKey(Resource, models.PROTECT, db_index=False, related_name="leases")
    holder = models.ForeignKey(User, models.PROTECT, null=True, blank=True, db_index=False, related_name="leases")
    manager = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, db_index=False, related_name="managed_leases"
    )
    policy = models.ForeignKey(
        NoticePolicy, models.PROTECT, null=True, blank=True, db_index=False, related_name="leases"
    )
    type = models.CharField(max_length=64, blank=True)
    amount_minor = models.BigIntegerField(null=True, editable=False)
    currency = models.CharField(max_length=3, blank=True, help_text="Such as EUR.")
    notes = EncryptedTextField(max_length=10_000, blank=True, help_text="The holder does not see these.")
    metadata = EncryptedJSONField(default=dict, blank=True)

    starts_at = models.DateTimeField("start", null=True, blank=True)  # Null where it is not known.
    ends_at = models.DateTimeField("end", null=True, blank=True)  # Null where it is open.
    # Nobody else can book up to here while it runs on, so its heartbeats cannot fail.
    reserved_until = models.DateTimeField(null=True, blank=True)
    whole_days = models.BooleanField(default=False, editable=False)
    timezone = models.CharField(max_length=64, blank=True, help_text="Such as Europe/Berlin.")

    term = PeriodField()  # The first one, where that gave the end.
    renewal_term = PeriodField()
    auto_renew = models.BooleanField("may renew by itself", default=True)  # False overrules its policy.
    notice_period = PeriodField()
    breaks = models.JSONField("break dates", default=list, blank=True)  # Each has a `date` and a `notice_period`.
    cancel_by = models.DateField(null=True, editable=False)  # The last day of the next deadline, or of the final one.
    deadline_at = models.DateTimeField(null=True, editable=False)  # That day's end, while notice can still be given.
    renewed_from = models.DateTimeField(null=True, editable=False)  # The end that its automatic renewals count from.
    # Runs of renewals under an earlier term or a policy's, each as its first end, its last end and the term.
    former_renewals = models.JSONField(null=True, editable=False)
    decision = models.CharField(max_length=6, choices=Decision, blank=True, editable=False)
    notice_given_on = models.DateField(null=True, editable=False)
    end_without_notice = models.DateTimeField(null=True, editable=False)  # What taking the notice back restores.

    payment_period = PeriodField()  # With one, its payments are written for it.
    payment_timing = models.CharField(max_length=7, choices=PaymentTiming, default=PaymentTiming.ADVANCE.value)
    amount_period = PeriodField()  # What the amount is the rent for. Empty means each payment.
    periods_from = models.DateField(null=True, blank=True)  # A day on which a period begins, in place of the start.
    rent_steps = models.JSONField(default=list, blank=True)  # Each has a `date` and an `amount`, earliest first.
    increase_percent = models.CharField(max_length=8, blank=True)  # Text, because SQLite's decimals are floats.
    first_increase_on = models.DateField(null=True, blank=True)

    # How far the sweep has taken it. Callers get `status_at`, which goes by the clock.
    state = models.CharField(max_length=10, choices=Status, default=Status.SCHEDULED.value, editable=False)
    exclusive = models.BooleanField(default=False, editable=False)  # The resource's, for the constraint to see.
    fencing_token = models.BigIntegerField(null=True, editable=False)
    grace_limit = models.DateTimeField(null=True, editable=False)  # The end of the grace that its policy gives.
    grace_until = models.DateTimeField(null=True, editable=False)  # The same, cut short by the next lease's start.
    ended_at = models.DateTimeField(null=True, editable=False)  # When it expired, or was cancelled or deleted.
    cancel_reason = EncryptedTextField(editable=False)

    term_number = models.IntegerField(default=0, editable=False)  # Raised with each new end, which voids old links.
    armed_at = models.DateTimeField(null=True, editable=False)  # No notice is owed from before this.
    request_id = models.CharField(max_length=64, blank=True, editable=False)  # The one that set the end, for notices.
    last_notice_at = models.DateTimeField(null=True, editable=False)  # About the present end.
    minds_hours = models.BooleanField(default=False, editable=False)  # Someone's hours may move one of its notices.
    auto_renewals = models.IntegerField(default=0, editable=False)
    renewal_refused = models.BooleanField(default=False, editable=False)  # For the present end.

    renewals_made_up = 0  # By the write that returned this object, so that its caller can be told.
    read_ahead: Any = None  # What that write has read, for the warnings about it. See `silence.ReadAhead`.

    class Meta(Record.Meta, Scheduled.Meta):
        # Expiring a lease writes to each index that it stays in, so most are partial.
        indexes = [
            *Scheduled.Meta.indexes,
            models.Index(fields=["resource", "ends_at"], name="lease_resource"),
            models.Index(fields=["holder", "id"], condition=Q(holder__isnull=False), name="lease_holder"),
            # With this, a quota reads none of the holder's past.
            models.Index(fields=["holder"], condition=Q(ended_at=None, holder__isnull=False), name="lease_held"),
            models.Index(fields=["manager", "due_at"], condition=Q(manager__isnull=False), name="lease_manager"),
            models.Index(fields=["ends_at"], condition=Q(ended_at__isnull=True), name="lease_ending"),
            # With this, a queue reads no lease that has ended.
            models.Index(
                fields=["resource", "ends_at"], condition=Q(ended_at=None, exclusive=True), name="lease_booked"
            ),
            models.Index(
                fields=["resource", "grace_until"], condition=Q(grace_until__isnull=False), name="lease_grace"
            ),
            models.Index(fields=["cancel_by"], condition=Q(cancel_by__isnull=False), name="lease_deadline"),
        ]
        constraints = [
            *Record.Meta.constraints,
            models.CheckConstraint(condition=Q(ends_at__gt=F("starts_at")), name="lease_ends_after_it_starts"),
            NoDoubleBooking(name="lease_no_double_booking"),
        ]

    def __str__(self) -> str:
        return f"Lease of {self.resource}" + (f" to {self.holder}" if self.holder_id else "")

    def status_at(self, now: datetime) -> str:
        """The status by the clock, which the sweep may not have stored yet."""
        if self.ended_at:
            return self.state
        if self.ends_at and self.ends_at <= now:
            return Status.GRACE if self.grace_until and now < self.grace_until else Status.EXPIRED
        return Status.SCHEDULED if self.starts_at and now < self.starts_at else Status.ACTIVE

    def awaits_cleanup(self, now: datetime) -> bool:
        """Whether its term has begun, but its resource has not been reported ready since the last holder."""
        is_due = self.exclusive and self.fencing_token is None and self.status_at(now) == Status.ACTIVE
        return is_due and self.resource.used_by is not None

    def shown_status(self, now: datetime) -> str:
        """People and programs take `active` as leave to use the resource. `selectors.has_status` must agree."""
        return Status.SCHEDULED if self.awaits_cleanup(now) else self.status_at(now)

    def runs_on(self, now: datetime) -> bool:
        """Whether its end, if it has one, is still ahead. Grace and cancellation do not count here."""
        return self.ends_at is None or self.ends_at > now

    def booked_until(self, now: datetime) -> datetime | None:
        """Where the time that it keeps from others ends."""
        return booked_until(self.ends_at, None if self.ended_at else self.reserved_until, now)

    def is_over(self, now: datetime) -> bool:
        expires_at = self.expires_at
        return self.ended_at is not None or (expires_at is not None and expires_at <= now)

    @property
    def expires_at(self) -> datetime | None:
        return self.grace_until or self.ends_at

    @property
    def zone(self) -> ZoneInfo:
        return localtime.zone(self.timezone or settings.DEFAULT_TIMEZONE)

    @property
    def first_day(self) -> date | None:
        return self.starts_at.astimezone(self.zone).date() if self.whole_days and self.starts_at else None

    @property
    def last_day(self) -> date | None:
        if not (self.whole_days and self.ends_at):
            return None
        return (self.ends_at - timedelta(seconds=1)).astimezone(self.zone).date()

    @property
    def amount(self) -> Decimal | None:
        return None if self.amount_minor is None else money.from_minor(self.amount_minor, self.currency)


class EventType(models.TextChoices):
    CREATED = "created"
    STARTED = "started"
    UPDATED = "updated"
    EXTENDED = "extended"
    RENEWING = "renewing"
    RENEWED = "renewed"
    RENEWAL_REFUSED = "renewal_refused"
    EXPIRING = "expiring"
    GRACE_STARTED = "grace_started"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    REINSTATED = "reinstated"
    DEADLINE_NEAR = "deadline_near"
    DEADLINE_PASSED = "deadline_passed"
    RENEWAL_ACCEPTED = "renewal_accepted"
    NOTICE_GIVEN = "notice_given"
    DECISION_UNDONE = "decision_undone"


class LeaseEvent(models.Model):
    """One entry of a lease's history, with the end and the token that the lease had afterwards."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    # Written only while the lease is locked, so a constraint would add a look-up for each row and no safety.
    lease = models.ForeignKey(Lease, models.CASCADE, db_constraint=False, related_name="events")
    type = models.CharField(max_length=16, choices=EventType)
    at = models.DateTimeField()
    ends_at = models.DateTimeField(null=True)
    fencing_token = models.BigIntegerField(null=True)
    actor_id = models.UUIDField(null=True)  # Set for a person, so that erasing them finds their name.
    actor_name = models.CharField("by", max_length=200)
    details = EncryptedJSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["actor_id"], condition=Q(actor_id__isnull=False), name="lease_event_actor")]

    def __str__(self) -> str:
        return self.get_type_display()
