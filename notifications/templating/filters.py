"""Template filters that write dates, numbers and plurals as the reader does. Babel is loaded when one is first used."""

import re
import reprlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

from core.language import formats
from core.values import durations, localtime
from core.values.money.currencies import DECIMAL_PLACES

if TYPE_CHECKING:
    from babel import Locale

STYLES = ("short", "medium", "long", "full")
PLURAL_FORMS = ("zero", "one", "two", "few", "many", "other")
MAX_DIGITS = 18
MAX_PLACES = 9


class Reader(NamedTuple):
    locale: str = ""
    zone: str = "UTC"
    grammar: str = ""  # The language of the template's words, where that is known.


class BadValue(Exception):
    """A filter cannot use what it was given. The message goes on from "the filter `date` ..."."""


reader: ContextVar[Reader] = ContextVar("reader")


def _locale() -> "Locale":
    return formats.babel_locale(reader.get().locale)


def _moment(value: Any) -> date | time:
    """An instant comes back in the reader's zone. A day, or a time with no offset, is the same everywhere."""
    zone = localtime.zone(reader.get().zone)
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if type(value) in (int, float):
            return datetime.fromtimestamp(value, UTC).astimezone(zone)
        if len(value) == len("2027-01-08") and value[4] == "-":
            return date.fromisoformat(value)
        if value[2:3] == ":":
            return time.fromisoformat(value).replace(tzinfo=None)
        moment = datetime.fromisoformat(value)
        return moment.astimezone(zone) if moment.tzinfo else moment
    raise BadValue(f"needs a date or time such as 2027-01-08T16:00:00Z, and was given {reprlib.repr(value)}")


def _style(style: Any) -> Any:
    if style not in STYLES:
        raise BadValue(f"has no style {reprlib.repr(style)}. Its styles are {', '.join(STYLES)}")
    return style


def _decimal(value: Any) -> Decimal:
    with suppress(ArithmeticError):
        if (exact := Decimal(str(value))).is_finite() and exact.adjusted() < MAX_DIGITS:
            return exact if _places(exact) <= MAX_PLACES else round(exact, MAX_PLACES).normalize()
    raise BadValue(f"needs a number of up to {MAX_DIGITS} digits, such as 1234.5, and was given {reprlib.repr(value)}")


def _places(value: Decimal) -> int:
    return max(0, -int(value.as_tuple().exponent))


def date_filter(value: Any, style: str = "long") -> str:
    from babel.dates import format_date

    if isinstance(moment := _moment(value), time):
        raise BadValue(f"needs a date, and was given only the time {value}")
    return format_date(moment, _style(style), _locale())


def time_filter(value: Any, style: str = "short") -> str:
    from babel.dates import format_time

    if not isinstance(moment := _moment(value), datetime | time):
        raise BadValue(f"needs a time, and was given only the day {value}")
    if _style(style) in ("long", "full") and moment.tzinfo is None:
        style = "medium"  # The longer ones name a zone, and this time has none.
    return format_time(moment, style, locale=_locale())


def datetime_filter(value: Any, style: str = "long") -> str:
    day = date_filter(value, style)
    return (
        formats.join_day_and_time(day, time_filter(value), _locale()) if isinstance(_moment(value), datetime) else day
    )


def number_filter(value: Any, places: int | None = None) -> str:
    exact = _decimal(value)
    if places is not None and (type(places) is not int or not 0 <= places <= MAX_PLACES):
        raise BadValue(f"shows 0 to {MAX_PLACES} decimal places")
    return formats.amount_in(_locale(), exact, "", _places(exact.normalize()) if places is None else places)


def money_filter(value: Any, currency: str) -> str:
    if (code := str(currency).upper()) not in DECIMAL_PLACES:
        raise BadValue(f"needs an ISO 4217 code such as EUR, and was given {reprlib.repr(currency)}")
    return formats.amount_in(_locale(), _decimal(value), code, DECIMAL_PLACES[code])


def duration_filter(value: Any) -> str:
    """Seconds, exactly: 5400 is "1 hour, 30 minutes"."""
    from babel.units import format_unit

    left = round(abs(_decimal(value)))
    parts: list[str] = []
    for unit, size in durations.UNITS:
        count, left = divmod(left, size)
        if count or (size == 1 and not parts):
            parts.append(format_unit(count, f"duration-{unit}", locale=_locale()))
    return formats.join_units(parts, _locale())


def plural_filter(value: Any, one: str | None = None, other: str | None = None, **forms: str) -> str:
    """The form for this count, with each # replaced by the count."""
    if other is None or not set(forms) <= set(PLURAL_FORMS):
        raise BadValue(f"needs forms, as in plural(one='# item', other='# items'). They are {', '.join(PLURAL_FORMS)}")
    count, given = _decimal(value).normalize(), {**forms, "one": one}
    form = formats.babel_locale(reader.get().grammar or reader.get().locale).plural_form(Decimal(f"{count:f}"))
    # A template for every language is also read by people whose own has no singular.
    words = given.get({0: "zero", 1: "one"}.get(count, form))  # type: ignore[call-overload]
    words = next(each for each in (words, given.get(form), other) if each is not None)
    return str(words).replace("#", number_filter(count))


def _checked(name: str, write: Callable[..., str]) -> Callable[..., str]:
    """A null shows as nothing, as it does elsewhere, and a refusal names the filter."""

    @wraps(write)
    def apply(value: Any, *args: Any, **options: Any) -> str:
        try:
            return "" if value is None or value == "" else write(value, *args, **options)
        except TypeError:
            raise BadValue(f"the filter `{name}` is written as in {{{{ value|{USAGE[name]} }}}}") from None
        except BadValue as error:
            raise BadValue(f"the filter `{name}` {error}") from None

    return apply


_FILTERS: dict[str, tuple[Callable[..., str], str]] = {
    "date": (date_filter, "date('full')"),
    "time": (time_filter, "time('short')"),
    "datetime": (datetime_filter, "datetime('full')"),
    "number": (number_filter, "number(2)"),
    "money": (money_filter, "money('EUR')"),
    "duration": (duration_filter, "duration"),
    "plural": (plural_filter, "plural(one='# item', other='# items')"),
}
USAGE = {name: usage for name, (_, usage) in _FILTERS.items()}
FILTERS = {name: _checked(name, write) for name, (write, _) in _FILTERS.items()}
NEEDS_ZONE = re.compile(r"(?:\|\s*|\bfilter\s+|\bmap\(\s*['\"])(?:date|time|datetime)\b")
