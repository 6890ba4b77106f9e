"""What the front page says about leases and payments."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from accounts.auth.scopes import Scope
from core.admin.display import url_of
from core.admin.search import Hit, when
from core.admin.today import MAX_CHECKED, Concern, Line, Topic, counted, named
from core.observe.health import admin_list
from core.values.text import count_of
from leases import selectors
from leases.admin.filters import DECIDE_DAYS, undecided
from leases.admin.search import lease_hit
from leases.models import Lease, NoticePolicy, Payment, Status
from leases.payments import money
from leases.scheduling.planning import sends_notices
from leases.scheduling.silence import policy_warnings, silent

SOON_DAYS = 30


def _leases(condition: Q) -> QuerySet[Lease]:
    return Lease.objects.filter(condition, ended_at=None).order_by("ends_at").prefetch_related("resource", "holder")


def _listed(condition: Q, one: str, many: str, **filters: str) -> Iterator[Line]:
    return counted(_leases(condition), one, many, admin_list(Lease, **filters), lease_hit)


def ending(request: HttpRequest) -> Iterator[Line]:
    now, within = timezone.now(), f"within {SOON_DAYS} days"
    soon = selectors.ending_between(now, now + timedelta(SOON_DAYS))
    return _listed(soon, f"lease ends {within}", f"leases end {within}", ending=str(SOON_DAYS))


def deadlines(request: HttpRequest) -> Iterator[Line]:
    def example(lease: Lease) -> Hit:
        return Hit(lease_hit(lease).title, url_of(lease), [when("Cancel by", lease.cancel_by)])

    within = f"a decision within {DECIDE_DAYS} days"
    rows, url = _leases(undecided()).order_by("cancel_by"), admin_list(Lease, deadline="undecided")
    return counted(rows, f"lease needs {within}", f"leases need {within}", url, example)


def in_grace(request: HttpRequest) -> Iterator[Line]:
    grace = selectors.has_status(Status.GRACE, timezone.now())
    return _listed(grace, "lease is past its end, in grace", "leases are past their end, in grace", status=Status.GRACE)


def not_renewed(request: HttpRequest) -> Iterator[Line]:
    return _listed(Q(renewal_refused=True), "lease could not renew", "leases could not renew", attention="renewal")


def manager_gone(request: HttpRequest) -> Iterator[Line]:
    one, many = "lease has a manager who is not active", "leases have a manager who is not active"
    return _listed(Q(manager__is_active=False), one, many, attention="manager")


def overdue_payments(request: HttpRequest) -> Iterator[Line]:
    def example(row: Payment) -> Hit:
        details = [money.describe(row.outstanding, row.currency), when("Due", row.due_date)]
        return Hit(lease_hit(row.lease).title, url_of(row), details)

    rows = Payment.objects.filter(selectors.overdue(timezone.now()), deleted_at=None).order_by("overdue_at")
    rows = rows.prefetch_related("lease__resource", "lease__holder")
    return counted(rows, "payment is overdue", "payments are overdue", admin_list(Payment, due="overdue"), example)


def telling_nobody(request: HttpRequest) -> Iterator[Line]:
    ahead = Lease.objects.filter(ended_at=None, ends_at__gt=timezone.now()).order_by("ends_at")
    if not (leases := list(ahead.prefetch_related("resource")[:MAX_CHECKED])):
        return
    policies = selectors.Policies.for_leases(leases)
    # A policy without notices is somebody's choice, and would keep its leases here for good.
    reasons = silent([lease for lease in leases if sends_notices(policies.of(lease))], policies)

    def examples(ids: Sequence[UUID]) -> list[Hit]:
        return [lease_hit(lease, reasons[lease.id]) for lease in _leases(Q(id__any=ids))]

    what = "will end with no notice reaching anyone"
    yield from named(list(reasons), f"lease {what}", f"leases {what}", examples, checked=len(leases))


def silent_groups(request: HttpRequest) -> Iterator[Line]:
    policies = list(NoticePolicy.objects.filter(deleted_at=None).exclude(also_notify_groups=[]).order_by("name"))
    if reasons := policy_warnings(policies):
        text = count_of(len(reasons), "notice policy names a group", "notice policies name a group")
        examples = [Hit(each.name, url_of(each), reasons[each.id]) for each in policies if each.id in reasons]
        yield Line(f"{text} that will tell nobody.", examples=examples)


CONCERNS = [
    Concern(Topic.FAILED, Scope.LEASE_READ, "Leases that could not renew", not_renewed),
    Concern(Topic.OVERDUE, Scope.LEASE_READ, "Overdue payments", overdue_payments),
    Concern(Topic.OVERDUE, Scope.LEASE_READ, "Leases that are past their end, in grace", in_grace),
    Concern(Topic.SILENT, Scope.LEASE_READ, f"Who will be told of the next {MAX_CHECKED} lease ends", telling_nobody),
    Concern(Topic.SILENT, Scope.LEASE_READ, "Whether the groups that policies name can be reached", silent_groups),
    Concern(Topic.SILENT, Scope.LEASE_READ, "Leases whose manager is not active", manager_gone),
    Concern(Topic.SOON, Scope.LEASE_READ, f"Undecided deadlines within {DECIDE_DAYS} days", deadlines),
    Concern(Topic.SOON, Scope.LEASE_READ, f"Leases that end within {SOON_DAYS} days", ending),
]
