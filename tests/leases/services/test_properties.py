"""Random histories of one exclusive resource."""

from contextlib import suppress
from itertools import combinations

from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from core.errors import Problem
from leases.models import Lease, LeaseEvent, Status
from leases.selectors import has_status
from leases.services import lifecycle
from leases.services.updating import update_lease
from notifications.models import Notification
from tests.factories import SETUP, LeaseFactory, ResourceFactory

MINUTES = st.sampled_from([5, 10, 20, 40])
STARTS = st.sampled_from([-10, 0, 0, 10, 30, 60])
WHICH = st.integers(0, 3)


def test_no_history_has_two_holders_a_falling_token_or_a_notice_about_a_stale_end(clock, sweep, policy_with, owner):
    policies = [
        policy_with(notice_seconds=[900, 240], **rules)
        for rules in (
            {},
            {"grace_seconds": 900},
            {"auto_renew_seconds": 1200, "auto_renew_limit": 2, "grace_seconds": 300},
        )
    ]
    seen = set()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.savepoint = transaction.savepoint()
            self.resource, self.ids = ResourceFactory(), []

        def teardown(self):
            seen.update(LeaseEvent.objects.values_list("type", flat=True))
            transaction.savepoint_rollback(self.savepoint)

        def attempt(self, service, which, *args, **values):
            with suppress(Problem), transaction.atomic():
                service(self.ids[-1 - which % len(self.ids)], *args, actor=SETUP, **values)

        @initialize(policy=st.sampled_from(policies))
        def begin(self, policy):
            self.create(0, 20, policy)

        @rule(start=STARTS, minutes=MINUTES, policy=st.sampled_from(policies))
        def create(self, start, minutes, policy):
            term = {"starts_at": clock.ahead(minutes=start), "duration_seconds": minutes * 60}
            with suppress(Problem), transaction.atomic():
                self.ids.append(LeaseFactory(resource=self.resource, holder=owner, policy=policy, **term).id)

        @rule(
            service=st.sampled_from([lifecycle.extend_lease, lifecycle.renew_lease]),
            which=WHICH,
            minutes=MINUTES,
        )
        def lengthen(self, service, which, minutes):
            self.attempt(service, which, seconds=minutes * 60)

        @rule(which=WHICH, field=st.sampled_from(["starts_at", "ends_at"]), minutes=STARTS)
        def move(self, which, field, minutes):
            self.attempt(update_lease, which, {field: clock.ahead(minutes=minutes)})

        @rule(which=WHICH, minutes=MINUTES)
        def reinstate(self, which, minutes):
            over = [lease.id for lease in Lease.objects.order_by("id") if lease.is_over(clock.now)]
            with suppress(Problem):
                lifecycle.reinstate_lease(
                    (over or self.ids)[which % len(over or self.ids)], seconds=minutes * 60, actor=SETUP
                )

        @rule(which=WHICH)
        def cancel(self, which):
            self.attempt(lifecycle.cancel_lease, which)

        @rule(minutes=st.sampled_from([1, 5, 9, 16, 19, 30]), sweeping=st.booleans())
        def wait(self, minutes, sweeping):
            clock.advance(minutes=minutes)
            if sweeping:
                sweep("leases.expire")
                assert all(lease.state == lease.status_at(clock.now) for lease in Lease.objects.all())

        @rule(times=st.integers(1, 4))
        def wait_for_the_next_steps(self, times):
            for _ in range(times):
                due = Lease.objects.exclude(due_at=None).values_list("due_at", flat=True)
                clock.set(max(clock.now, min(due, default=clock.now)))
                sweep("leases.expire")

        @invariant()
        def holds(self):
            leases = Lease.objects.in_bulk()
            booked = [lease for lease in leases.values() if lease.state != Status.CANCELLED]
            assert all(a.ends_at <= b.starts_at or b.ends_at <= a.starts_at for a, b in combinations(booked, 2))

            running = [lease for lease in booked if not lease.ended_at]
            for lease in running:
                if lease.grace_until and lease.grace_until > clock.now:
                    later = [each.starts_at for each in running if each.starts_at >= lease.ends_at]
                    assert lease.grace_until == min([lease.grace_limit, *later])

            live = has_status(Status.ACTIVE, clock.now) | has_status(Status.GRACE, clock.now)
            holders = [lease for lease in booked if lease.status_at(clock.now) in (Status.ACTIVE, Status.GRACE)]
            assert len(holders) <= 1
            assert list(Lease.objects.filter(live)) == holders

            grants = list(
                LeaseEvent.objects.filter(type="started").order_by("id").values_list("fencing_token", flat=True)
            )
            assert grants == list(range(1, len(grants) + 1))
            for holder in holders:
                assert holder.fencing_token == len(grants) or (holder.fencing_token is None and holder.due_at)

            for notice in Notification.objects.filter(status="pending"):
                lease = leases[notice.source_id]
                assert lease.state != Status.CANCELLED
                assert f"{lease.ends_at:%Y at %H:%M}" in notice.content["text"]

    run_state_machine_as_test(Machine, settings=settings(max_examples=30, stateful_step_count=25))
    assert {"expiring", "expired", "extended", "renewed", "reinstated", "cancelled", "grace_started"} <= seen
