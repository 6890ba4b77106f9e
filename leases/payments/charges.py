"""What a lease charges for which days. Nothing here touches the database.

Amounts are in minor units, and a span of days runs from its `start` up to, but not including, its `stop`.
"""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import count, pairwise, takewhile
from typing import NamedTuple

from core.values.localtime import to_local
from core.values.periods import Period, parse_period
from core.values.spans import gaps_between
from leases.models.leases import Lease, PaymentTiming, Status
from leases.payments import money

ONE_DAY = timedelta(days=1)
YEAR = Period(years=1)
MAX_MINOR = 10**18  # Centuries of increases could outgrow the column.

Span = tuple[date, date]


class Charge(NamedTuple):
    start: date
    stop: date
    due_date: date
    amount: int


class Rates:
    """A lease's amount over time, with its steps and yearly increases."""

    def __init__(self, lease: Lease) -> None:
        self._amount = lease.amount_minor or 0
        self._steps = {
            date.fromisoformat(step["date"]): money.to_minor(Decimal(step["amount"]), lease.currency) or 0
            for step in lease.rent_steps
        }
        self._percent, self._first_increase = lease.increase_percent, lease.first_increase_on

    def changes_before(self, stop: date) -> list[date]:
        days = [day for day in self._steps if day < stop]
        if first := self._percent and self._first_increase:
            days = sorted({*days, *takewhile(lambda day: day < stop, (YEAR.after(first, n) for n in count()))})
        return days

    def on(self, day: date) -> int:
        """Each increase is rounded, and the next builds on that. A step takes the place of an increase on its day."""
        amount = self._amount
        for change in self.changes_before(day + ONE_DAY):
            if change in self._steps:
                amount = self._steps[change]
            else:
                amount = min(rounded(amount * (1 + Fraction(self._percent) / 100)), MAX_MINOR)
        return amount


class Rent:
    """The payment periods of a lease that has them. Each is counted from one anchor, so none drifts."""

    def __init__(self, lease: Lease) -> None:
        self.first_day, self.stop = charged_days(lease)
        if lease.state == Status.CANCELLED and lease.ended_at:  # The day on which it was cancelled is charged.
            self.stop = min(self.stop, lease.ended_at.astimezone(lease.zone).date() + ONE_DAY)
        self._period = parse_period(lease.payment_period)
        self._anchor = lease.periods_from or self.first_day
        self._in_arrears = lease.payment_timing == PaymentTiming.ARREARS
        self._share = share_of_amount(lease.payment_period, lease.amount_period) or Fraction(1)
        self._rates = Rates(lease)

    def period_start(self, day: date) -> date:
        """Where the period that has this day begins, within the term."""
        return max(self.first_day, self._start(self._number(day)))

    def first_unbilled_day(self, today: date) -> date:
        """Where the first period begins that falls due today or later."""
        start = self.period_start(today)
        return start if self._in_arrears or start >= today else self._start(self._number(today) + 1)

    def charges(self, since: date, covered: Iterable[Span] = ()) -> Iterator[Charge]:
        """One for each period from this day to the lease's end, less the days that are `covered`."""
        since = max(since, self.first_day)
        for start, stop in gaps_between(covered, since, self.stop):
            number = self._number(start)
            whole_start, day = self._start(number), start
            while day < stop:
                whole_stop = self._start(number + 1)
                until = min(whole_stop, stop)
                amount = self._price(number, (whole_start, whole_stop), (day, until))
                yield Charge(day, until, until - ONE_DAY if self._in_arrears else day, min(amount, MAX_MINOR))
                number, whole_start, day = number + 1, whole_stop, until

    def _start(self, number: int) -> date:
        return self._period.after(self._anchor, number)

    def _number(self, day: date) -> int:
        number = int((day - self._anchor).days // self._period.rough_days)
        while self._start(number) > day:
            number -= 1
        while self._start(number + 1) <= day:
            number += 1
        return number

    def _price(self, number: int, whole: Span, part: Span) -> int:
        """Part of a period costs its share of the days. Running totals are rounded, so the parts sum to the whole."""
        changes = [day for day in self._rates.changes_before(whole[1]) if day > whole[0]]
        if part == whole and not changes:
            return self._instalment(number, whole[0])

        def total_before(day: date) -> int:
            edges = pairwise([whole[0], *(change for change in changes if change < day), day])
            weighted = sum(self._instalment(number, start) * (stop - start).days for start, stop in edges)
            return rounded(Fraction(weighted, (whole[1] - whole[0]).days))

        return total_before(part[1]) - total_before(part[0])

    def _instalment(self, number: int, day: date) -> int:
        """The whole period at this day's rate. The odd cents are spread, so that a year's instalments sum to it."""
        amount, parts = self._rates.on(day) * self._share.numerator, self._share.denominator
        return amount * (number + 1) // parts - amount * number // parts


def rent_on(lease: Lease, day: date) -> Decimal | None:
    """The lease's amount as its steps and increases have it on this day."""
    return None if lease.amount_minor is None else money.from_minor(Rates(lease).on(day), lease.currency)


def charged_days(lease: Lease) -> Span:
    """The term as days. One that is not in whole days counts to the nearest day, so no stub of hours is charged."""
    start = lease.starts_at and to_local(lease.starts_at, lease.zone)
    first = start.date() if start else date.min
    if lease.ends_at is None:
        return first, date.max
    end = to_local(lease.ends_at, lease.zone)
    if lease.whole_days or start is None:
        return first, end.date()
    return first, first + timedelta(max(1, round((end - start) / ONE_DAY)))


@lru_cache(maxsize=256)
def share_of_amount(payment_period: str, amount_period: str) -> Fraction | None:
    """How much of the amount one payment is. None where one period is in months and the other in days."""
    if amount_period in ("", payment_period):
        return Fraction(1)
    (months, days), (of_months, of_days) = (
        (period.years * 12 + period.months, period.weeks * 7 + period.days)
        for period in map(parse_period, (payment_period, amount_period))
    )
    if months * of_days != days * of_months:
        return None
    return Fraction(months + days, of_months + of_days)


def rounded(amount: Fraction) -> int:
    """Halves go up."""
    return (2 * amount.numerator + amount.denominator) // (2 * amount.denominator)
