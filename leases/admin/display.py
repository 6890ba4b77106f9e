"""How leases, resources and payments look in lists and choosers."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString

from core.admin.display import badge, choice_label
from core.values.text import count_of, long_date
from leases.models import Decision, Lease, Payment, Resource, Status
from leases.payments import money

TONES: dict[str, str] = {
    Status.SCHEDULED: "calm",
    Status.ACTIVE: "good",
    Status.GRACE: "warn",
    Payment.Status.PAID: "good",
    Payment.Status.PENDING: "calm",
    Payment.Status.FAILED: "warn",
}


def lease_badge(lease: Lease, now: datetime) -> SafeString:
    if lease.awaits_cleanup(now):
        return badge("Awaiting clean-up", "warn")
    status = lease.status_at(now)
    return badge(Status(status).label, TONES.get(status, ""))


def deadline_cell(lease: Lease) -> str | None:
    if lease.ended_at or not (lease.cancel_by or lease.decision):
        return None
    state = Decision(lease.decision).label if lease.decision else "Undecided" if lease.deadline_at else "Passed"
    day = date_format(lease.cancel_by) if lease.cancel_by else ""
    return format_html('{} <small class="second-line">{}</small>', day, state)


def payment_badge(payment: Payment, now: datetime) -> SafeString:
    if not payment.is_overdue(now):
        is_part_paid = payment.status == Payment.Status.PENDING and payment.part_paid_minor
        return badge("Part paid" if is_part_paid else payment.get_status_display(), TONES.get(payment.status, ""))
    failed = "Failed, " if payment.status == Payment.Status.FAILED else "Part paid, " * bool(payment.part_paid_minor)
    return badge(f"{failed}{count_of(payment.days_overdue(now), 'day')} overdue", "bad")


def spell_totals(totals: Iterable[dict[str, Any]], *, with_currency: bool) -> list[dict[str, Any]]:
    """The rows of `selectors.totals`, with their amounts as text."""
    return [
        {name: money.describe(row[name], row["currency"] * with_currency) for name in row.keys() - {"currency"}}
        | {"currency": row["currency"], "is_overdue": row["overdue"] > 0}
        for row in totals
    ]


@choice_label.register
def lease_label(lease: Lease) -> str:
    end = lease.last_day or (lease.ends_at and lease.ends_at.astimezone(lease.zone))
    return f"{lease}, until {long_date(end)}" if end else f"{lease}, with no end"


@choice_label.register
def resource_label(resource: Resource) -> str:
    return f"{resource} ({resource.location})" if resource.location else str(resource)
