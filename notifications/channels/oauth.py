"""OAuth 2.0 access tokens: asking an issuer for one, sharing it among connections, and Google's key files."""

import threading
from collections.abc import Callable, Mapping
from contextlib import closing
from time import time
from typing import Any

import orjson
from django import forms
from google.auth.exceptions import GoogleAuthError
from google.oauth2.service_account import Credentials

from notifications.channels import guard
from notifications.channels.base import Fault, SendError
from notifications.channels.http import MAX_QUOTE_LENGTH, HttpTransport, json_of, retry_after, succeeded

GOOGLE_TOKEN_URL = "https://oauth2.googleapis.com/token"  # noqa: S105
RENEW_EARLY_SECONDS = 300  # So that no token runs out on its way to the server.
SECRET_PARAMETERS = ("client_secret", "refresh_token", "assertion")
ADVICE = {
    "invalid_client": "Check the client ID and the client secret, which may have expired.",
    "invalid_grant": "The refresh token or key has expired or been revoked, or the mailbox does not exist.",
    "unauthorized_client": "An administrator has yet to allow this app to send mail.",
}


def request_token(issuer: str, url: str, grant: Mapping[str, str]) -> dict[str, Any]:
    """The issuer's answer, which has an `access_token`. Anything else raises `SendError`."""
    try:
        with closing(HttpTransport({})) as http:
            response = http.post(url, form=grant)
    except SendError as error:
        raise SendError(Fault.PROVIDER, f"{issuer} gave no access token. {error.reply}") from None
    answer = json_of(response)
    token = answer.get("access_token")
    if succeeded(response) and token and isinstance(token, str) and token.isascii():
        return answer
    code = str(answer.get("error", ""))
    said = f"HTTP {response.status_code} {code} {answer.get('error_description', '')}"
    for secret in filter(None, map(grant.get, SECRET_PARAMETERS)):
        said = said.replace(secret, "[hidden]")
    reply = " ".join(f"{issuer} gave no access token. {ADVICE.get(code, '')} It said: {said}".split())
    fault = Fault.THROTTLED if response.status_code == 429 else Fault.PROVIDER
    raise SendError(fault, reply[:MAX_QUOTE_LENGTH], retry_after=retry_after(response))


class SharedToken:
    """One account's access token. While one thread renews it the others wait, so the issuer is asked once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._token = ""
        self._renew_at = 0.0

    @property
    def is_fresh(self) -> bool:
        return time() < self._renew_at

    def get(self, request: Callable[[], Mapping[str, Any]]) -> str:
        # Behind a silent issuer, threads that each took their turn would outlast their messages' claims.
        if not self._lock.acquire(timeout=guard.REQUEST_SECONDS):
            raise SendError(Fault.PROVIDER, "No access token came in time.")
        try:
            if not self.is_fresh:
                answer = request()
                lifetime = str(answer.get("expires_in", ""))
                self._token = answer["access_token"]
                self._renew_at = time() + (int(lifetime) if lifetime.isdecimal() else 0) - RENEW_EARLY_SECONDS
            return self._token
        finally:
            self._lock.release()

    def discard(self, token: str) -> None:
        """Forget a token that a server has refused, unless it has been replaced already."""
        if token == self._token:
            self._renew_at = 0.0


def google_token_url(api_url: str) -> str:
    return f"{api_url}/token" if api_url else GOOGLE_TOKEN_URL


def service_account(key_file: str, api_url: str = "", **options: Any) -> Any:
    """Only the key and its names are read. A key file's own URLs could send requests anywhere."""
    key = orjson.loads(key_file)
    info = {name: key[name] for name in ("project_id", "client_email", "private_key")}
    info |= {"private_key_id": key.get("private_key_id"), "token_uri": google_token_url(api_url)}
    return Credentials.from_service_account_info(info, **options)  # type: ignore[no-untyped-call]


def validate_key_file(key_file: str) -> None:
    try:
        service_account(key_file)
    except (ValueError, KeyError, TypeError, GoogleAuthError):
        raise forms.ValidationError("This is not a key file with project_id, client_email and private_key.") from None
