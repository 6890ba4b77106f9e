"""What every HTTP transport shares: the guarded client, and one reading of statuses and `Retry-After`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from time import time
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import orjson
import requests
from django import forms
from django.utils.http import parse_http_date_safe
from requests_hardened.ip_filter import InvalidIPAddress
from yarl import URL

from notifications.channels import guard
from notifications.channels.base import Fault, SendError, Transport, secret_fields
from notifications.channels.guard import Answer
from notifications.channels.server_slots import server_slot

MIN_SECRET_LENGTH = 6  # A shorter part of a URL, such as "api", is an ordinary word.
MAX_QUOTE_LENGTH = 500
FORM_TYPE = "application/x-www-form-urlencoded"


def fault_of(status: int) -> Fault:
    """What a status other than 2xx means, where the provider's own error code says nothing more."""
    if status < 400 or status in (401, 402, 403, 404, 502, 503, 504):
        return Fault.PROVIDER
    if status == 429:
        return Fault.THROTTLED
    return Fault.TRANSIENT if status == 408 or status >= 500 else Fault.PERMANENT


def retry_after(response: Answer) -> float | None:
    """The seconds that an answer asks us to wait. Brevo has a header of its own for them."""
    value = (response.headers.get("Retry-After") or response.headers.get("X-Sib-Ratelimit-Reset", "")).strip()
    if value.isdecimal():
        return float(value)
    moment = parse_http_date_safe(value)
    return max(0.0, moment - time()) if moment else None


def json_of(response: Answer) -> dict[str, Any]:
    """The answer's JSON object, or an empty one: error pages often come from a proxy in front of the provider."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(data := orjson.loads(response.content), dict):
            return data
    return {}


def succeeded(response: Answer) -> bool:
    return 200 <= response.status_code < 300


class ApiForm(forms.Form):
    api_url = forms.CharField(
        label="API address", required=False, help_text="Leave it empty, unless you use another region or a stand-in."
    )

    def clean_api_url(self) -> str:
        url: str = self.cleaned_data["api_url"]
        try:
            if url:
                guard.check_url(url)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        return url.rstrip("/")


class HttpTransport(Transport):
    # Whether each address is a server of its own. Its failures are then its message's, and never open a breaker.
    posts_to_address: ClassVar[bool] = False

    @cached_property
    def client(self) -> guard.Client:
        return guard.Client()

    def close(self) -> None:
        self.client.close()

    def post(
        self,
        url: str,
        *,
        data: bytes = b"",
        form: Mapping[str, Any] | None = None,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        """Return any answer at all, or raise `SendError`. The body is one of `data`, `form` and `json`."""
        try:
            if form is not None:
                data = URL.build(query=form).raw_query_string.encode()  # `urlencode` takes six times as long.
                headers = {"Content-Type": FORM_TYPE, **(headers or {})}
            elif json is not None:
                data, headers = orjson.dumps(json), {"Content-Type": "application/json", **(headers or {})}
            return self.client.request(url, headers or {}, data)
        except (requests.RequestException, ValueError) as error:
            raise self.unanswered(error) from None

    def post_to_server(self, server: str, url: str, faults: Mapping[int, Fault], **options: Any) -> None:
        """Post to one of many servers, or raise `SendError`. `faults` has the statuses with a meaning of their own."""
        with server_slot(server):
            response = self.post(url, **options)
            if not succeeded(response):
                raise self.refusal(response, faults.get(response.status_code))

    def unanswered(self, error: Exception) -> SendError:
        """The error for a request that got no answer."""
        hopeless = Fault.PERMANENT if self.posts_to_address else Fault.PROVIDER
        if isinstance(error, InvalidIPAddress):
            return SendError(hopeless, guard.PRIVATE)
        if isinstance(error, ValueError):
            return SendError(hopeless, "The URL, or a credential, has characters that HTTP cannot carry.")
        return SendError(self._own(Fault.PROVIDER), _silence(error))

    def refusal(self, response: Answer, fault: Fault | None = None, *, wait: float = 0) -> SendError:
        """The error for an answer that is not a success. `wait` is the delay where the answer names none."""
        text = response.content.decode(errors="replace")
        for secret in sorted(self._secrets(response), key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        if response.is_redirect:
            text = "Redirects are not followed."
        reply = f"HTTP {response.status_code} {' '.join(text.split())[:MAX_QUOTE_LENGTH]}".strip()
        fault = self._own(fault or fault_of(response.status_code))
        return SendError(fault, reply, retry_after=retry_after(response) or wait or None)

    def _own(self, fault: Fault) -> Fault:
        """A provider's fault becomes the message's own where each address is a separate server."""
        return Fault.TRANSIENT if self.posts_to_address and fault is Fault.PROVIDER else fault

    def _secrets(self, response: Answer) -> set[str]:
        """What an error page might repeat back."""
        found = [str(self.config.get(name) or "") for name in secret_fields(self.config_form)]
        found.append(response.request_headers.get("Authorization", "").rpartition(" ")[2])
        if self.posts_to_address:
            url = urlsplit(response.url)
            found += [*url.path.split("/"), *(pair.split("=", 1)[-1] for pair in url.query.split("&"))]
            found.append(url.password or "")
        return {form for secret in found for form in (secret, unquote(secret)) if len(form) >= MIN_SECRET_LENGTH}


def _silence(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "No secure connection could be made. Check the server's certificate."
    if isinstance(error, requests.ConnectTimeout):
        return "The server did not take the connection in time."
    if isinstance(error, requests.ReadTimeout):
        return "No full answer came in time, so it may have arrived."
    return f"The connection failed: {error}."
