"""The columns of exported leases, resources and payments. Those that an import knows have the names of its fields."""

from datetime import date

from django.utils import timezone

from accounts.auth.scopes import Scope
from core.transfer.exports import Column, Exporter, json_cell, local_time
from core.values.localtime import day_start
from core.values.periods import period_in_words
from leases.models import Lease, Payment, Resource
from leases.models.leases import PaymentTiming
from leases.payments import money
from leases.payments.charges import rent_on
from leases.payments.owed import age_of


def _start(lease: Lease) -> date | None:
    day = lease.first_day
    return day if day and day_start(day, lease.zone) == lease.starts_at else local_time(lease.starts_at, lease.zone)


def _period(name: str) -> Column:
    return Column(name, lambda lease: period_in_words(getattr(lease, name)))


def _auto_renew(lease: Lease) -> bool | None:
    """Empty where its policy decides."""
    return True if lease.renewal_term else None if lease.auto_renew else False


def _break_notices(lease: Lease) -> str:
    periods = [period_in_words(each["notice_period"]) for each in lease.breaks]
    return "; ".join(period or "none" for period in periods) if any(periods) else ""


def _amount_period(lease: Lease) -> str:
    return period_in_words(lease.amount_period) or ("each payment" if lease.payment_period else "")


def _payment_timing(lease: Lease) -> str:
    return lease.payment_timing if lease.payment_period or lease.payment_timing == PaymentTiming.ARREARS else ""


def _step_amounts(lease: Lease) -> str:
    padding = "0" * (money.places(lease.currency) == 3)  # 1.2340 cannot be taken for 1,234.
    return "; ".join(step["amount"] + padding for step in lease.rent_steps)


LEASES = Exporter(
    "leases",
    Lease,
    Scope.LEASE_READ,
    ("resource", "holder", "manager"),
    (
        Column("id"),
        Column("external_id"),
        Column("resource", lambda lease: lease.resource.name),
        Column("holder", lambda lease: lease.holder and lease.holder.name),
        Column("holder_email", lambda lease: lease.holder and lease.holder.email),
        Column("manager_email", lambda lease: lease.manager and lease.manager.email),
        Column("status", lambda lease: lease.shown_status(timezone.now())),
        Column("starts_at", _start),
        Column("ends_at", lambda lease: lease.last_day or local_time(lease.ends_at, lease.zone)),
        Column("timezone"),
        Column("amount"),
        Column("currency"),
        Column("type"),
        Column("notes"),
        Column("metadata", lambda lease: json_cell(lease.metadata)),
        Column("resource_id"),
        Column("holder_id"),
        _period("term"),
        Column("auto_renew", _auto_renew),
        *map(_period, ("renewal_term", "notice_period")),
        Column("break_date", lambda lease: "; ".join(each["date"] for each in lease.breaks)),
        Column("break_notice", _break_notices),
        *map(Column, ("cancel_by", "decision", "notice_given_on")),
        _period("payment_period"),
        Column("payment_timing", _payment_timing),
        Column("amount_period", _amount_period),
        Column("periods_from"),
        Column("increase_percent", lambda lease: lease.increase_percent and f"{lease.increase_percent}%"),
        Column("first_increase_on"),
        Column("step_date", lambda lease: "; ".join(step["date"] for step in lease.rent_steps)),
        Column("step_amount", _step_amounts),
        Column("current_amount", lambda lease: rent_on(lease, timezone.localdate(timezone=lease.zone))),
    ),
)

RESOURCES = Exporter(
    "resources",
    Resource,
    Scope.LEASE_READ,
    ("policy",),
    (
        *map(Column, ("name", "type", "location", "description", "exclusive", "in_service", "policy")),
        Column("metadata", lambda resource: json_cell(resource.metadata)),
        *map(Column, ("external_id", "id")),
    ),
)

PAYMENTS = Exporter(
    "payments",
    Payment,
    Scope.LEASE_READ,
    ("lease__resource", "lease__holder"),
    (
        Column("due_date"),
        Column("resource", lambda payment: payment.lease.resource.name),
        Column("holder", lambda payment: payment.lease.holder),
        *map(Column, ("amount", "currency", "status")),
        Column("overdue", lambda payment: payment.is_overdue(timezone.now())),
        Column("paid_at", lambda payment: local_time(payment.paid_at, payment.lease.zone)),
        *map(Column, ("method", "reference", "external_id", "id", "lease_id")),
        *map(Column, ("amount_paid", "outstanding")),
        Column("days_overdue", lambda payment: payment.days_overdue(timezone.now())),
        Column("age", lambda payment: (age := age_of(payment, timezone.now())) and age.label),
        *map(Column, ("period_start", "period_end")),
    ),
)
