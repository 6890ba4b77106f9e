"""Reads that are more than a filter."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.selectors.groups import member_ids
from core import records
from core.actors import Actor
from core.db import sql
from core.errors import Invalid
from leases.models import Lease, NoticePolicy, Payment, Resource, Status
from leases.payments import money
from notifications.webhooks.events import ANY_ENDPOINT

MAX_INLINE_MEMBERS = 50  # A policy's groups with more are left to the fan-out, as each is told of every lease.
OPEN_DEBT = Q(status__in=Payment.OWED, deleted_at=None)
OUTSTANDING = F("amount_minor") - F("part_paid_minor")  # Of a payment that is owed.
PAIRS = NoticePolicy.also_notify.through
NAMES_USERS = f"(EXISTS (SELECT 1 FROM {PAIRS._meta.db_table} WHERE noticepolicy_id = t.id))"  # noqa: S608


class Policies:
    """The default policy and the named ones, read with one query. Make one for each batch."""

    def __init__(self, ids: Iterable[UUID | None]) -> None:
        named = set(filter(None, ids))
        where = "is_default OR (id = ANY(%s) AND deleted_at IS NULL)" if named else "is_default"
        params = [named] if named else []
        found: list[Any] = sql.select(NoticePolicy, where, *params, names_users=NAMES_USERS, is_heard=ANY_ENDPOINT)
        self._naming_users = {policy.id for policy in found if policy.names_users}
        self.have_listeners = bool(found[0].is_heard)  # Whether any webhook is set up. It is read along, at no cost.
        self._by_id: dict[UUID | None, NoticePolicy] = {policy.id: policy for policy in found}
        self.default = next(policy for policy in self._by_id.values() if policy.is_default)

    @classmethod
    def for_leases(cls, leases: Iterable[Lease]) -> "Policies":
        return cls(key for lease in leases for key in (lease.policy_id, lease.resource.policy_id))

    def of(self, lease: Lease) -> NoticePolicy:
        if len(self._by_id) == 1:
            return self.default
        return self._by_id.get(lease.policy_id) or self.of_resource(lease.resource)

    def of_resource(self, resource: Resource) -> NoticePolicy:
        return self._by_id.get(resource.policy_id) or self.default

    def require(self, policy_id: UUID | None) -> None:
        if policy_id and policy_id not in self._by_id:
            raise Invalid("No such notice policy.", field="policy_id")

    @cached_property
    def named_users(self) -> dict[UUID, list[UUID]]:
        """Those whom each policy names, with the members of its groups where they are few."""
        named = defaultdict(list)
        if ids := self._naming_users:
            pairs = sql.select_values(PAIRS, ("noticepolicy", "user"), "noticepolicy_id = ANY(%s)", ids)
            for policy_id, user_id in pairs:
                named[policy_id].append(user_id)
        for policy_id, members in self._members.items():
            if len(members) <= MAX_INLINE_MEMBERS:
                named[policy_id] += members
        return named

    def large_groups(self, policy: NoticePolicy) -> list[str]:
        """The keys of the policy's groups, if their members are too many for `named_users`."""
        return policy.also_notify_groups if len(self._members.get(policy.id, ())) > MAX_INLINE_MEMBERS else []

    @cached_property
    def _members(self) -> dict[UUID, list[UUID]]:
        naming = (policy for policy in self._by_id.values() if policy.also_notify_groups)
        return {policy.id: member_ids(policy.also_notify_groups, limit=MAX_INLINE_MEMBERS + 1) for policy in naming}

    def second_people(self, policy: NoticePolicy) -> list[UUID]:
        """Those who also get the last notice of a deadline. A large group is left to `large_second_group`."""
        members = [] if self.large_second_group(policy) else self._second_members.get(policy.id, [])
        return [*filter(None, [policy.escalate_to_id]), *members]

    def large_second_group(self, policy: NoticePolicy) -> list[str]:
        return [policy.escalate_to_group] if len(self._second_members.get(policy.id, ())) > MAX_INLINE_MEMBERS else []

    @cached_property
    def _second_members(self) -> dict[UUID, list[UUID]]:
        naming = (policy for policy in self._by_id.values() if policy.escalate_to_group)
        return {policy.id: member_ids([policy.escalate_to_group], limit=MAX_INLINE_MEMBERS + 1) for policy in naming}

    @property
    def have_quota(self) -> bool:
        return any(policy.max_leases_per_holder for policy in self._by_id.values())

    @property
    def name_groups(self) -> bool:
        return any(policy.also_notify_groups or policy.escalate_to_group for policy in self._by_id.values())


def policies_naming(keys: Iterable[str]) -> QuerySet[NoticePolicy]:
    """The policies that tell any of these groups."""
    policies, wanted = NoticePolicy.objects.filter(deleted_at=None), set(keys)
    named = policies.values_list("id", "also_notify_groups", "escalate_to_group") if wanted else ()
    return policies.filter(id__in=[key for key, groups, second in named if wanted.intersection([*groups, second])])


def find_policy(name: str) -> NoticePolicy | None:
    """The policy that has this id, or that has or had this name in any letter case."""
    policies, key = NoticePolicy.objects.filter(deleted_at=None), name.strip().casefold()
    with suppress(ValueError, NoticePolicy.DoesNotExist):
        return policies.get(id=UUID(key))
    # Compared here, because SQLite knows the case of ASCII letters only.
    named = [policy for policy in policies if policy.name.casefold() == key]
    named = named or [policy for policy in policies if key in map(str.casefold, policy.former_names)]
    return named[0] if named else None


def policy_named(name: str) -> NoticePolicy:
    """As `find_policy`, but a name that finds none is refused."""
    if policy := find_policy(name):
        return policy
    names = NoticePolicy.objects.filter(deleted_at=None).order_by("name").values_list("name", flat=True)
    raise Invalid(f"No policy is named {name}. There are: {', '.join(names[:20])}.", field="policy")


def has_status(status: str, now: datetime) -> Q:
    """Leases with this status at `now`. It must agree with `Lease.shown_status`."""
    open_ = Q(ended_at=None)
    in_grace = Q(grace_until__isnull=False, grace_until__gt=now)
    begun, runs_on = Q(starts_at=None) | Q(starts_at__lte=now), Q(ends_at=None) | Q(ends_at__gt=now)
    is_used = Exists(Resource.objects.filter(id=OuterRef("resource"), used_by__isnull=False))
    held = Q(is_used, exclusive=True, fencing_token=None)  # For a clean-up.
    conditions: dict[str, Q] = {
        Status.SCHEDULED: open_ & (Q(starts_at__gt=now) | (runs_on & held)),
        Status.ACTIVE: open_ & begun & runs_on & ~held,
        Status.GRACE: open_ & Q(ends_at__lte=now) & in_grace,
        Status.EXPIRED: Q(state=Status.EXPIRED) | (open_ & Q(ends_at__lte=now) & ~in_grace),
        Status.CANCELLED: Q(state=Status.CANCELLED),
    }
    return conditions[status]


def ending_between(start: datetime, end: datetime) -> Q:
    return Q(ended_at=None, ends_at__gt=start, ends_at__lte=end)


def deadline_between(first_day: date, last_day: date) -> Q:
    """Leases that can still be cancelled, and must be by one of these days. They may have been decided on."""
    return Q(ended_at=None, deadline_at__isnull=False, cancel_by__gte=first_day, cancel_by__lte=last_day)


def overlapping(start: datetime | None, end: datetime | None) -> Q:
    """Leases that take up or reserve any of this period. None stands for no bound."""
    condition = Q(deleted_at=None) & ~Q(state=Status.CANCELLED)
    if start and start > (now := timezone.now()):
        condition &= Q(ends_at=None) | (Q(ends_at__gt=now) & (Q(ends_at__gt=start) | Q(reserved_until__gt=start)))
    elif start:
        condition &= Q(ends_at=None) | Q(ends_at__gt=start)
    if end:
        condition &= Q(starts_at=None) | Q(starts_at__lt=end)
    return condition


def free_between(start: datetime, end: datetime | None) -> Q:
    """Resources on which a lease for this period would be accepted."""
    taken = Exists(Lease.objects.filter(overlapping(start, end), resource=OuterRef("pk")))
    is_clean = Q(cleanup_since=None) if start <= timezone.now() else Q()
    return Q(in_service=True) & is_clean & (Q(exclusive=False) | ~Q(taken))


def following(policy: NoticePolicy) -> Q:
    """Leases that go by this policy: as their own, as their resource's, or by default."""
    inherited = (
        Q(resource__policy=policy) | Q(resource__policy=None) if policy.is_default else Q(resource__policy=policy)
    )
    return Q(policy=policy) | (Q(policy=None) & inherited)


def visible_leases(actor: Actor, scope: str) -> QuerySet[Lease]:
    leases = Lease.objects.filter(deleted_at=None)
    if actor.can(scope):
        return leases
    return leases.filter(Q(holder=actor.user_id) | Q(manager=actor.user_id)) if actor.user_id else leases.none()


def find_lease(lease_id: UUID, actor: Actor, scope: str) -> Lease:
    if actor.can(scope):
        return records.fetch_live(Lease, lease_id)
    return records.fetch(visible_leases(actor, scope), id=lease_id)


def newest_leases(actor: Actor, count: int) -> list[Lease]:
    """The start of `visible_leases` by falling id."""
    if actor.can(Scope.LEASE_READ):
        return sql.select(Lease, "deleted_at IS NULL ORDER BY id DESC LIMIT %s", count)
    return list(visible_leases(actor, Scope.LEASE_READ).order_by("-id")[:count])


def visible_resources(actor: Actor, scope: str) -> QuerySet[Resource]:
    """Without the scope: those that the person has a lease on, or may book."""
    resources = Resource.objects.filter(deleted_at=None)
    if actor.can(scope):
        return resources
    if actor.user_id is None:
        return resources.none()
    open_to_all = NoticePolicy.objects.filter(holder_can_book=True)
    return resources.filter(
        Q(id__in=visible_leases(actor, Scope.LEASE_READ).values("resource"))
        | Q(policy__in=open_to_all)
        | (Q(policy=None) & Exists(open_to_all.filter(is_default=True)))
    )


def visible_payments(actor: Actor, scope: str) -> QuerySet[Payment]:
    """Those of deleted leases too, since debts outlive the lease."""
    payments = Payment.objects.filter(deleted_at=None)
    if actor.can(scope):
        return payments
    return (
        payments.filter(Q(lease__holder=actor.user_id) | Q(lease__manager=actor.user_id))
        if actor.user_id
        else payments.none()
    )


def overdue(now: datetime) -> Q:
    return Q(status__in=Payment.OWED, overdue_at__lte=now)


def balances(lease_id: UUID, now: datetime) -> list[dict[str, Any]]:
    return totals(Payment.objects.filter(lease=lease_id, deleted_at=None), now)


def totals(payments: QuerySet[Payment], now: datetime) -> list[dict[str, Any]]:
    """What is owed, overdue, paid and refunded, for each currency among these payments."""
    return by_currency(payments, total_sums(now))


def total_sums(now: datetime) -> dict[str, Any]:
    owed = Q(status__in=Payment.OWED)
    return {
        "owed": Sum(OUTSTANDING, filter=owed, default=0),
        "overdue": Sum(OUTSTANDING, filter=overdue(now), default=0),
        "paid": Sum("amount_minor", filter=Q(status=Payment.Status.PAID), default=0)
        + Sum("part_paid_minor", filter=owed, default=0),
        "refunded": Sum("amount_minor", filter=Q(status=Payment.Status.REFUNDED), default=0),
    }


def by_currency(payments: QuerySet[Payment], sums: dict[str, Any], **others: Any) -> list[dict[str, Any]]:
    """A row for each currency, with these `sums` as amounts. `others` are aggregates that are not money."""
    rows = payments.prefetch_related(None).values("currency").annotate(**sums, **others)
    return [
        {**row, **{name: money.from_minor(row[name], row["currency"]) for name in sums}}
        for row in rows.order_by("currency")
    ]
