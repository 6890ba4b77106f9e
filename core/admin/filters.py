"""List filters for tables of millions of rows. Ids rise with time, so the primary key serves them."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from core.db.fields import first_id_at

PERIODS = {"hour": ("hour", 1), "day": ("24 hours", 24), "week": ("7 days", 7 * 24), "month": ("30 days", 30 * 24)}
MAX_SCANNED_ROWS = 100_000


class ConditionFilter(admin.SimpleListFilter):
    """A filter whose `conditions` give each choice's label and condition, by its value in the URL."""

    def conditions(self) -> dict[str, tuple[str, Q]]:
        raise NotImplementedError

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(key, label) for key, (label, _) in self.conditions().items()]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        chosen = self.conditions().get(self.value() or "")
        return queryset.filter(chosen[1]) if chosen else queryset


class FieldFilter(admin.SimpleListFilter):
    """A filter that keeps the rows whose `field` has the chosen value. A subclass gives the `lookups`."""

    field: str

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.filter(**{self.field: self.value()}) if self.value() else queryset


def created_in_period(period: str) -> Q:
    return Q(id__gte=first_id_at(timezone.now() - timedelta(hours=PERIODS[period][1])))


class PeriodFilter(ConditionFilter):
    title, parameter_name = "age", "period"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        return {key: (f"The last {label}", created_in_period(key)) for key, (label, _) in PERIODS.items()}


class LatestRowsFilter(admin.SimpleListFilter):
    """Keeps a question that no index answers to the latest rows, until the operator asks for all of them.

    It shows only where it leaves something out. The model's admin says which questions those are, in `scans`.
    """

    title, parameter_name = "reach", "reach"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        ids = model_admin.model.objects.order_by("-id").values_list("id", flat=True)
        self.beyond = ids[MAX_SCANNED_ROWS:].first() if model_admin.scans(request) else None
        return [("all", "All rows (slower)")] if self.beyond else []

    def choices(self, changelist: Any) -> Any:
        default, *others = super().choices(changelist)
        return [{**default, "display": f"Only the latest {MAX_SCANNED_ROWS:,} rows"}, *others]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset if self.value() == "all" else queryset.filter(id__gt=self.beyond)
