"""Bringing existing leases in line with a policy that is new or has changed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.hours.replanning import SETTLING
from accounts.selectors.groups import keys_by_user
from core.actors import Actor
from core.db import bulk, keyset
from core.db.transactions import indexed_transaction
from core.jobs import batches, wake_for
from core.observe import audit
from leases.models import EventType, Lease, NoticePolicy, Status
from leases.payments.timing import reschedule
from leases.scheduling import hours, planning
from leases.scheduling.duty_names import EXPIRE, REPLAN
from leases.scheduling.journal import TERM_FIELDS, Journal
from leases.selectors import Policies, following
from leases.services.locks import lock_leases

SWEEP = Actor.sweep(REPLAN)


class Replanned(NamedTuple):
    checked: int
    changed: int
    caught_up: int


def waiting() -> QuerySet[NoticePolicy]:
    return NoticePolicy.objects.order_by("due_at")


def replan_due_policies() -> int:
    def handle(policies: list[NoticePolicy], now: datetime) -> None:
        (policy,) = policies
        policy.replanned_to = replan_next_leases(policy)
        policy.due_at = now if policy.replanned_to else None
        policy.save(update_fields=["replanned_to", "due_at"])

    return batches.process_due(waiting(), handle, size=1)


def replan_next_leases(policy: NoticePolicy) -> UUID | None:
    """Replan one batch of the policy's leases, and return the last one's id if there may be more."""
    remaining = keyset.batches(_keys(following(policy)), batches.BATCH_SIZE, after=policy.replanned_to)
    ids: list[UUID] = [row.pk for row in next(remaining, [])]
    _replan(ids, SWEEP)
    return ids[-1] if len(ids) == batches.BATCH_SIZE else None


def backfill(
    which: Q, *, actor: Actor, assign: NoticePolicy | None = None, catch_up: bool = False, dry_run: bool = False
) -> Iterator[Replanned]:
    """Replan these leases, a batch to a transaction. Running it again repeats no notice."""
    actor.require(Scope.LEASE_ADMIN)

    def handle(rows: list[Any]) -> Replanned:
        done = _replan([row.pk for row in rows], actor, assign=assign, catch_up=catch_up)
        if done.changed or done.caught_up:
            audit.record(actor, "replanned", Lease, changed=done.changed, caught_up=done.caught_up)
        return done

    # A backfill often follows an import, before the planner's statistics have caught up.
    atomic = indexed_transaction
    yield from keyset.process(_keys(which), batches.BATCH_SIZE, handle, roll_back=dry_run, atomic=atomic)


def _keys(which: Q) -> QuerySet[Lease, Any]:
    return Lease.objects.filter(which, ended_at=None).values_list("pk", named=True)


def _replan(
    ids: Sequence[UUID], actor: Actor, *, assign: NoticePolicy | None = None, catch_up: bool = False
) -> Replanned:
    if not ids:
        return Replanned(0, 0, 0)
    leases = [lease for lease in lock_leases(ids)[0].values() if not lease.ended_at]
    assigned = {lease.id for lease in leases if assign and lease.assign({"policy_id": assign.id})}
    journal = Journal(actor, Policies.for_leases(leases))
    changed, caught_up = [], 0
    for lease in leases:
        policy, grace_limit = journal.policies.of(lease), lease.grace_limit
        journal.adopt_policy(lease, rearm=lease.id in assigned)
        if lease.id in assigned:
            journal.note(lease, EventType.UPDATED, fields=["policy_id"])
        if missed := catch_up and planning.missed_notice(lease, policy, journal.now):
            journal.warn(lease, catch_up=True)
            caught_up += 1
        replanned = lease.grace_limit != grace_limit or planning.next_step(lease, policy) != lease.due_at
        if missed or replanned or lease.id in assigned:
            changed.append(lease)
    journal.update(changed, [*TERM_FIELDS, "policy_id"], revise=bool(assigned))
    _fit_to_hours(list(set(leases).difference(changed)), journal.policies)
    reschedule(leases, journal.policies, journal.now)
    return Replanned(len(leases), len(changed), caught_up)


def adopt_calendar(calendar: str, **kwargs: object) -> None:
    """Have the policies that keep to working days, and then their leases, go by a changed calendar."""
    keeping = NoticePolicy.objects.filter(deleted_at=None).exclude(working_days="")
    for policy in keeping.order_by("id").select_for_update(no_key=True):
        now = timezone.now()
        policy.working_calendar, policy.timing_changed_at = calendar, now
        policy.due_at, policy.replanned_to = now + SETTLING, None
        policy.save()
        replan_next_leases(policy)


def replan_hours_batch(after: UUID | None) -> UUID | None:
    batch = next(keyset.batches(_warning(Q()), batches.BATCH_SIZE, after=after), [])
    _replan_hours(batch)
    return batch[-1].id if len(batch) == batches.BATCH_SIZE else None


def replan_for_users(user_ids: Collection[UUID], **kwargs: object) -> None:
    keys = set().union(*keys_by_user(user_ids).values())
    naming = NoticePolicy.objects.filter(Q(also_notify__in=user_ids) | Q(escalate_to__in=user_ids))
    named = set(naming.values_list("id", flat=True))
    for batch in keyset.batches(_warning(Q(holder__any=user_ids) | Q(manager__any=user_ids)), batches.BATCH_SIZE):
        _replan_hours(batch)
    if named or keys:
        _replan_policies(lambda policy: policy.id in named or not keys.isdisjoint(_groups_of(policy)))


def replan_for_group(key: str, **kwargs: object) -> None:
    _replan_policies(lambda policy: key in _groups_of(policy))


def _groups_of(policy: NoticePolicy) -> list[str]:
    return [*policy.also_notify_groups, policy.escalate_to_group]


def _replan_policies(concerned: Callable[[NoticePolicy], bool]) -> None:
    """A policy can have any number of leases, so they are left to its duty."""
    ids = [policy.id for policy in NoticePolicy.objects.filter(deleted_at=None) if concerned(policy)]
    NoticePolicy.objects.filter(id__any=ids).update(due_at=timezone.now() + SETTLING, replanned_to=None)


def _warning(which: Q) -> QuerySet[Lease]:
    return Lease.objects.filter(which, state=Status.ACTIVE, due_at__isnull=False).select_related("resource")


def _replan_hours(unlocked: list[Lease]) -> None:
    """Only the few leases whose last notices are next get locked."""
    if unlocked and (near := hours.near(unlocked, Policies.for_leases(unlocked))):
        leases = list(lock_leases([lease.id for lease in near])[0].values())
        _fit_to_hours(leases, Policies.for_leases(leases))


def _fit_to_hours(leases: list[Lease], policies: Policies) -> None:
    near, changed = hours.near(leases, policies), []
    planner = hours.Planner(near, policies, timezone.now())
    for lease in near:
        before = (lease.due_at, lease.minds_hours)
        lease.due_at = planning.next_step(lease, policies.of(lease))
        planner.plan(lease)
        if before != (lease.due_at, lease.minds_hours):
            changed.append(lease)
    bulk.update(changed, ["due_at", "minds_hours"])
    wake_for(EXPIRE, (lease.due_at for lease in changed))
