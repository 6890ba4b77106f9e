from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.auth.scopes import Scope
from core.actors import Actor
from core.archive.kinds import Kind, Values
from core.errors import Problem
from core.files.store import exported
from core.values.periods import period_in_words
from core.values.text import long_date
from leases.models import Lease, LeaseEvent, Payment, Status
from leases.payments import money
from leases.scheduling.bookings import Calendar
from leases.selectors import OPEN_DEBT
from leases.services.documents import documents_of
from leases.services.locks import lock_resources


class Leases(Kind):
    name, model = "lease", Lease
    plural = period = "leases"
    read_scope, restore_scope = Scope.LEASE_READ, Scope.LEASE_WRITE
    finished_field, user_field, subject_field = "ended_at", "holder_id", "resource_id"
    children = {"events": (LeaseEvent, "lease_id")}
    companions = [(Payment, "lease_id")]
    internal = (
        *("whole_days", "exclusive", "currency", "grace_limit", "term_number", "armed_at", "renewal_refused"),
        *("last_notice_at", "minds_hours", "deadline_at", "renewed_from", "former_renewals", "end_without_notice"),
    )
    labels = {
        "state": "status",
        "cancel_reason": "why it was cancelled",
        "auto_renewals": "automatic renewals",
        "events": "history",
    }
    internal_in_tables = ("created_at", "updated_at", "fencing_token", "metadata")
    table_labels = {"type": "what", "at": "when", "ends_at": "end afterwards"}

    def finished(self, before: datetime) -> QuerySet[Any]:
        unsettled = Payment.objects.filter(OPEN_DEBT | Q(updated_at__gte=before), lease=OuterRef("id"))
        return Lease.objects.filter(~Exists(unsettled), ended_at__lt=before, updated_at__lt=before, due_at=None)

    def mentions(self, values: Values) -> Iterable[UUID | None]:
        return [values["manager_id"], *(event["actor_id"] for event in values["events"])]

    def status(self, record: Lease) -> str:
        return record.get_state_display()

    def readable(self, record: Lease, actor: Actor) -> Values:
        start, end = record.first_day or record.starts_at, record.last_day or record.ends_at
        periods = ("term", "renewal_term", "notice_period", "payment_period", "amount_period")
        steps = (f"{step['amount']} from {long_date(date.fromisoformat(step['date']))}" for step in record.rent_steps)
        return {
            **_amounts(record),
            **{name: period_in_words(getattr(record, name)) for name in periods},
            "starts_at": start or "Unknown",
            "ends_at": end or "Open",
            "documents": self._documents(record),
            "payment_timing": record.payment_period and record.get_payment_timing_display(),
            "rent_steps": ", ".join(steps),
        }

    def _documents(self, record: Lease) -> str:
        from core.admin.fields.files import file_list  # The nightly archiving has no need of the admin.

        found = documents_of([record.id])
        return file_list(exported(each.file, with_content=False) for each in found) if found else ""

    def admit(self, records: Sequence[Lease], actor: Actor) -> dict[UUID, Problem]:
        """Its time on an exclusive resource may have been given to another lease since."""
        booked = [lease for lease in records if lease.exclusive and not lease.deleted_at]
        booked = [lease for lease in booked if lease.state != Status.CANCELLED]
        resources = lock_resources(lease.resource_id for lease in booked)
        calendar, refusals = Calendar(booked), {}
        for lease in booked:
            lease.resource = resources[lease.resource_id]
            try:
                calendar.book(lease, actor)
            except Problem as problem:
                refusals[lease.id] = problem
        return refusals


class Payments(Kind):
    """They move with their lease, and are kept for longer."""

    name, model = "payment", Payment
    plural = period = "payments"
    read_scope, restore_scope = Scope.LEASE_READ, Scope.LEASE_WRITE
    finished_field, parent_field = "updated_at", "lease_id"
    internal = ("currency", "overdue_at", "last_notice_at", "edited")

    def title(self, record: Payment, actor: Actor) -> str:
        return f"Payment of {money.describe(record.amount, record.currency)} due {long_date(record.due_date)}"

    def readable(self, record: Payment, actor: Actor) -> Values:
        return _amounts(record)


def _amounts(record: Lease | Payment) -> Values:
    """Each field that holds minor units, as an amount with its currency."""
    return {
        name: money.describe(money.from_minor(value, record.currency), record.currency)
        for name, value in vars(record).items()
        if name.endswith("_minor") and value is not None
    }
