"""Push to Android and iOS through Firebase Cloud Messaging's HTTP v1 API."""

import re
from collections.abc import Mapping
from functools import cached_property
from time import time
from typing import Any
from urllib.parse import quote

import orjson
from django import forms
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request

from notifications.channels.base import Fault, Message, SendError
from notifications.channels.http import ApiForm, HttpTransport, json_of, succeeded
from notifications.channels.oauth import service_account, validate_key_file
from notifications.channels.session import GuardedSession
from notifications.channels.text import MAX_PUSH_TTL, fit_push, seconds_to_live

API_URL = "https://fcm.googleapis.com"
SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
MAX_PAYLOAD_BYTES = 3800  # Of 4,096 bytes. FCM adds keys of its own on the way to Apple.
FAULTS = {
    "UNREGISTERED": Fault.DEAD_ADDRESS,
    # These two concern one token or one platform, so they must not open the breaker for every other device.
    "SENDER_ID_MISMATCH": Fault.PERMANENT,
    "THIRD_PARTY_AUTH_ERROR": Fault.TRANSIENT,
}
WAITS = {429: 60, 500: 10, 503: 10}
# FCM refuses a whole message whose data has one of its own keys.
RESERVED_KEY = re.compile(r"(?:from|message_type|notification|collapse_key)\Z|google|gcm", re.IGNORECASE)


def _data(given: Mapping[str, Any]) -> dict[str, str]:
    """A message's data as FCM takes it: strings only, and `data_from` in place of a reserved key such as `from`."""
    data = {}
    for key, value in given.items():
        name = key
        while RESERVED_KEY.match(name) or (name != key and name in given):
            name = f"data_{name}"
        data[name] = value if isinstance(value, str) else orjson.dumps(value).decode()
    return data


class FcmForm(ApiForm):
    key_file = forms.CharField(
        widget=forms.PasswordInput,
        validators=[validate_key_file],
        help_text="Paste the service account's whole JSON key file.",
    )
    field_order = ["key_file"]


class Fcm(HttpTransport):
    config_form = FcmForm

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        self._credentials = service_account(config["key_file"], config.get("api_url", ""), scopes=[SCOPE])

    def send(self, message: Message) -> str:
        data = _data(message.data)
        data["notification_id"] = tag = str(message.id)
        content = fit_push(
            message,
            MAX_PAYLOAD_BYTES,
            lambda title, body: {"notification": {"title": title, "body": body}, "data": data},
        )
        ttl, is_low = seconds_to_live(message, MAX_PUSH_TTL), message.priority == "low"
        # With the tag and the collapse id, a repeat replaces what the device already shows.
        android = {"priority": "NORMAL" if is_low else "HIGH", "ttl": f"{ttl}s", "notification": {"tag": tag}}
        apns = {
            "apns-collapse-id": tag,
            "apns-priority": "5" if is_low else "10",
            "apns-expiration": str(int(time()) + ttl),
        }
        body = {"message": {"token": message.address, **content, "android": android, "apns": {"headers": apns}}}
        project = quote(str(self._credentials.project_id), safe="")
        token = self._token()
        message.ensure_in_time()
        response = self.post(
            f"{self.config.get('api_url') or API_URL}/v1/projects/{project}/messages:send",
            json=body,
            headers={"Authorization": f"Bearer {token}"},
        )
        answer = json_of(response)
        if succeeded(response):
            return str(answer.get("name", ""))
        error = answer.get("error")
        codes = [detail.get("errorCode") for detail in error.get("details", ())] if isinstance(error, dict) else []
        fault = next((FAULTS[code] for code in codes if code in FAULTS), None)
        if response.status_code == 401 and not fault:
            self._credentials.token = None
        raise self.refusal(response, fault, wait=WAITS.get(response.status_code, 0))

    @cached_property
    def _google(self) -> Request:
        return Request(GuardedSession(self.client))  # Kept, as it closes the session when it is dropped.

    def _token(self) -> str:
        if not self._credentials.valid:
            try:
                self._credentials.refresh(self._google)
            except GoogleAuthError as error:
                raise SendError(Fault.PROVIDER, f"Google gave no access token: {error.args[0]}") from None
        return str(self._credentials.token)
