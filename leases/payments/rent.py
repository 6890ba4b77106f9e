"""Writing a lease's rent into its ledger, and keeping the payments that are not settled in line with the lease.

Each day is charged once. A payment that is paid in any part, edited or deleted keeps the days that it was for, and
new payments fill in around it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core.actors import Actor
from core.db import bulk
from core.db.comparing import replaced
from core.db.locks import BY_ID
from core.jobs import batches
from core.observe import audit
from core.values.localtime import day_start
from leases.models import Lease, Payment, RentSchedule, Status
from leases.payments import timing
from leases.payments.charges import ONE_DAY, Charge, Rent, Span, charged_days, rounded
from leases.payments.entered import adopt_payments
from leases.scheduling.duty_names import WRITE_RENT
from leases.selectors import OPEN_DEBT, Policies

SWEEP = Actor.sweep(WRITE_RENT)
AHEAD = timedelta(timing.DAYS_AHEAD)
REWRITTEN = [
    *("due_date", "amount_minor", "currency", "period_start", "period_end"),
    *("overdue_at", "due_at", "deleted_at", "revision", "updated_at"),
]


def waiting() -> QuerySet[RentSchedule]:
    return RentSchedule.objects.order_by("due_at")


def write_due_rent() -> int:
    """The sweep. After downtime it writes all that was missed, each with the day on which it was due."""

    def handle(schedules: list[RentSchedule], now: datetime) -> None:
        ledger = _Ledger(Policies.for_leases(each.lease for each in schedules), SWEEP, now)
        ledger.write([_Account(each.lease, Rent(each.lease), each, backdate=True) for each in schedules])
        ledger.save()

    return batches.process_due(waiting().select_related("lease__resource"), handle, lock=("lease", "self"))


def follow_leases(leases: Sequence[Lease], policies: Policies, actor: Actor, now: datetime, *, new: bool) -> None:
    """Bring the payments of these locked leases, which have just been saved, in line with them."""
    if paying := [lease for lease in leases if lease.payment_period or replaced(lease).get("payment_period")]:
        ledger = _Ledger(policies, actor, now)
        ledger.write(ledger.open_accounts(paying) if new else ledger.review(paying), is_empty=new)
        ledger.save()


@dataclass(slots=True)
class _Account:
    """A lease that is to get the payments from its schedule's `next_day` on."""

    lease: Lease
    rent: Rent
    schedule: RentSchedule
    backdate: bool = False  # Time has brought these payments, and not an edit, so they may be due in the past.
    rewritable: dict[date | None, Payment] = field(default_factory=dict)  # By their first day.


class _Ledger:
    """Collects the changes for a batch of leases, and saves them in a few queries."""

    def __init__(self, policies: Policies, actor: Actor, now: datetime) -> None:
        self._policies, self._actor, self._now = policies, actor, now
        self._added: list[Payment] = []
        self._changed: list[Payment] = []
        self._removed: list[Payment] = []
        self._schedules: list[RentSchedule] = []
        self._finished: list[UUID] = []

    def open_accounts(self, leases: Sequence[Lease]) -> list[_Account]:
        return [self._open(lease, Rent(lease)) for lease in leases if not lease.ended_at]

    def review(self, leases: Sequence[Lease]) -> list[_Account]:
        """Cut the leases' unpaid rent to their terms, and say which of it is to be written afresh."""
        ids, unpaid = [lease.id for lease in leases], defaultdict(list)
        schedules = {each.lease_id: each for each in RentSchedule.objects.filter(lease__any=ids)}
        rows = Payment.objects.filter(OPEN_DEBT, lease__any=ids, period_start__isnull=False, part_paid_minor=0)
        for payment in rows.order_by(BY_ID).select_for_update(no_key=True):
            unpaid[payment.lease_id].append(payment)
        resumed = self._resumed([lease for lease in leases if lease.id not in schedules and not lease.ended_at])
        accounts = []
        for lease in leases:
            account, schedule = None, schedules.get(lease.id)
            if lease.payment_period and schedule:
                is_behind = schedule.due_at is not None and schedule.due_at <= self._now
                account = _Account(lease, Rent(lease), schedule, is_behind or self._actor.kind == SWEEP.kind)
            elif lease.payment_period and not lease.ended_at:
                account = self._open(lease, Rent(lease), resumed=lease.id in resumed)
            if schedule and (lease.ended_at or not lease.payment_period):
                self._finished.append(lease.id)
            self._sort(lease, unpaid[lease.id], account)
            accounts += [account] if account else []
        begun = (each for each in accounts if each.lease.id not in schedules)
        adopt_payments({each.lease.id: (each.rent, each.schedule.next_day) for each in begun})
        return accounts

    def write(self, accounts: Sequence[_Account], *, is_empty: bool = False) -> None:
        covered = {} if is_empty or not accounts else self._covered(accounts)
        for account in accounts:
            lease, schedule, today = account.lease, account.schedule, self._today(account.lease)
            schedule.due_at = None
            for charge in account.rent.charges(schedule.next_day, covered.get(lease.id, ())):
                if charge.due_date > today + AHEAD:
                    schedule.next_day, schedule.due_at = charge.start, day_start(charge.due_date - AHEAD, lease.zone)
                    break
                schedule.next_day = charge.stop
                if charge.amount:
                    self._charge(account, charge, today)
            self._remove(*account.rewritable.values())
            if not lease.ended_at:
                self._schedules.append(schedule)

    def save(self) -> None:
        for payment in self._changed + self._removed:
            payment.revise()
        bulk.update(self._changed + self._removed, REWRITTEN)
        bulk.insert(self._added)
        bulk.update([each for each in self._schedules if not each._state.adding], ["next_day", "due_at"])
        bulk.insert([each for each in self._schedules if each._state.adding])
        if self._finished:
            bulk.delete(RentSchedule, "lease", self._finished)
        timing.withdraw(self._changed + self._removed, "The lease changed, and this payment with it.")
        audit.record_many(self._actor, "updated", self._changed, fields=["due_date", "amount_minor"])
        audit.record_many(self._actor, "deleted", self._removed)
        if self._added:
            audit.record(self._actor, "scheduled", Payment, count=len(self._added))

    def _today(self, lease: Lease) -> date:
        return self._now.astimezone(lease.zone).date()

    def _open(self, lease: Lease, rent: Rent, *, resumed: bool = False) -> _Account:
        """Whatever fell due before today is taken as settled elsewhere."""
        today = self._today(lease)
        first = rent.period_start(today) if resumed else min(rent.first_unbilled_day(today), rent.stop)
        return _Account(lease, rent, bulk.build(RentSchedule, lease_id=lease.id, next_day=first))

    def _resumed(self, leases: Sequence[Lease]) -> set[UUID]:
        """The reinstated leases that were being charged. They go on from the present period."""
        if not (ids := [lease.id for lease in leases if "payment_period" not in replaced(lease)]):
            return set()
        charged = Payment.objects.filter(lease__any=ids, period_start__lte=self._now.date())
        return set(charged.values_list("lease", flat=True).distinct())

    def _sort(self, lease: Lease, unpaid: list[Payment], account: _Account | None) -> None:
        """Hand the account the payments that are still to come, and cut the others to the lease's term."""
        today, term = self._today(lease), charged_days(lease)
        # Stopping the rent waives nothing that has fallen due, today included.
        is_cancelled = lease.state == Status.CANCELLED
        has_stopped = is_cancelled or not lease.payment_period
        # If a lease was entered with the wrong timing, correcting that must not bill the period then under way.
        entered = lease.created_at.astimezone(lease.zone).date() if "payment_timing" in replaced(lease) else date.min
        starts = [account.rent.first_unbilled_day(today)] if account else []
        for payment in unpaid:
            payment.lease, (start, stop) = lease, _days(payment)
            is_ahead = payment.due_date > today or (payment.due_date == today and not has_stopped)
            if is_ahead and not payment.edited and account:
                account.rewritable[start] = payment
                starts += [start] if start >= entered else []
            elif is_ahead and ((is_cancelled and start > today) or not (payment.edited or lease.payment_period)):
                self._remove(payment)
            elif start < term[0] or stop > term[1]:
                self._cut(payment, (max(start, term[0]), min(stop, term[1])))
                starts += [max(start, term[1])] if stop > term[1] else []
        if account:
            account.schedule.next_day = min(account.schedule.next_day, *starts)

    def _cut(self, payment: Payment, days: Span) -> None:
        """Reduce it by the days that are no longer leased, at the rate at which it was written."""
        start, stop = _days(payment)
        amount = rounded(Fraction(payment.amount_minor * (days[1] - days[0]).days, (stop - start).days))
        if amount <= 0:
            self._remove(payment)
        elif not payment.edited:
            payment.assign({"amount_minor": amount, "period_start": days[0], "period_end": days[1] - ONE_DAY})
            timing.schedule(payment, self._policies.of(payment.lease), self._now)
            self._changed.append(payment)

    def _covered(self, accounts: Sequence[_Account]) -> dict[UUID, list[Span]]:
        """The days of the payments that stay, as they will be once this batch is saved."""
        since = min(account.schedule.next_day for account in accounts)
        rows = Payment.objects.filter(lease__any=[each.lease.id for each in accounts], period_end__gte=since)
        stored: Any = rows.values_list("id", "lease", "period_start", "period_end")
        going = {payment.id for each in accounts for payment in each.rewritable.values()}
        going.update(payment.id for payment in self._removed)
        cut, covered = {payment.id: _days(payment) for payment in self._changed}, defaultdict(list)
        for key, lease_id, first, last in stored:
            if key not in going:
                covered[lease_id].append(cut.get(key, (first, last + ONE_DAY)))
        return covered

    def _charge(self, account: _Account, charge: Charge, today: date) -> None:
        lease, payment = account.lease, account.rewritable.pop(charge.start, None)
        values = {
            "due_date": charge.due_date if account.backdate and not payment else max(charge.due_date, today),
            "amount_minor": charge.amount,
            "currency": lease.currency,
            "period_start": charge.start,
            "period_end": charge.stop - ONE_DAY,
        }
        if payment is None:
            payment = bulk.build(Payment, lease_id=lease.id, created_at=self._now, updated_at=self._now, **values)
            payment.lease = lease
            self._added.append(payment)
        elif payment.assign(values):
            self._changed.append(payment)
        else:
            return
        timing.schedule(payment, self._policies.of(lease), self._now)

    def _remove(self, *payments: Payment) -> None:
        """Unlike one that a person deletes, it gives up its days, which an extension may charge again."""
        for payment in payments:
            payment.deleted_at, payment.due_at, payment.period_start, payment.period_end = self._now, None, None, None
            self._removed.append(payment)


def _days(payment: Any) -> Span:
    return payment.period_start, payment.period_end + ONE_DAY
