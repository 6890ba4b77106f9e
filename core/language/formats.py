"""Dates, lengths of time and amounts for a reader, in the current locale.

English keeps Duebell's own style, and does not load Babel. Nothing that is written here is ever read back.
"""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from core.language.speaking import current_locale
from core.language.tags import fallbacks
from core.values import durations
from core.values.text import long_date

if TYPE_CHECKING:
    from babel import Locale


@lru_cache(maxsize=256)
def babel_locale(tag: str) -> "Locale":
    """The nearest locale that Babel has data for. British English is the nearest to Duebell's own style."""
    from babel import Locale, UnknownLocaleError

    for each in fallbacks(tag):
        try:
            return Locale.parse(each, sep="-")
        except (UnknownLocaleError, ValueError):
            continue
    return Locale("en", "GB")


def day(value: date, *, weekday: bool = False) -> str:
    """As in "8 January 2027" or "Friday 8 January 2027"."""
    if not (tag := current_locale()):
        return long_date(value, weekday=weekday)
    from babel.dates import format_date

    return format_date(value, "full" if weekday else "long", babel_locale(tag))


def clock(local: datetime) -> str:
    """As in "17:00"."""
    if not (tag := current_locale()):
        return f"{local:%H:%M}"
    from babel.dates import format_time

    return format_time(local.time(), "short", locale=babel_locale(tag))


def day_and_time(local: datetime, *, weekday: bool = False) -> str:
    """As in "8 January 2027 at 17:00" or "Friday 8 January 2027, 17:00"."""
    words = day(local, weekday=weekday), clock(local)
    if not (tag := current_locale()):
        return (", " if weekday else " at ").join(words)
    return join_day_and_time(*words, babel_locale(tag))


def join_day_and_time(day: str, time: str, locale: "Locale") -> str:
    return str(locale.datetime_formats["long"]).replace("'", "").format(time, day)


def in_units(count: int, unit: str) -> str:
    """As in "3 days". The unit is a second, minute, hour, day, week, month or year."""
    if not (tag := current_locale()):
        return durations.in_units(count, unit)
    from babel.units import format_unit

    return format_unit(count, f"duration-{unit}", locale=babel_locale(tag))


def duration(seconds: int) -> str:
    """Exactly, in the largest unit that divides it."""
    return in_units(*durations.exact_units(seconds))


def join_units(parts: Sequence[str], locale: "Locale") -> str:
    """As in "1 hour, 30 minutes".

    Babel's `format_list` fails, or repeats a part, where a language inherits some of its patterns, as German does.
    """
    patterns: dict[str, str] = {}
    for style in ("standard", "unit-short", "unit"):
        patterns.update(locale.list_patterns.get(style, {}))
    joints = ["2"] if len(parts) == 2 else ["start", *["middle"] * (len(parts) - 3), "end"]
    text = parts[0]
    for joint, part in zip(joints, parts[1:], strict=False):
        text = patterns[joint].format(text, part)
    return text


def number(value: int) -> str:
    if not (tag := current_locale()):
        return f"{value:,}"
    from babel.numbers import format_decimal

    return format_decimal(value, locale=babel_locale(tag))


def amount(value: Decimal | None, currency: str) -> str:
    """As in "1,950.00 EUR", with as many decimal places as the value has."""
    if value is None:
        return ""
    if not (tag := current_locale()):
        return f"{value:,f} {currency}".rstrip()
    return amount_in(babel_locale(tag), value, currency, max(0, -int(value.as_tuple().exponent)))


def amount_in(locale: "Locale", value: Decimal, currency: str, places: int) -> str:
    """The places are the caller's, because CLDR drops some that ISO 4217 has, and would round what is owed."""
    from babel.numbers import parse_pattern

    usual = locale.currency_formats["standard"] if currency else locale.decimal_formats[None]
    pattern = parse_pattern(usual.pattern)
    pattern.frac_prec = (places, places)
    return str(pattern.apply(value, locale, currency=currency or None, currency_digits=False))
