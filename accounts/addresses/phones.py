"""Reading a phone number as people write it. The digits that come out are always the digits that went in."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phonenumbers import PhoneNumber

# The library would read letters as keypad digits, and two numbers as one, so it is given only the `number` group.
_WRITTEN = re.compile(
    r"""
    (?:[^\W\d]+\.?:\ ?|tel\.?\ )?                                  # A label, as in "Mobile: "
    (?P<number>[(\ ]*+[+\uff0b]?[\d\ ()./\-\u2010-\u2015\u2212]*\d)
    (?:[\ ,;]*(?:extension|extn?|x|\#)[.:=]?\ ?\d{1,6})?           # An extension, which no text message reaches
    (?:\ ?[(\[][^\d()\[\]]*[)\]])?                                 # A note, as in "(Sam)"
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A slash after more than an area code offers a second number, and ".0" is a spreadsheet's decimal place.
_NOT_ONE_NUMBER = re.compile(r"(?:\d\D*){8}/|^\+?\d+\.0$")
# Mexico dropped the prefixes 1, 01, 044 and 045 in 2019, and address books still have them.
_OLD_MEXICAN = re.compile(r"(?:1|4[45])(\d{10})")
MEXICO, NORTH_AMERICA = 52, 1


def digits_of(text: str) -> str:
    """The number's own digits, after its plus sign if it has one. Empty unless the text is one number."""
    written = _WRITTEN.fullmatch(" ".join(text.split()))
    if not written or _NOT_ONE_NUMBER.search(number := written["number"]):
        return ""
    plus = "+" if re.search(r"[+\uff0b]", number) else ""
    return plus + "".join(str(int(digit)) for digit in re.findall(r"\d", number))


def to_e164(digits: str, country: str) -> str | None:
    """Format the result of `digits_of` as E.164, or return None if it cannot be dialled."""
    import phonenumbers

    readings = []
    for text in [f"+{digits[2:]}", digits] if digits.startswith("00") else [digits]:
        with suppress(phonenumbers.NumberParseException):
            number = phonenumbers.parse(text, country or None)
            if number.country_code == MEXICO and (old := _OLD_MEXICAN.fullmatch(str(number.national_number))):
                number = phonenumbers.PhoneNumber(MEXICO, int(old[1]))
            readings.append(number)
    found = [number for number in readings if phonenumbers.is_valid_number(number)]
    # Bare digits may be a foreign number that has lost its plus sign, so they must be in a range that is in use.
    found += [
        number
        for number in readings
        if (digits[0] in "+0" or number.country_code == NORTH_AMERICA) and _fits_numbering_plan(number)
    ]
    return phonenumbers.format_number(found[0], phonenumbers.PhoneNumberFormat.E164) if found else None


def _fits_numbering_plan(number: "PhoneNumber") -> bool:
    """Looser than "valid", which would refuse ranges that are newer than the library or are kept for examples."""
    import phonenumbers

    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return False
    plan = phonenumbers.PhoneMetadata.metadata_for_region(
        phonenumbers.region_code_for_country_code(number.country_code or 0)
    )
    pattern = plan and plan.general_desc and plan.general_desc.national_number_pattern
    return bool(pattern and re.fullmatch(pattern, phonenumbers.national_significant_number(number)))
