"""When a payment is overdue, and when people are reminded of it."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from core.db import bulk
from core.db.locks import BY_ID
from core.values.localtime import at_hour, day_start
from leases.models import Lease, NoticePolicy, Payment
from leases.selectors import OPEN_DEBT, Policies
from notifications import outbox
from notifications.outbox import groups

DAYS_AHEAD = 42  # Rent is written this long before it is due, so no reminder can be earlier.


def notice_times(payment: Payment, policy: NoticePolicy) -> Iterator[datetime]:
    """Its reminders, and then its first overdue notice."""
    for days in (*policy.payment_reminder_days, -1):
        yield at_hour(payment.due_date - timedelta(days), policy.send_hour, payment.lease.zone)


def schedule(payment: Payment, policy: NoticePolicy, now: datetime) -> None:
    payment.overdue_at = day_start(payment.due_date + timedelta(days=1), payment.lease.zone)
    ahead = (at for at in notice_times(payment, policy) if at > now)
    payment.due_at = next(ahead, now) if payment.status in Payment.OWED else None


def reschedule(leases: Iterable[Lease], policies: Policies, now: datetime) -> None:
    """These locked leases have a new time zone or policy, which their payments' times now follow."""
    if not (by_id := {lease.id: lease for lease in leases}):
        return
    rows = Payment.objects.filter(OPEN_DEBT, lease__any=by_id).order_by(BY_ID).select_for_update(no_key=True)
    payments = list(rows)
    for payment in payments:
        payment.lease, next_notice = by_id[payment.lease_id], payment.due_at
        schedule(payment, policies.of(payment.lease), now)
        # Repeats keep their place, and so does a reminder that only waits for the sweep.
        if payment.last_notice_at or (next_notice and next_notice <= now and now < payment.overdue_at):
            payment.due_at = next_notice
    bulk.update(payments, ["overdue_at", "due_at"])


def withdraw(payments: Iterable[Payment], why: str) -> int:
    """Stop the unsent messages about these payments, and return how many there were."""
    if not (ids := [payment.id for payment in payments]):
        return 0
    groups.stop(ids)
    return outbox.withdraw(ids, why)
