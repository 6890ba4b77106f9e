"""Reading a rule's text, and refusing by name what cannot be expanded correctly."""

import re
import reprlib
from dataclasses import dataclass, replace
from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from math import gcd

DAY = 86_400
WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
WORDS = {
    "hourly": "FREQ=HOURLY",
    "daily": "FREQ=DAILY",
    "weekdays": "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR",
    "weekly": "FREQ=WEEKLY",
    "monthly": "FREQ=MONTHLY",
    "yearly": "FREQ=YEARLY",
}

MAX_RULE_LENGTH = 1_000
MAX_COUNT = 10_000  # Near its end, a counted rule is walked from its start.
MAX_TIMES_A_DAY = 5_000  # A day's times are held in memory. Every minute is 1,440.
MAX_GAP_YEARS = 100  # How far the search for a next occurrence goes.
MAX_CYCLE_DAYS = 100  # How long an hourly or minutely INTERVAL may take to come back to the same time of day.


class RuleError(ValueError):
    """A rule that is malformed, unsupported or never fires. The message names the part at fault."""


class Frequency(IntEnum):
    """Each value is the shortest such period, in seconds."""

    MINUTELY = 60
    HOURLY = 3_600
    DAILY = DAY
    WEEKLY = 7 * DAY
    MONTHLY = 28 * DAY
    YEARLY = 364 * DAY  # A year of 52 numbered weeks.


@dataclass(frozen=True, slots=True, eq=False)  # Hashed by identity, which makes it a cheap cache key.
class Rule:
    text: str
    frequency: Frequency
    interval: int
    count: int | None
    until: datetime | None  # Naive where it means local time.
    week_start: int
    months: tuple[int, ...]
    weeks: tuple[int, ...]
    year_days: tuple[int, ...]
    month_days: tuple[int, ...]
    weekdays: tuple[tuple[int, int], ...]  # (which, weekday): (0, 0) is every Monday and (-1, 4) the last Friday.
    hours: tuple[int, ...]
    minutes: tuple[int, ...]
    seconds: tuple[int, ...]
    positions: tuple[int, ...]
    has_by_parts: bool
    keeps_to_month_end: bool = False

    @property
    def counts_elapsed_time(self) -> bool:
        return self.frequency < DAY and not self.hours


_LIST_RANGES = {
    "BYMONTH": (1, 12),
    "BYWEEKNO": (-53, 53),
    "BYYEARDAY": (-366, 366),
    "BYMONTHDAY": (-31, 31),
    "BYHOUR": (0, 23),
    "BYMINUTE": (0, 59),
    "BYSECOND": (0, 59),
    "BYSETPOS": (-366, 366),
}
_PARTS = {"FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYDAY", *_LIST_RANGES}
_OTHER_PROPERTIES = {
    "DTSTART": "the start is given apart from it",
    "EXDATE": "excluded dates are given apart from it",
    "EXRULE": "list the excluded dates apart from it",
    "RDATE": "make a one-off for each extra date",
}


@lru_cache(maxsize=4096)
def parse(text: str) -> Rule:
    """The rule that a word or an RFC 5545 RRULE stands for."""
    if len(text) > MAX_RULE_LENGTH:
        raise RuleError(f"The rule is longer than {MAX_RULE_LENGTH:,} characters.")
    word = text.strip().lower()
    if word in WORDS:
        return replace(parse(WORDS[word]), text=word, keeps_to_month_end=word in ("monthly", "yearly"))
    parts = _split(text)
    frequency = _frequency(parts.get("FREQ"))
    longest_interval = MAX_GAP_YEARS * Frequency.YEARLY // frequency
    rule = Rule(
        text=";".join(f"{name}={value}" for name, value in parts.items()),
        frequency=frequency,
        interval=_number("INTERVAL", parts.get("INTERVAL", "1"), 1, longest_interval),
        count=_number("COUNT", parts["COUNT"], 1, MAX_COUNT) if "COUNT" in parts else None,
        until=_until(parts["UNTIL"]) if "UNTIL" in parts else None,
        week_start=_weekday("WKST", parts.get("WKST", "MO")),
        months=_numbers("BYMONTH", parts),
        weeks=_numbers("BYWEEKNO", parts),
        year_days=_numbers("BYYEARDAY", parts),
        month_days=_numbers("BYMONTHDAY", parts),
        weekdays=_weekdays(parts, frequency),
        hours=_numbers("BYHOUR", parts),
        minutes=_numbers("BYMINUTE", parts),
        seconds=_numbers("BYSECOND", parts),
        positions=_numbers("BYSETPOS", parts),
        has_by_parts=any(name.startswith("BY") for name in parts),
    )
    _check_combinations(rule, parts)
    _check_size(rule)
    return rule


def _split(text: str) -> dict[str, str]:
    body = text.strip().upper().removeprefix("RRULE:")
    for name, advice in _OTHER_PROPERTIES.items():
        if name in body:
            raise RuleError(f"{name} does not belong in the rule: {advice}.")
    if "RRULE:" in body:
        raise RuleError("Give one RRULE only.")
    if "=" not in body:
        raise RuleError(
            f"{reprlib.repr(text)} is not a rule. Use {', '.join(WORDS)} or an RRULE such as FREQ=WEEKLY;BYDAY=MO."
        )
    parts: dict[str, str] = {}
    for part in filter(str.strip, body.split(";")):
        name, _, value = map(str.strip, part.partition("="))
        if name not in _PARTS:
            raise RuleError(f"The rule part {reprlib.repr(name)} is not supported.")
        if name in parts:
            raise RuleError(f"{name} is given twice.")
        parts[name] = ",".join(item.strip() for item in value.split(","))
    return parts


def _frequency(value: str | None) -> Frequency:
    if value and value in Frequency.__members__:
        return Frequency[value]
    fault = "The rule has no FREQ" if value is None else f"FREQ {reprlib.repr(value)} is not supported"
    raise RuleError(f"{fault}. Use one of {', '.join(Frequency.__members__)}.")


def _number(name: str, value: str, low: int, high: int) -> int:
    if re.fullmatch(r"[+-]?[0-9]{1,9}", value) and low <= int(value) <= high and (int(value) or low == 0):
        return int(value)
    allowed = f"1 to {high}, or {low} to -1 to count from the end" if low < 0 else f"{low} to {high:,}"
    raise RuleError(f"{name} must be a whole number from {allowed}, not {reprlib.repr(value)}.")


def _numbers(name: str, parts: dict[str, str]) -> tuple[int, ...]:
    if name not in parts:
        return ()
    return tuple(sorted({_number(name, item, *_LIST_RANGES[name]) for item in parts[name].split(",")}))


def _weekday(name: str, value: str) -> int:
    if value not in WEEKDAYS:
        raise RuleError(f"{name} takes the days {', '.join(WEEKDAYS)}, not {reprlib.repr(value)}.")
    return WEEKDAYS.index(value)


def _weekdays(parts: dict[str, str], frequency: Frequency) -> tuple[tuple[int, int], ...]:
    if "BYDAY" not in parts:
        return ()
    span, most = ("year", 53) if frequency is Frequency.YEARLY and "BYMONTH" not in parts else ("month", 5)
    found = set()
    for item in parts["BYDAY"].split(","):
        code = item.lstrip("+-0123456789")
        weekday = _weekday("BYDAY", code)
        number = item.removesuffix(code)
        if number and (frequency < Frequency.MONTHLY or "BYWEEKNO" in parts):
            raise RuleError("A numbered BYDAY, such as 2TU, needs FREQ=MONTHLY, or FREQ=YEARLY without BYWEEKNO.")
        found.add((_number(f"BYDAY's place in the {span}", number, -most, most) if number else 0, weekday))
    return tuple(sorted(found))


def _until(value: str) -> datetime:
    try:
        if re.fullmatch(r"[0-9]{8}", value):
            return datetime.fromisoformat(f"{value}T235959")
        if re.fullmatch(r"[0-9]{8}T[0-9]{6}Z?", value):
            return datetime.fromisoformat(value)
    except ValueError as error:
        raise RuleError(f"UNTIL={value} is not a real date and time.") from error
    raise RuleError(f"UNTIL must look like 20301231, 20301231T090000 or 20301231T090000Z, not {reprlib.repr(value)}.")


def _check_combinations(rule: Rule, parts: dict[str, str]) -> None:
    yearly = rule.frequency is Frequency.YEARLY
    if rule.count and rule.until:
        raise RuleError("COUNT and UNTIL cannot be used together.")
    if rule.weeks and not yearly:
        raise RuleError("BYWEEKNO needs FREQ=YEARLY.")
    if rule.year_days and rule.frequency >= DAY and not yearly:
        raise RuleError(f"BYYEARDAY cannot be used with FREQ={rule.frequency.name}.")
    if rule.month_days and rule.frequency is Frequency.WEEKLY:
        raise RuleError("BYMONTHDAY cannot be used with FREQ=WEEKLY.")
    if [name for name in parts if name.startswith("BY")] == ["BYSETPOS"]:
        raise RuleError("BYSETPOS needs another BY part to choose from.")
    # Calendar programs disagree about these two, so any reading would surprise somebody.
    if rule.weeks and (rule.month_days or rule.year_days):
        raise RuleError("BYWEEKNO is not supported together with BYMONTHDAY or BYYEARDAY.")
    if yearly and rule.month_days and not (rule.months or rule.weekdays or rule.year_days):
        raise RuleError("BYMONTHDAY with FREQ=YEARLY is ambiguous. Add BYMONTH, or use FREQ=MONTHLY for every month.")


def _check_size(rule: Rule) -> None:
    hours = len(rule.hours) or (24 if rule.frequency < DAY else 1)
    minutes = len(rule.minutes) or (60 if rule.frequency is Frequency.MINUTELY else 1)
    seconds = len(rule.seconds) or 1
    if rule.positions and rule.frequency is Frequency.MINUTELY:
        seconds = min(seconds, len(rule.positions))
    if hours * minutes * seconds > MAX_TIMES_A_DAY:
        raise RuleError(f"BYSECOND makes the rule name more than {MAX_TIMES_A_DAY:,} times a day.")
    if rule.frequency < DAY and (rule.hours or (rule.minutes and rule.frequency is Frequency.MINUTELY)):
        step = rule.frequency * rule.interval
        if step // gcd(step, DAY) > MAX_CYCLE_DAYS:
            raise RuleError(
                f"INTERVAL={rule.interval} takes more than {MAX_CYCLE_DAYS} days to come back to the same time of day, "
                "so it is not supported with BYHOUR or BYMINUTE."
            )
