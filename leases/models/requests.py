from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from core.db.fields import EncryptedJSONField, new_id
from core.models import Scheduled

BLOCK = 128  # Request numbers. A position is the totals of the blocks ahead, and a count within its own.


class RequestStatus(models.TextChoices):
    WAITING = "waiting"
    GRANTED = "granted"
    WITHDRAWN = "withdrawn"
    LAPSED = "lapsed"


class Pool(Scheduled):
    """The queue for the exclusive resources of one type, from its first request on.

    It and its requests change only under `lock_pools`. `due_at` is when the sweep next serves it.
    """

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    type = models.CharField(max_length=64, unique=True)
    last_number = models.BigIntegerField(default=0)
    # Totals of the waiting requests, so that joining a long queue counts nothing.
    waiting = models.IntegerField(default=0)
    waiting_dated = models.IntegerField(default=0)  # Those that ask for a later period.
    waiting_seconds = models.BigIntegerField(default=0)
    waiting_by_block = models.JSONField(default=dict)  # By a block's first number.
    # No request that waits for "as soon as possible" is shorter or longer. They only widen until the queue is empty.
    shortest_seconds = models.BigIntegerField(null=True)
    longest_seconds = models.BigIntegerField(null=True)
    # The different ways in which waiting requests narrow the pool, by their `criteria_key`.
    criteria = EncryptedJSONField(default=dict)
    held_by_quota = models.BooleanField(default=False)  # The end of a lease in another pool may let a request go.

    class Meta(Scheduled.Meta):
        pass

    def __str__(self) -> str:
        return self.type

    def count_in(self, request: "LeaseRequest") -> None:
        self._count(request, 1)
        if not request.starts_at:
            seconds = request.duration_seconds
            self.shortest_seconds = min(seconds, self.shortest_seconds or seconds)
            self.longest_seconds = max(seconds, self.longest_seconds or seconds)

    def count_out(self, request: "LeaseRequest") -> None:
        self._count(request, -1)
        if not self.waiting:
            self.shortest_seconds = self.longest_seconds = None

    def _count(self, request: "LeaseRequest", step: int) -> None:
        self.waiting += step
        self.waiting_dated += step if request.starts_at else 0
        self.waiting_seconds += step * request.duration_seconds
        if total := self.waiting_by_block.pop(str(request.block), 0) + step:
            self.waiting_by_block[str(request.block)] = total


class LeaseRequest(models.Model):
    """A place in a pool's queue, for a lease of any one resource that suits."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    pool = models.ForeignKey(Pool, models.PROTECT, db_index=False, related_name="requests")
    number = models.BigIntegerField()  # The order of arrival in its pool.
    holder = models.ForeignKey(User, models.CASCADE, db_index=False, related_name="lease_requests")
    manager = models.ForeignKey(User, models.SET_NULL, null=True, db_index=False, related_name="+")
    duration_seconds = models.BigIntegerField()
    heartbeat_seconds = models.BigIntegerField(null=True)  # The lease's first term. The rest is only reserved.
    starts_at = models.DateTimeField(null=True)  # Both are null for "as soon as possible".
    ends_at = models.DateTimeField(null=True)
    location = models.CharField(max_length=200, blank=True)
    metadata = EncryptedJSONField(default=dict)  # What the resource's metadata must contain.
    self_service = models.BooleanField(default=False)  # It suits only resources that holders may book themselves.
    criteria_key = models.BigIntegerField()  # Shared by requests that agree in those three.
    lapses_at = models.DateTimeField(null=True)
    # How far the sweep has taken it. Callers get `status_at`, which goes by the clock.
    state = models.CharField(max_length=9, choices=RequestStatus, default=RequestStatus.WAITING.value)
    lease_id = models.UUIDField(null=True)  # No foreign key, as the lease can be archived first.
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)  # When it stopped waiting.

    class Meta:
        indexes = [
            models.Index(fields=["pool", "number"], condition=Q(closed_at=None), name="request_queue"),
            models.Index(
                fields=["pool", "number"],
                condition=Q(closed_at=None, starts_at__isnull=False),
                name="request_dated_queue",
            ),
            models.Index(
                fields=["pool", "lapses_at"],
                condition=Q(closed_at=None, lapses_at__isnull=False),
                name="request_lapsing",
            ),
            models.Index(fields=["holder", "id"], name="request_holder"),
            models.Index(fields=["holder"], condition=Q(closed_at=None), name="request_holder_waiting"),
            models.Index(fields=["lease_id"], condition=Q(lease_id__isnull=False), name="request_lease"),
            models.Index(fields=["closed_at"], condition=Q(closed_at__isnull=False), name="request_closed"),
        ]

    def __str__(self) -> str:
        return f"Request for {self.pool}"

    def status_at(self, now: datetime) -> str:
        if self.closed_at is None and self.lapses_at and self.lapses_at <= now:
            return RequestStatus.LAPSED
        return self.state

    @property
    def block(self) -> int:
        return self.number - self.number % BLOCK

    @property
    def duration(self) -> timedelta:
        return timedelta(seconds=self.duration_seconds)
