from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from accounts.models import User
from accounts.selectors.search import search_users
from core.admin.display import choice_label
from core.admin.filters import ConditionFilter, FieldFilter
from core.admin.search import Matches, pointing_at
from core.db.fields import as_id
from core.values.localtime import day_start
from leases import selectors
from leases.admin.search import matching_resources
from leases.models import Decision, Lease, NoticePolicy, Payment, Resource, Status
from leases.payments.owed import AGES

MAX_CHOICES = 30
DECIDE_DAYS = 90  # As far ahead as the default policy's first notice.


def _resources_and_people(term: str) -> tuple[Matches, Matches]:
    return matching_resources(term), Matches(search_users(User.objects.all(), term))


def _leases_of(resources: Matches, people: Matches) -> Q:
    return resources.named_in("resource") | people.named_in("holder", "manager")


def leases_matching(term: str) -> Q:
    """Leases whose resource, holder or manager a search finds."""
    return _leases_of(*_resources_and_people(term))


def payments_matching(term: str) -> Q:
    """The payments of those leases, and of the lease that has this reference."""
    resources, people = _resources_and_people(term)
    if resources.are_few and people.are_few:
        leases = Matches(Lease.objects.filter(Q(external_id=term) | _leases_of(resources, people)))
        if leases.are_few:
            return leases.named_in("lease")
    # The totals read every match. Asked about holders alone, PostgreSQL gathers the people once, and managers are few.
    managers = Matches(people.rows.filter(id__in=Lease.objects.filter(manager__isnull=False).values("manager")))
    by_person = people.named_in("lease__holder") | managers.named_in("lease__manager")
    by_reference = pointing_at(Lease.objects.filter(external_id=term), "lease")
    return by_reference | resources.named_in("lease__resource") | by_person


class RecordFilter(admin.SimpleListFilter):
    """The rows of one record. Links on its own page lead here, so by default the filter shows only once it is set."""

    model: Any

    def offered(self) -> list[Any]:
        return []

    def condition(self, record: Any) -> Q:
        return Q(**{str(self.parameter_name): record.id})

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.chosen = None
        if key := self.value():
            self.chosen = self.model.objects.filter(id=as_id(key)).first()
            if self.chosen is None:
                raise IncorrectLookupParameters
        records = dict.fromkeys(filter(None, [*self.offered(), self.chosen]))
        names = Counter(map(str, records))
        return [(str(each.id), choice_label(each) if names[str(each)] > 1 else str(each)) for each in records]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(self.condition(self.chosen)) if self.chosen else queryset


class ResourceFilter(RecordFilter):
    title, parameter_name, model = "resource", "resource__id__exact", Resource


class HolderFilter(RecordFilter):
    title, parameter_name, model = "holder", "holder__id__exact", User


class LeaseFilter(RecordFilter):
    title, parameter_name, model = "lease", "lease__id__exact", Lease


class ManagerFilter(RecordFilter):
    title, parameter_name, model = "manager", "manager__id__exact", User

    def offered(self) -> list[Any]:
        managed = Lease.objects.filter(manager__isnull=False).order_by("manager").values("manager").distinct()
        managers = list(User.objects.filter(id__in=managed[: MAX_CHOICES + 1]).order_by("name"))
        return managers if len(managers) <= MAX_CHOICES else []  # Among more, the search box finds one sooner.


class PolicyFilter(RecordFilter):
    title, parameter_name, model = "policy", "follows", NoticePolicy

    def offered(self) -> list[Any]:
        policies = list(NoticePolicy.objects.filter(deleted_at=None).order_by("name")[:MAX_CHOICES])
        return policies if len(policies) > 1 else []

    def condition(self, record: Any) -> Q:
        return selectors.following(record)


class ResourceTypeFilter(FieldFilter):
    title, parameter_name, field = "type of resource", "resource_type", "resource__type"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in dict.fromkeys([*resource_types(MAX_CHOICES), self.value()]) if name]


def resource_types(limit: int) -> list[str]:
    typed = Resource.objects.filter(deleted_at=None).exclude(type="")
    return list(typed.order_by("type").values_list("type", flat=True).distinct()[:limit])


class StatusFilter(ConditionFilter):
    title = parameter_name = "status"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        now = timezone.now()
        by_status = {status: (str(label), selectors.has_status(status, now)) for status, label in Status.choices}
        return by_status | {"stuck": ("Stuck on an error", Q(error_at__isnull=False))}


class EndingFilter(ConditionFilter):
    title = parameter_name = "ending"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        now = timezone.now()
        spans = {1: "24 hours", 7: "7 days", 30: "30 days", 90: "90 days", 365: "a year"}
        return {
            str(days): (f"Within {label}", selectors.ending_between(now, now + timedelta(days)))
            for days, label in spans.items()
        } | {"never": ("Open-ended", Q(ends_at=None, ended_at=None))}


class DeadlineFilter(ConditionFilter):
    title, parameter_name = "deadline to cancel", "deadline"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        spans = {30: "30 days", 90: "90 days", 365: "a year"}
        return {
            **{str(days): (f"Within {label}", deadline_within(days)) for days, label in spans.items()},
            "undecided": (f"Undecided, within {DECIDE_DAYS} days", undecided()),
            **{key: (str(label), Q(decision=key, ended_at=None)) for key, label in Decision.choices},
        }


def deadline_within(days: int) -> Q:
    today = timezone.localdate()
    # From yesterday, which has not ended in every lease's zone.
    return selectors.deadline_between(today - timedelta(1), today + timedelta(days))


def undecided() -> Q:
    return deadline_within(DECIDE_DAYS) & Q(decision="")


class MonthFilter(ConditionFilter):
    title, parameter_name = "month of the end", "month"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        return {f"{month:%Y-%m}": (f"{month:%B %Y}", ending) for month, ending in months_ahead()}

    def choices(self, changelist: Any) -> Any:
        """The dashboard's chart is the way in, so the list shows only the month that was picked there."""
        everything, *months = super().choices(changelist)
        return [everything, *(month for month in months if month["selected"])]

    def has_output(self) -> bool:
        return self.value() is not None


def months_ahead() -> list[tuple[date, Q]]:
    """Twelve months of the current zone, each with the leases that have yet to end in it."""
    now, zone = timezone.now(), timezone.get_current_timezone()
    first = timezone.localdate().replace(day=1)
    firsts = [(first + timedelta(days=31 * ahead)).replace(day=1) for ahead in range(13)]
    edges = [max(now, day_start(first, zone)) for first in firsts]
    return [(first, selectors.ending_between(*span)) for first, span in zip(firsts, pairwise(edges), strict=False)]


class AttentionFilter(ConditionFilter):
    title, parameter_name = "what needs attention", "attention"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        debts = Payment.objects.filter(selectors.overdue(timezone.now()), deleted_at=None)
        return {
            "nobody": ("No holder or manager", Q(holder=None, manager=None, ended_at=None)),
            "manager": ("Manager is not active", Q(manager__is_active=False, ended_at=None)),
            "renewal": ("Could not renew", Q(renewal_refused=True, ended_at=None)),
            "overdue": ("Overdue payments", Q(id__in=debts.values("lease"))),
        }


class FreeFilter(ConditionFilter):
    title, parameter_name = "availability", "free"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        now = timezone.now()
        spans = {
            "now": ("Free now", timedelta(seconds=1)),
            "day": ("Free for 24 hours", timedelta(1)),
            "month": ("Free for 30 days", timedelta(30)),
        }
        return {key: (label, selectors.free_between(now, now + span)) for key, (label, span) in spans.items()}


class AgeFilter(ConditionFilter):
    title, parameter_name = "time overdue", "age"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        return {age.key: (age.label, age.condition(timezone.now())) for age in AGES}


class OverdueFilter(ConditionFilter):
    title, parameter_name = "due date", "due"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        now = timezone.now()
        overdue, first = selectors.overdue(now), timezone.localdate(now).replace(day=1)
        before, after = ((first + timedelta(days)).replace(day=1) for days in (-1, 31))
        return {
            "overdue": ("Overdue", overdue),
            "soon": ("Due within 30 days", selectors.overdue(now + timedelta(30)) & ~overdue),
            "month": ("This month", Q(due_date__gte=first, due_date__lt=after)),
            "last": ("Last month", Q(due_date__gte=before, due_date__lt=first)),
        }
