"""What is owed, by how long it has been overdue."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet, Sum

from leases.models import Payment
from leases.selectors import OPEN_DEBT, OUTSTANDING, by_currency, total_sums


class Age(NamedTuple):
    key: str
    label: str
    first: int  # In days overdue, as `Payment.days_overdue` counts them.
    last: int | None

    def condition(self, now: datetime) -> Q:
        old_enough = Q(overdue_at__lte=now - timedelta(self.first - 1)) if self.first else Q()
        young_enough = Q() if self.last is None else Q(overdue_at__gt=now - timedelta(self.last))
        return old_enough & young_enough & OPEN_DEBT


AGES = (
    Age("not_overdue", "Not overdue", 0, 0),
    Age("days_1_to_30", "1 to 30 days", 1, 30),
    Age("days_31_to_60", "31 to 60 days", 31, 60),
    Age("days_61_to_90", "61 to 90 days", 61, 90),
    Age("over_90_days", "Over 90 days", 91, None),
)


def age_of(payment: Payment, now: datetime) -> Age | None:
    days = payment.days_overdue(now)
    return next(age for age in reversed(AGES) if days >= age.first) if payment.status in Payment.OWED else None


def _age_sums(now: datetime) -> dict[str, Sum]:
    sums = {age.key: Sum(OUTSTANDING, filter=age.condition(now), default=0) for age in AGES}
    return sums | {"total": Sum(OUTSTANDING, filter=OPEN_DEBT, default=0)}


def owed_by_age(payments: QuerySet[Payment], now: datetime) -> list[dict[str, Any]]:
    """For each currency among these payments, what is left to pay in each of `AGES`, and its `total`."""
    return by_currency(payments.filter(OPEN_DEBT), _age_sums(now))


class Summary(NamedTuple):
    payments: int
    totals: list[dict[str, Any]]  # As `selectors.totals` gives them.
    owed: list[dict[str, Any]]  # As `owed_by_age` does.


def summarise(payments: QuerySet[Payment], now: datetime) -> Summary:
    """All that a list says of these payments, from one reading of them."""
    totals, ages = total_sums(now), _age_sums(now)
    rows = by_currency(payments, totals | ages, number=Count("*"))
    return Summary(
        sum(row["number"] for row in rows),
        [{key: row[key] for key in ("currency", *totals)} for row in rows],
        [{key: row[key] for key in ("currency", *ages)} for row in rows if row["total"]],
    )
