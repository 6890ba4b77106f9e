"""The notices of leases and overdue payments that a person has ahead of them."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from accounts.selectors.groups import keys_of
from core.actors import Actor
from core.values import durations
from leases.models import Lease, NoticePolicy, Payment, Status
from leases.payments.timing import notice_times
from leases.scheduling import hours, planning
from leases.scheduling.audience import audience
from leases.selectors import Policies, following, policies_naming
from notifications.explain.upcoming import MAX_ENTRIES, AgendaEntry
from notifications.outbox.timing import all_moved, in_words, is_moved

MAX_LEASES = 200


def notices_ahead(person: User, until: datetime, actor: Actor) -> Iterator[AgendaEntry]:
    concerned = _own(person) | _named_by_policy(person)
    soonest = Lease.objects.filter(concerned, due_at__lte=until).select_related("resource").order_by("due_at")
    leases = list(soonest[:MAX_LEASES])
    policies, keys = Policies.for_leases(leases), set(keys_of(person.id))
    planner = hours.Planner(leases, policies, timezone.now(), only=person.id)
    for lease in leases:
        url = reverse("admin:leases_lease_change", args=[lease.id])
        if not _is_told(person, keys, lease, policies):
            yield AgendaEntry(None, f"The policy of the lease of {lease.resource} does not tell them.", url)
            continue
        policy = policies.of(lease)
        moves = [each for each in planner.moves(lease) if is_moved(each)]
        for at, what in _notices(lease, policy):
            text, own = (
                f"A notice that the lease of {lease.resource} {what}",
                [each for each in moves if each.landing.slot.at == at],
            )
            for move in own:
                if move.landing.at <= until and not move.landing.combined:
                    yield AgendaEntry(move.landing.at, f"{text}, {in_words(move)}.", url)
            if at <= until and not all_moved(policy.channels, (each.way.channel for each in own)):
                yield AgendaEntry(at, f"{text}.", url)


def overdue_notices_ahead(person: User, until: datetime, actor: Actor) -> Iterator[AgendaEntry]:
    soonest = Payment.objects.filter(due_at__lte=until).select_related("lease__resource").order_by("due_at")
    if named := _named_by_policy(person):
        # A policy may cover every lease, so start from the payments that are due.
        soonest = soonest.filter(Exists(Lease.objects.filter(_own(person) | named, id=OuterRef("lease"))))
    else:
        soonest = soonest.filter(lease__in=Lease.objects.filter(_own(person)))
    payments = list(soonest[: MAX_ENTRIES + 1])
    policies = Policies.for_leases(payment.lease for payment in payments)
    keys = set(keys_of(person.id)) if payments else set()
    for payment in payments:
        if _is_told(person, keys, payment.lease, policies):
            policy, url = policies.of(payment.lease), reverse("admin:leases_payment_change", args=[payment.id])
            *reminders, overdue_at = notice_times(payment, policy)
            next_at, days = payment.due_at or overdue_at, policy.overdue_repeat_days
            text = f"Unless it is paid, a reminder of {payment} for {payment.lease.resource}."
            yield from (AgendaEntry(at, text, url) for at in reminders if next_at <= at <= until)
            again = f", and again every {durations.in_units(days, 'day')}" if days else ""
            text = f"Unless it is paid, a notice that {payment} for {payment.lease.resource} is overdue{again}."
            if (at := next_at if next_at >= payment.overdue_at else overdue_at) <= until:
                yield AgendaEntry(at, text, url)


def _is_told(person: User, group_keys: set[str], lease: Lease, policies: Policies) -> bool:
    return person.id in audience(lease, policies) or not group_keys.isdisjoint(policies.of(lease).also_notify_groups)


def _own(person: User) -> Q:
    return Q(holder=person) | Q(manager=person)


def _named_by_policy(person: User) -> Q:
    leases = Q()
    for policy in {
        *NoticePolicy.objects.filter(also_notify=person, deleted_at=None),
        *policies_naming(keys_of(person.id)),
    }:
        leases |= following(policy)
    return leases


def _notices(lease: Lease, policy: NoticePolicy) -> Iterator[tuple[datetime, str]]:
    if lease.deadline_at:
        yield from ((at, "must be cancelled soon") for at in planning.owed_notices(lease, policy))
        return
    if not lease.ends_at or (ahead := planning.milestone(lease, policy)) is None:
        return
    if ahead.is_renewal:
        yield from ((at, "renews soon") for at in planning.owed_notices(lease, policy))
        yield ahead.at, "has renewed"
        return
    if lease.state != Status.GRACE:
        yield from ((at, "ends soon") for at in planning.owed_notices(lease, policy))
    if policy.notify_at_expiry:
        if lease.state != Status.GRACE and lease.grace_until and lease.grace_until > lease.ends_at:
            yield lease.ends_at, "has ended, but can still be extended"
        yield lease.grace_until or lease.ends_at, "has expired"
