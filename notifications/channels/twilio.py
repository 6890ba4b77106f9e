"""SMS through Twilio, and the callbacks that it signs."""

import hmac
import logging
from base64 import b64encode
from functools import cached_property
from time import time
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.http import HttpRequest

from notifications.channels.base import Fault, Message, Receipt, Report, callback_url
from notifications.channels.guard import Answer
from notifications.channels.http import ApiForm, HttpTransport, json_of, succeeded
from notifications.channels.text import cut, plain, seconds_to_live, utf16_units

logger = logging.getLogger(__name__)

API_URL = "https://api.twilio.com"
MAX_BODY_LENGTH = 1600
MAX_VALIDITY = 36_000
# Error codes that say that no later message will reach the number, and the cause that it is suppressed with.
DEAD_NUMBERS = {
    **dict.fromkeys(["21211", "21265", "21268"], "bounce"),  # Not a number, a short code, a premium number.
    **dict.fromkeys(["21614", "21635", "30006"], "bounce"),  # A landline.
    "21610": "stop",
}
# Twilio gives some of these in its answer, and others in a callback after it has taken the message.
FAULTS = {
    **dict.fromkeys(["20429", "21611", "30001", "30022"], Fault.THROTTLED),
    # The account is suspended, or has reached a daily cap.
    **dict.fromkeys(["10001", "20003", "20005", "30002", "30037", "30023", "30027", "63038"], Fault.PROVIDER),
    # The sender is not the account's, or cannot send texts.
    **dict.fromkeys(["21212", "21267", "21601", "21603", "21606", "21659", "21660", "21661", "21663"], Fault.PROVIDER),
    # The messaging service is missing or empty, or the sender is not registered with the carriers.
    **dict.fromkeys(["21701", "21704", "21705", "30032", "30034"], Fault.PROVIDER),
}
BAD_CALLBACK_URL = "21609"
CALLBACK_PAUSE_SECONDS = 3600
STOP_WORDS = {"STOP", "STOPALL", "UNSUBSCRIBE", "END", "QUIT", "CANCEL", "REVOKE", "OPTOUT"}
START_WORDS = {"START", "UNSTOP", "YES"}
ARRIVED = {"delivered": True, "read": True, "undelivered": False, "failed": False}

# When to offer a callback URL again, by the API address that refused it. Transports come and go, so it is kept here.
_no_callbacks_until: dict[str, float] = {}


class TwilioForm(ApiForm):
    account_sid = forms.RegexField(
        r"^AC[0-9a-fA-F]{32}\Z",
        label="Account SID",
        strip=True,
        error_messages={"invalid": "This is AC and 32 hexadecimal digits."},
    )
    auth_token = forms.CharField(widget=forms.PasswordInput)
    sender = forms.RegexField(
        r"^(\+[0-9]{6,15}|MG[0-9a-fA-F]{32}|[A-Za-z0-9 ]{1,11})\Z",
        strip=True,
        help_text="A number such as +14155550123, a messaging service's SID, or a name of up to 11 characters.",
    )
    field_order = ["account_sid", "auth_token", "sender"]


class Twilio(HttpTransport):
    config_form = TwilioForm
    callback_name = "twilio"

    def send(self, message: Message) -> str:
        sender = self.config["sender"]
        form: dict[str, Any] = {
            "To": message.address,
            "MessagingServiceSid" if sender.startswith("MG") and len(sender) == 34 else "From": sender,
            "Body": cut(plain(message), MAX_BODY_LENGTH, utf16_units),
            "ValidityPeriod": seconds_to_live(message, MAX_VALIDITY),
        }
        response = self._create(message, form)
        answer = json_of(response)
        if not succeeded(response):
            code = str(answer.get("code"))
            if code in DEAD_NUMBERS:
                error = self.refusal(response, Fault.DEAD_ADDRESS)
                error.suppress_as = DEAD_NUMBERS[code]
                raise error
            raise self.refusal(response, FAULTS.get(code))
        if not answer.get("sid"):
            raise self.refusal(response, Fault.PROVIDER)
        receipt = Receipt(answer["sid"])
        receipt.segments = int(answer.get("num_segments") or 0) or segments(form["Body"])
        return receipt

    @cached_property
    def _login(self) -> dict[str, str]:
        login = f"{self.config['account_sid']}:{self.config['auth_token']}"
        return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}

    def _create(self, message: Message, form: dict[str, Any]) -> Answer:
        """Post the message with a status callback, or without where Twilio cannot reach PUBLIC_URL."""
        account = self.config["account_sid"]
        url = f"{self.config.get('api_url') or API_URL}/2010-04-01/Accounts/{account}/Messages.json"
        if settings.PUBLIC_URL_IS_SET and time() >= _no_callbacks_until.get(url, 0):
            # The fragment has Twilio repeat a callback that fails.
            callback = f"{callback_url(self.callback_name)}?id={message.id}#rc=3&rp=ct,rt,5xx"
            response = self.post(url, form=form | {"StatusCallback": callback}, headers=self._login)
            if succeeded(response) or str(json_of(response).get("code")) != BAD_CALLBACK_URL:
                return response
            _no_callbacks_until[url] = time() + CALLBACK_PAUSE_SECONDS
            logger.warning("Twilio cannot reach PUBLIC_URL, so texts go without reports of their delivery")
        return self.post(url, form=form, headers=self._login)

    def read_callback(self, request: HttpRequest) -> list[Report] | None:
        if not self._is_signed(request):
            return None
        form = request.POST
        if (status := form.get("MessageStatus", "")) in ARRIVED:
            code = form.get("ErrorCode", "")
            report = Report(
                address=form.get("To", ""),
                notification_id=request.GET.get("id", ""),
                provider_message_id=form.get("MessageSid", ""),
                arrived=ARRIVED[status],
                reply=f"Twilio reported it {status}, with error {code}." if code else "",
                suppress_as=DEAD_NUMBERS.get(code, ""),
                is_providers_fault=code in FAULTS,
            )
            return [report]
        if "Body" not in form and "OptOutType" not in form:
            return []
        word = (form.get("OptOutType") or form.get("Body", "")).strip(" \r\n.!").upper()
        reply = Report(
            address=form.get("From", ""),
            provider_message_id=form.get("MessageSid", ""),
            suppress_as="stop" if word in STOP_WORDS else "",
            resubscribed=word in START_WORDS,
            text=form.get("Body", "").replace("\0", ""),
        )
        return [reply]

    def _is_signed(self, request: HttpRequest) -> bool:
        fields = "".join(name + value for name, values in sorted(request.POST.lists()) for value in sorted(set(values)))
        given = request.headers.get("X-Twilio-Signature", "").encode()
        query = request.META.get("QUERY_STRING", "")
        url = urlsplit(callback_url(self.callback_name))._replace(query=query)
        bare = url.netloc.removesuffix(f":{url.port}")
        # Twilio signs some URLs with their port and some without.
        for host in (bare, f"{bare}:{url.port or (443 if url.scheme == 'https' else 80)}"):
            signed = (url._replace(netloc=host).geturl() + fields).encode()
            if hmac.compare_digest(b64encode(hmac.digest(self.config["auth_token"].encode(), signed, "sha1")), given):
                return True
        return False


GSM_DOUBLE = frozenset("^{}\\[]~|€\f")
GSM = GSM_DOUBLE | frozenset("\n\r£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà") | set(map(chr, range(32, 127))) - {"`"}


def segments(body: str) -> int:
    """How many parts an SMS is billed as. Twilio leaves this open when a messaging service picks the sender."""
    if GSM.issuperset(body):
        sizes, alone, each = [1 + (character in GSM_DOUBLE) for character in body], 160, 153
    else:
        sizes, alone, each = [utf16_units(character) for character in body], 70, 67
    if sum(sizes) <= alone:
        return 1
    count, used = 1, 0
    for size in sizes:
        if used + size > each:
            count, used = count + 1, 0
        used += size
    return count
