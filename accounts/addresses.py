"""Email addresses and phone numbers: their stored form, and the keyed hash that they are found by."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from core.errors import Invalid
from core.keys import lookup_hash

SLACK_ID = re.compile(r"[UWCGD][A-Z0-9]{1,20}")
HIDDEN_URL = "(a webhook URL)"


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


def clean_slack(text: str) -> str:
    if SLACK_ID.fullmatch(text) or is_https_url(text):
        return text
    raise Invalid("Give a Slack member id, such as U012AB3CD, or an incoming webhook's https URL.", field="slack")


def shown_slack(text: str) -> str:
    """Anyone who has a webhook's URL can post to it."""
    return HIDDEN_URL if "://" in text else text


def is_https_url(text: str) -> bool:
    """Only the form is checked. Whether the host may be reached is decided at each send, as DNS can change."""
    try:
        parts = urlsplit(text)
        usable = bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        return False
    return usable and text.startswith("https://") and text.isprintable() and " " not in text


def address_hash(address: str) -> str | None:
    return lookup_hash(address.lower()) if address else None
