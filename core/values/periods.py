"""Lengths of time in calendar units, such as three months, and counting with them."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import TypeVar

from core.errors import Invalid
from core.values.durations import in_units

D = TypeVar("D", bound=date)

UNITS = ("year", "month", "week", "day")
MAX_YEARS = 999  # The longest ground leases.
ISO = re.compile(r"P(?:(\d{1,6})Y)?(?:(\d{1,6})M)?(?:(\d{1,6})W)?(?:(\d{1,6})D)?", re.ASCII)
PART = re.compile(
    r"(\d{1,6}|[a-z]+(?=[ -]))[ -]*(?:calendar )?([a-z]+)(?:\(s\)|['\u2019.])*(?:,? and |,? |$)", re.ASCII
)
NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "nine": 9, "twelve": 12}
UNIT_WORDS = {
    **dict.fromkeys(("y", "yr", "year"), "year"),
    **dict.fromkeys(("m", "mo", "mth", "month"), "month"),
    **dict.fromkeys(("w", "wk", "week"), "week"),
    **dict.fromkeys(("d", "day"), "day"),
}
FREQUENCIES = {
    "daily": "P1D",
    **dict.fromkeys(("weekly", "week", "pw"), "P1W"),
    **dict.fromkeys(("fortnightly", "fortnight"), "P2W"),
    "fourweekly": "P4W",
    **dict.fromkeys(("monthly", "month", "pcm", "monthtomonth"), "P1M"),
    **dict.fromkeys(("quarterly", "quarter"), "P3M"),
    **dict.fromkeys(("halfyearly", "halfyear", "sixmonthly", "semiannual", "semiannually"), "P6M"),
    **dict.fromkeys(("yearly", "year", "annual", "annually", "annum", "pa"), "P1Y"),
}


@dataclass(frozen=True, slots=True)
class Period:
    """It keeps the units that it was given in. `str()` gives ISO 8601, which is how it is stored."""

    years: int = 0
    months: int = 0
    weeks: int = 0
    days: int = 0

    def __str__(self) -> str:
        return "P" + "".join(f"{count}{unit[0].upper()}" for count, unit in self.parts)

    @property
    def parts(self) -> list[tuple[int, str]]:
        counts = (self.years, self.months, self.weeks, self.days)
        return [(count, unit) for count, unit in zip(counts, UNITS, strict=True) if count]

    @property
    def in_words(self) -> str:
        return " and ".join(in_units(*part) for part in self.parts)

    @property
    def rough_days(self) -> float:
        """With months of average length. It serves to compare periods, never to find a date."""
        return (self.years * 12 + self.months) * 365.25 / 12 + self.weeks * 7 + self.days

    def after(self, anchor: D, times: int = 1, *, day: int = 0) -> D:
        """The anchor plus this period so many times, in one step. A month that is too short gives its last day.

        Count a series from its first date, or 31 January leads to the 28th for good. `day` is the day of the month
        to aim for, where the anchor is itself such a shortened date. A local time keeps its time of day.
        """
        if months := (self.years * 12 + self.months) * times:
            year, month = divmod(anchor.year * 12 + anchor.month - 1 + months, 12)
            anchor = anchor.replace(year, month + 1, min(day or anchor.day, monthrange(year, month + 1)[1]))
        return anchor + timedelta((self.weeks * 7 + self.days) * times)

    def before(self, anchor: D) -> D:
        return self.after(anchor, -1)


@lru_cache(maxsize=512)
def parse_period(text: str, field: str = "") -> Period:
    """Read ISO 8601, as in P1Y, P3M, P2W or P30D."""
    if not (match := ISO.fullmatch(text.upper())):
        raise Invalid("Expected a period in years, months, weeks or days, such as P1Y, P3M, P2W or P30D.", field=field)
    period = Period(*(int(count or 0) for count in match.groups()))
    if not 0 < period.rough_days <= MAX_YEARS * 365.25:
        raise Invalid(f"A period must be from 1 day to {MAX_YEARS} years.", field=field)
    return period


def read_period(text: str, *, unit: str = "") -> Period:
    """Read "3 years", "1 year 6 months", "quarterly" or ISO 8601. A bare number is in `unit`, and needs one."""
    words = re.sub(r"^(every|per|each) | notice$", "", " ".join(text.lower().split()))
    if bare := re.fullmatch(r"(\d{1,6})(\.0+)?", words, re.ASCII):
        if not unit:
            raise Invalid(f"{bare[1]} needs a unit: days, weeks, months or years.", code="unit_needed")
        words = f"{bare[1]} {unit}"
    if iso := FREQUENCIES.get(re.sub(r"[ .-]", "", words)) or (ISO.fullmatch(words.upper()) and words):
        return parse_period(iso)
    counts: dict[str, int] = {}
    position = 0
    while not counts or position < len(words):
        part = PART.match(words, position)
        name = part and UNIT_WORDS.get(part[2].removesuffix("s"))
        if not (part and name) or name in counts or not (part[1].isdigit() or part[1] in NUMBERS):
            raise Invalid("Write a length of time as in 3 years, 90 days or quarterly.")
        counts[name], position = NUMBERS.get(part[1]) or int(part[1]), part.end()
    return parse_period(str(Period(*(counts.get(name, 0) for name in UNITS))))


def period_in_words(text: str) -> str:
    """A stored period as in "1 year and 6 months". An empty one stays empty."""
    return text and parse_period(text).in_words
