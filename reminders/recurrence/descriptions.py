"""A rule in plain English, and what its author may not have expected."""

from collections.abc import Iterable
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from core.values.localtime import to_local
from core.values.text import join_words
from reminders.recurrence.pattern import Pattern
from reminders.recurrence.rule import DAY, Frequency, Rule

# Spelled out because the standard library's names follow the host's locale.
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_UNITS = dict(zip(Frequency, ("minute", "hour", "day", "week", "month", "year"), strict=True))
_WORKING_DAYS = tuple((0, weekday) for weekday in range(5))
_MAX_TIMES_LISTED = 8


def describe_once(start: datetime) -> str:
    return f"Once, on {_date(start)} at {_time(start.hour, start.minute, start.second)}"


def describe(pattern: Pattern, zone: ZoneInfo) -> str:
    rule = pattern.rule
    unit = _UNITS[rule.frequency]
    if rule.interval == 1 and rule.frequency in (DAY, Frequency.WEEKLY) and rule.weekdays == _WORKING_DAYS:
        words = ["Every weekday", *_days(pattern, with_weekdays=False)]
    else:
        words = [f"Every {unit}" if rule.interval == 1 else f"Every {rule.interval} {unit}s", *_days(pattern)]
    text = " ".join(words + _times(rule, pattern.start))
    if _day_or_last(rule):
        text = text.replace(" and last day", "") + ", or on the last day of a shorter month"
    elif rule.keeps_to_month_end and _short_months(pattern):
        text += ", or on the last day of a shorter month"
    elif rule.positions:
        text += f", but only the {_places(rule.positions)} of these in each {unit}"
    if rule.count:
        text += ", once" if rule.count == 1 else f", {rule.count:,} times"
    if rule.until:
        is_convertible = rule.until.tzinfo and date.min.year < rule.until.year < date.max.year
        until = to_local(rule.until, zone) if is_convertible else rule.until
        text += f", until {_date(until)}"
        if until.time() != time(23, 59, 59):
            text += f" at {_time(until.hour, until.minute, until.second)}"
    return text


def _day_or_last(rule: Rule) -> bool:
    """Whether it is the usual way to write "the 30th, or else the last day": BYMONTHDAY=30,-1;BYSETPOS=1."""
    one_month = rule.frequency is Frequency.MONTHLY or (rule.frequency is Frequency.YEARLY and len(rule.months) == 1)
    others = rule.weekdays or rule.year_days or rule.hours or rule.minutes or rule.seconds
    return one_month and not others and rule.positions == (1,) and rule.month_days in ((-1, 29), (-1, 30), (-1, 31))


def warnings(pattern: Pattern) -> list[str]:
    rule, found = pattern.rule, []
    if not (rule.keeps_to_month_end or rule.positions) and (short := _short_months(pattern)):
        day = max(pattern.allowed.month_days, key=abs)
        word = "yearly" if rule.frequency is Frequency.YEARLY else "monthly"
        names = [
            "February outside leap years" if month == 2 and abs(day) == 29 else _MONTHS[month - 1] for month in short
        ]
        found.append(
            f"The {_place(day)} day is skipped in months that are too short: {join_words(names)}. "
            f'To keep to the last day of the month, use "{word}" or BYMONTHDAY=-1.'
        )
    if (rule.frequency is Frequency.MONTHLY or rule.months) and any(abs(which) == 5 for which, _ in rule.weekdays):
        found.append("Most months have no 5th of a weekday, and are skipped. For the last Friday, use BYDAY=-1FR.")
    if 366 in map(abs, rule.year_days):
        found.append("Only leap years have 366 days; other years are skipped. For the last day, use BYYEARDAY=-1.")
    if 53 in map(abs, rule.weeks):
        found.append("Most years have no 53rd week, and are skipped. For the last week, use BYWEEKNO=-1.")
    return found


def never_fires(rule: Rule) -> str:
    parts = [part for part in rule.text.split(";") if part.startswith(("BY", "INTERVAL"))]
    return f"The rule never fires: from this start, no {_UNITS[rule.frequency]} fits {join_words(parts)}."


def _short_months(pattern: Pattern) -> list[int]:
    """The months that the rule visits and that can lack one of its days."""
    rule, allowed = pattern.rule, pattern.allowed
    needed = max(map(abs, allowed.month_days), default=0)
    months = set(allowed.months or range(1, 13))
    if rule.frequency is Frequency.MONTHLY:
        months &= {(pattern.start.month - 1 + step * rule.interval) % 12 + 1 for step in range(12)}
    return [
        month for month, length in ((2, 28), (4, 30), (6, 30), (9, 30), (11, 30)) if month in months and length < needed
    ]


def _days(pattern: Pattern, *, with_weekdays: bool = True) -> list[str]:
    rule, allowed = pattern.rule, pattern.allowed
    months = join_words(_MONTHS[month - 1] for month in allowed.months)
    dates = []
    if len(allowed.months) == len(allowed.month_days) == 1 and allowed.month_days[0] > 0:
        dates.append(f"{allowed.month_days[0]} {months}")
        months = ""
    elif allowed.month_days:
        noun = " day" if allowed.month_days[0] < 0 else ""
        scope = "" if rule.frequency is Frequency.MONTHLY or months else " of the month"
        dates.append(f"the {_places(allowed.month_days)}{noun}{scope}")
    if rule.year_days:
        dates.append(f"the {_places(rule.year_days)} day of the year")
    words = [f"on {' if it is '.join(dates)}"] if dates else []
    if allowed.weekdays and with_weekdays:
        names = [
            f"the {_place(which)} {_WEEKDAYS[weekday]}" if which else _WEEKDAYS[weekday]
            for which, weekday in sorted(allowed.weekdays, key=lambda pair: (pair[0] < 0, abs(pair[0])))
        ]
        if allowed.weekdays == _WORKING_DAYS:
            words.append("if it is a weekday" if dates else "on weekdays")
        else:
            words.append(f"if it is {join_words(names, 'or')}" if dates else f"on {join_words(names)}")
    if rule.weeks:
        words.append(f"in the {_places(rule.weeks)} week")
    return [*words, f"in {months}"] if months else words


def _times(rule: Rule, start: datetime) -> list[str]:
    hours, minutes, seconds = rule.hours, rule.minutes, rule.seconds
    if rule.frequency >= DAY:
        hours, minutes, seconds = hours or (start.hour,), minutes or (start.minute,), seconds or (start.second,)
        if len(hours) * len(minutes) * len(seconds) <= _MAX_TIMES_LISTED:
            return ["at " + join_words(_time(h, m, s) for h in hours for m in minutes for s in seconds)]
    elif rule.frequency is Frequency.HOURLY and hours:
        minutes = minutes or (start.minute,)
    words = []
    if minutes:
        words.append(f"at minute {join_words(minutes)}")
    if seconds and seconds != (0,):
        words.append(f"at second {join_words(seconds)}")
    if hours:
        firsts = [hour for hour in hours if hour - 1 not in hours]
        lasts = [hour for hour in hours if hour + 1 not in hours]
        words.append(
            join_words(f"from {first:02}:00 to {last:02}:59" for first, last in zip(firsts, lasts, strict=True))
        )
    return words


def _date(day: date) -> str:
    return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"


def _time(hour: int, minute: int, second: int) -> str:
    return f"{hour:02}:{minute:02}:{second:02}" if second else f"{hour:02}:{minute:02}"


def _places(numbers: Iterable[int]) -> str:
    return join_words(map(_place, sorted(numbers, key=lambda number: (number < 0, number))))


def _place(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_place(-number)} to last"
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"
