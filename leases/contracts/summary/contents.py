"""What lies ahead for a batch of managers. However many leases one has, only the first of each kind are kept."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q

from accounts.selectors.recipients import Recipient
from core.jobs.batches import BATCH_SIZE, in_batches
from core.language import formats
from core.language.speaking import label, phrase
from leases.contracts import dates
from leases.contracts.summary import wording
from leases.models import Lease, NoticePolicy, Payment
from leases.scheduling import planning
from leases.scheduling.audience import is_long
from leases.selectors import Policies, overdue

MAX_LINES = 15  # In each section.
ORDER = (wording.DEADLINES, wording.RENEWALS, wording.ENDS, wording.ARREARS)


class Line(NamedTuple):
    """It names no holder, so that erasing one need not reach into summaries."""

    day: date
    name: str
    amount: Decimal | None
    currency: str


class Section:
    def __init__(self) -> None:
        self.count = 0
        self.lines: list[Line] = []
        self.totals: dict[str, Decimal] = defaultdict(Decimal)

    def add(self, line: Line) -> None:
        self.count += 1
        self.totals[line.currency] += line.amount or 0
        insort(self.lines, line, key=lambda each: (each.day, each.name))
        del self.lines[MAX_LINES:]


def gather(managers: Mapping[UUID, Recipient], now: datetime) -> dict[UUID, list[dict[str, Any]]]:
    """The template's `sections`, for each manager who has any."""
    found: dict[UUID, dict[str, Section]] = defaultdict(lambda: defaultdict(Section))
    for lease, policy, heading, line in _entries(list(managers), now):
        manager = managers[lease.manager_id]  # type: ignore[index]
        entities = (f"lease:{lease.id}", f"resource:{lease.resource_id}")
        if policy.notify_manager and not manager.preferences.has_muted(entities, now):
            found[manager.id][heading].add(line)
    return {
        user_id: [_as_variables(heading, theirs[heading]) for heading in ORDER if heading in theirs]
        for user_id, theirs in found.items()
    }


def _entries(manager_ids: list[UUID], now: datetime) -> Iterator[tuple[Lease, NoticePolicy, str, Line]]:
    soon, later = now + timedelta(wording.END_DAYS), now + timedelta(wording.DEADLINE_DAYS)
    running = Lease.objects.filter(manager__any=manager_ids, manager__isnull=False, ended_at=None)
    ahead = running.filter(Q(deadline_at__lte=later) | Q(due_at__lte=soon)).select_related("resource")
    for leases in in_batches(ahead.iterator(BATCH_SIZE)):
        policies = Policies.for_leases(leases)
        for lease in leases:
            policy = policies.of(lease)
            for heading, day in _days(lease, policy, now, soon, later):
                yield lease, policy, heading, Line(day, lease.resource.name, lease.amount, lease.currency)
    owed = Payment.objects.filter(overdue(now), lease__manager__any=manager_ids, deleted_at=None)
    for payments in in_batches(owed.select_related("lease__resource").iterator(BATCH_SIZE)):
        policies = Policies.for_leases(payment.lease for payment in payments)
        for payment in payments:
            line = Line(payment.due_date, payment.lease.resource.name, payment.outstanding, payment.currency)
            yield payment.lease, policies.of(payment.lease), wording.ARREARS, line


def _days(
    lease: Lease, policy: NoticePolicy, now: datetime, soon: datetime, later: datetime
) -> Iterator[tuple[str, date]]:
    """Short loans and heartbeats are left out, as is a renewal that is listed by its deadline."""
    if not is_long(lease):
        return
    is_open = lease.deadline_at is not None and now < lease.deadline_at <= later and not lease.decision
    if is_open and lease.cancel_by:
        yield wording.DEADLINES, lease.cancel_by
    if renews_at := planning.renewal_time(lease, policy):
        is_listed = is_open and renews_at == lease.deadline_at
        is_heartbeat = dates.seconds_in(dates.next_renewal(lease, policy) or 0) < planning.ANNOUNCED_RENEWAL
        if now < renews_at <= soon and not (is_listed or is_heartbeat):
            yield wording.RENEWALS, renews_at.astimezone(lease.zone).date()
    elif lease.ends_at and now < lease.ends_at <= soon:
        yield wording.ENDS, lease.last_day or lease.ends_at.astimezone(lease.zone).date()


def _as_variables(heading: str, section: Section) -> dict[str, Any]:
    lines = [
        {
            "day": phrase(formats.day, line.day),
            "name": line.name,
            "amount": phrase(formats.amount, line.amount, line.currency),
        }
        for line in section.lines
    ]
    notes = [phrase(wording.and_more, rest)] if (rest := section.count - len(lines)) else []
    if heading == wording.ARREARS and section.count > 1:
        notes += [phrase(wording.in_all, total, currency) for currency, total in sorted(section.totals.items())]
    return {"heading": label(heading), "count": section.count, "lines": lines, "notes": notes}
