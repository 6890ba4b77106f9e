"""Outgoing webhooks, signed as the Standard Webhooks specification says."""

from functools import lru_cache

from django.utils import timezone
from standardwebhooks import Webhook as Signer

from notifications.channels.base import Fault, Message
from notifications.channels.http import HttpTransport

FAULTS = {410: Fault.DEAD_ADDRESS}


@lru_cache(maxsize=256)
def _signers(secrets: str) -> list[Signer]:
    return [Signer(each) for each in secrets.split()]  # Two, for a day after a rotation.


class Webhook(HttpTransport):
    posts_to_address = True

    def send(self, message: Message) -> str:
        key, now = str(message.id), timezone.now()
        signatures = [signer.sign(key, now, message.text) for signer in _signers(message.data["secret"])]
        headers = {
            "Content-Type": "application/json",
            "webhook-id": key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
        self.post_to_server(message.address, message.address, FAULTS, data=message.text.encode(), headers=headers)
        return ""
