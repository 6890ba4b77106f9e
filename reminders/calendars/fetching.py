"""Asking a server for a calendar. No message from here quotes the address, which is a secret."""

import re
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urljoin

import requests
from requests_hardened.ip_filter import InvalidIPAddress

from core.errors import Invalid
from notifications.channels import guard
from reminders.calendars.limits import MAX_BYTES

SECONDS = 60.0  # A server puts a large calendar together before it answers.
MAX_REDIRECTS = 3
CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Answer(NamedTuple):
    data: bytes | None  # None if it has not changed.
    validators: dict[str, str]  # The headers that ask next time whether it has.


def clean_url(url: str) -> str:
    url = re.sub(r"^webcals?://", "https://", url.strip(), flags=re.IGNORECASE)
    try:
        guard.check_url(url)
    except ValueError as error:
        malformed = str(error) == guard.MALFORMED
        message = "This is not a full address. It starts with https:// or webcal://." if malformed else str(error)
        raise Invalid(message, field="url") from None
    return url


def fetch(url: str, validators: Mapping[str, str], after_request: Callable[[], None]) -> Answer:
    headers = {"Accept": "text/calendar, */*;q=0.1", **validators}
    # One byte more than the limit shows that the calendar is over it.
    with closing(guard.Client(max_length=MAX_BYTES + 1, seconds=SECONDS)) as client:
        for _ in range(MAX_REDIRECTS + 1):
            response = _get(client, url, headers)
            after_request()
            if not response.is_redirect:
                break
            url, was_secure = urljoin(url, response.headers["Location"]), url.lower().startswith("https:")
            if was_secure and not url.lower().startswith("https:"):
                raise Invalid("The server redirects to an address that is not secure.")
    if response.status_code == 304 and validators:
        return Answer(None, dict(validators))
    if response.status_code != 200:
        raise Invalid(_refusal(response.status_code))
    given = {asking: response.headers[name] for name, asking in CONDITIONS.items() if name in response.headers}
    return Answer(response.content, given)


def _get(client: guard.Client, url: str, headers: Mapping[str, str]) -> guard.Answer:
    try:
        return client.request(url, headers)
    except InvalidIPAddress:
        cause = guard.PRIVATE
    except requests.exceptions.SSLError:
        cause = "No secure connection could be made. Check the server's certificate."
    except requests.exceptions.ChunkedEncodingError:
        cause = "The answer was cut off."
    except (requests.RequestException, ValueError):
        cause = "The server could not be reached, or did not answer in time."
    raise Invalid(cause)


def _refusal(status: int) -> str:
    if status in (401, 403):
        return f"The server refuses access (HTTP {status}). Use the calendar's secret or public address."
    if status in (404, 410):
        return f"The server has no calendar at this address (HTTP {status}). It may have been reset."
    return "The server redirects too often." if 300 <= status < 400 else f"The server answered HTTP {status}."
