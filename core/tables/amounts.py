"""What a cell can mean as an amount."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from core.tables.cells import Cell, as_text

_CURRENCY = r"(?:[A-Z]{0,2}[$£¥¢\u20a0-\u20bf]|[A-Z]{3}|R|[Kk]r\.?|Fr\.?|Rs\.?|zł|Kč|Ft|lei|円|元)"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+(]?) ?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?P<exponent>[eE][-+]?[0-9]{1,2})?(?P<whole>[.,]--?)?"
    rf" ?(?P<close>\)?) ?{_CURRENCY}? ?(?P<end>[-)]?)"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_PLAIN = re.compile(r"-?[0-9]{1,15}")
_WITH_CENTS = re.compile(r"[$£€]?([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}\.[0-9]{2}|[0-9]{1,15}\.[0-9]{1,2})")
_LOOKALIKES = str.maketrans("\u2212\u2013\u2019", "--'")


def _number(mark: str, group: str) -> re.Pattern[str]:
    # Inner groups of two are how India writes large numbers.
    grouped = rf"[1-9]\d{{0,2}}([{group}' ])(?:(?:\d{{3}}\1)*|(?:\d\d\1)*)\d{{3}}"
    return re.compile(rf"(?:{grouped}|\d*)(?:[{mark}]\d+)?")


_WITH_POINT, _WITH_COMMA = _number(".", ","), _number(",", ".")
_FROM_POINT, _FROM_COMMA = str.maketrans("", "", ",' "), str.maketrans(",", ".", ".' ")


@lru_cache(maxsize=32_768)
def amount_readings(cell: Cell) -> tuple[Decimal | None, Decimal | None]:
    """The cell read with a decimal point and with a decimal comma. None is no amount."""
    if not isinstance(cell, str) or _PLAIN.fullmatch(cell):
        number = Decimal(as_text(cell))
        return number, number
    if usual := _WITH_CENTS.fullmatch(cell):  # A short cut: most amounts look like this, and few repeat.
        return Decimal(usual[1].replace(",", "")), None
    match = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES)) if len(cell) < 60 else None
    if match is None or (sign := _SIGNS.get("".join(match.group("sign", "inner", "close", "end")))) is None:
        return None, None
    digits, exponent = match["digits"], match["exponent"] or ""
    point = Decimal(sign + digits.translate(_FROM_POINT) + exponent) if _WITH_POINT.fullmatch(digits) else None
    comma = Decimal(sign + digits.translate(_FROM_COMMA) + exponent) if _WITH_COMMA.fullmatch(digits) else None
    if point is not None and comma is not None and point != comma:
        if exponent:  # Numbers with an exponent are never grouped.
            return (point, None) if "." in digits else (None, comma)
        if match["whole"] or (match["before"] in ("$", "£") and "," in digits):  # Neither has three decimals.
            return (point, None) if "," in digits else (None, comma)
    return point, comma
