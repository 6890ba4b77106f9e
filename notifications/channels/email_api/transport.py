"""Brevo, Mailgun, Postmark and Resend."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import requests
from anymail.exceptions import AnymailError, AnymailRecipientsRefused
from django import forms
from django.http import HttpRequest
from django.utils.module_loading import import_string

from notifications.channels.base import Fault, Message, Report, SendError
from notifications.channels.email_api.building import build
from notifications.channels.email_api.events import (
    CALLBACK_LOGIN,
    CallbackSecretField,
    is_about_the_account,
    read_events,
)
from notifications.channels.http import ApiForm, HttpTransport, json_of
from notifications.channels.session import GuardedSession
from notifications.channels.smtp.config import SenderField

SERVICES = {"brevo": "Brevo", "mailgun": "Mailgun", "postmark": "Postmark", "resend": "Resend"}
# Postmark answers 422 even for a bad token, an unconfirmed sender, or an account that may not send.
POSTMARK_ACCOUNT_ERRORS = (10, 100, 400, 401, 405, 412, 413, 1235, 1236)


class EmailApiForm(ApiForm):
    service = forms.ChoiceField(choices=SERVICES)
    api_key = forms.CharField(label="API key", widget=forms.PasswordInput, help_text="For Postmark, the server token.")
    from_email = SenderField()
    callback_secret = CallbackSecretField(
        "For Mailgun, its webhook signing key. For the others, a password that you make up for the callback URL."
    )
    field_order = ["service", "api_key", "from_email", "callback_secret"]


class EmailApi(HttpTransport):
    config_form = EmailApiForm

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        self._service = self.callback_name = config["service"]
        if self._service != "mailgun":
            self.callback_login = CALLBACK_LOGIN

    @cached_property
    def _backend(self) -> Any:
        options = {"server_token" if self._service == "postmark" else "api_key": self.config["api_key"]}
        if self.config.get("api_url"):
            options["api_url"] = self.config["api_url"]
        backend = import_string(f"anymail.backends.{self._service}.EmailBackend")(**options)
        backend.session = GuardedSession(self.client)
        return backend

    def send(self, message: Message) -> str:
        email = build(message, self._service, self.config["from_email"])
        try:
            self._backend.send_messages([email])
        except AnymailError as error:
            raise self._failure(error) from None
        return str(email.anymail_status.message_id or "")

    def _failure(self, error: Any) -> SendError:
        if error.response is None and isinstance(error.__cause__, requests.RequestException):
            return self.unanswered(error.__cause__)
        if error.response is None:
            return SendError(Fault.PERMANENT, str(error))
        response, text = error.response.answer, error.response.text
        if isinstance(error, AnymailRecipientsRefused):
            return self.refusal(response, Fault.PERMANENT)
        if json_of(response).get("ErrorCode") in POSTMARK_ACCOUNT_ERRORS or is_about_the_account(text):
            return self.refusal(response, Fault.PROVIDER)
        # Mailgun answers 420 where an account has written to too many recipients in a short time.
        return self.refusal(response, Fault.THROTTLED if response.status_code == 420 else None)

    def read_callback(self, request: HttpRequest) -> list[Report] | None:
        return read_events(self._service, self.config.get("callback_secret"), request)
