"""Email addresses and phone numbers: their stored form, and the keyed hash that they are found by."""

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from core.errors import Invalid
from core.keys import lookup_hash


def clean_email(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise Invalid("This is not an email address.", field="email") from None
    return text


def clean_phone(text: str) -> str:
    """The number in E.164 form."""
    import phonenumbers

    try:
        number = phonenumbers.parse(text)
        if phonenumbers.is_possible_number(number):
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    except phonenumbers.NumberParseException:
        pass
    raise Invalid("This is not a phone number with its country code, such as +14155550123.", field="phone")


def address_hash(address: str) -> str | None:
    return lookup_hash(address.lower()) if address else None
