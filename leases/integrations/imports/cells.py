"""What the cells and headings of a contract register say: lengths of time, billing and increases."""

import re
from decimal import Decimal
from functools import lru_cache

from core.errors import Invalid
from core.transfer.tables.cells import name_key
from core.transfer.tables.ends import is_open_end
from core.values.periods import UNIT_WORDS, read_period
from leases.models.leases import PaymentTiming

EACH_PAYMENT = "payment"
AS_FRACTION = "fraction"
NOTHING = frozenset({"0", "00", "no", "none", "nil", "na"})  # These two as `name_key` leaves them.
ROLLING = frozenset({"rolling", "periodic", "evergreen", "monthtomonth", "monthly", "monthlyrolling", "rollingmonthly"})
ONCE = re.compile(r"one.?(off|time)|once|up.?front|lump sum|ad.?hoc", re.IGNORECASE)
TIMING = re.compile(r"\b(?:in )?(advance|arrear)s?\b", re.IGNORECASE)
FILLER = re.compile(r"\b(rolling|(prior |written ){0,2}notice|payable|paid|billed)\b|[()]", re.IGNORECASE)
FRACTION = re.compile(r"([0-9]{1,3}[.,][0-9]{1,2}) *([a-z]*)", re.IGNORECASE)
PERCENT = re.compile(r"\+?([0-9]{1,3}(?:[.,][0-9]{1,20})?) ?(%?)(?: ?(?:p\.?a\.?|per annum|a year|per year|fixed))?")
AMOUNT_HEADINGS = {
    "P1Y": r"annual|annum|yearly|\b(year|yr|p ?a)\b",
    "P3M": r"quarter|\bqtr\b",
    "P1M": r"month|\b(mth|p ?c ?m)\b",
    "P1W": r"week|\b(wk|p ?w)\b",
    EACH_PAYMENT: r"(per|each) (payment|period|invoice)|instal+ment|^payment amount$",
}


def is_nothing(text: str) -> bool:
    return not text or name_key(text) in NOTHING


def heading_unit(heading: str) -> str:
    """The unit of "Term (months)", or "" if the heading names none or several."""
    units = {UNIT_WORDS.get(word.removesuffix("s")) for word in _words(heading) if len(word) > 1} - {None}
    return str(units.pop()) if len(units) == 1 else ""


def heading_amount_period(heading: str) -> str:
    """What the amounts under "Rent p.a." are for, or "" if the heading does not say."""
    words = " ".join(_words(heading))
    if re.search(r"\b(half|semi|bi|two|four|six)", words):  # "Half-yearly rent" is not a year's.
        return ""
    found = [period for period, pattern in AMOUNT_HEADINGS.items() if re.search(pattern, words)]
    return found[0] if len(found) == 1 else ""


@lru_cache(maxsize=1024)
def read_length(text: str, unit: str) -> str:
    """A period as ISO 8601, or "" for none. A bare number raises `unit_needed`, unless there is a unit for it."""
    if is_nothing(text) or re.fullmatch(r"0 *[a-z]+", text):
        return ""
    unit = unit.removesuffix("s")
    text = FILLER.sub(" ", text.replace("(s)", "")).strip(" ,")
    if match := FRACTION.fullmatch(text):
        count = Decimal(match[1].replace(",", "."))
        if not (match[2] or unit):
            text = "1"  # Only to raise for the missing unit.
        elif UNIT_WORDS.get((match[2] or unit).lower().removesuffix("s")) == "year" and count * 12 % 1 == 0:
            text = f"{count * 12:.0f} months" if count % 1 else f"{count:.0f} years"
    return str(read_period(text, unit=unit))


def read_term(text: str, unit: str) -> str:
    """A lease that runs from month to month has no term."""
    return "" if name_key(text) in ROLLING or (text and is_open_end(text)) else read_length(text, unit)


def read_billing(text: str, unit: str) -> str:
    """The period in "Quarterly in advance"."""
    return "" if ONCE.fullmatch(text) else read_length(TIMING.sub("", text) or text, unit)


def read_timing(text: str) -> str:
    found = TIMING.search(text)
    return "" if not found else PaymentTiming.ADVANCE.value if found[1].lower() == "advance" else "arrears"


def read_amount_period(text: str) -> str:
    is_each = name_key(text) == EACH_PAYMENT or heading_amount_period(text) == EACH_PAYMENT
    return EACH_PAYMENT if is_each else read_length(text, "")


def read_percent(text: str, heading: str, unit: str) -> Decimal | None:
    """None for an increase that is no fixed percentage, such as "RPI". A bare number below 1 needs a unit."""
    if is_nothing(text):
        return Decimal(0)
    if not (match := PERCENT.fullmatch(text.lower())):
        return None
    number = Decimal(match[1].replace(",", "."))
    if not match[2] and 0 < number < 1:  # A workbook holds 3% as 0.03, whatever its heading says.
        if not unit:
            raise Invalid(f"It could be {number}% or {(number * 100).normalize():f}%.", code="unit_needed")
        return round(number * 100, 4) if unit == AS_FRACTION else number
    if number and not (match[2] or re.search(r"%|percent|pct", heading.lower())):
        raise Invalid(f'It could be money or a percentage. Write "{match[1]}%", or put % into the heading.')
    return number


def _words(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
