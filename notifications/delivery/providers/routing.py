"""Which addresses a message goes to, and which providers can take it there."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import NAMESPACE_OID, UUID, uuid5

from django.conf import settings

from accounts.addresses.cleaning import address_hash
from accounts.channels import Channel
from accounts.models import Device
from accounts.selectors.recipients import Recipient
from core.db import sql
from notifications.channels import BUILT_IN_KINDS, CAPTURE, KINDS, ROUTES, channel_of
from notifications.models import Notification, Provider, WebhookEndpoint
from notifications.services.suppressions import suppressed_among
from notifications.states import WEBHOOK, Reason


class Target(NamedTuple):
    """One address of a message. Only push has several: one for each device."""

    route: str
    address: str
    address_hash: str | None = None  # For addresses that can be on the suppression list.
    device_id: UUID | None = None
    secret: str = ""  # What a webhook is signed with.


def slack_route(address: str) -> str:
    return "slack:hook" if "://" in address else "slack:bot"


def targets_for(channel: str, recipient: Recipient) -> list[Target]:
    match channel:
        case "email":
            return [Target("email", recipient.email, recipient.email_hash)] if recipient.email else []
        case "sms":
            return [Target("sms", recipient.phone, recipient.phone_hash)] if recipient.phone else []
        case "slack":
            return [Target(slack_route(recipient.slack), recipient.slack)] if recipient.slack else []
        case "push":
            return [
                Target("push:web" if platform == Device.Platform.WEB else "push:fcm", token, device_id=device_id)
                for device_id, platform, token in recipient.devices
            ]
    return [Target(channel, "")]


class Addresses:
    """Where each row of a batch can go."""

    def __init__(self, channel: str, rows: Sequence[Notification], recipients: Mapping[Any, Recipient]) -> None:
        self._by_source = channel == WEBHOOK
        self._targets: dict[UUID | None, list[Target]]
        if self._by_source:
            endpoints = WebhookEndpoint.objects.filter(id__any={row.source_id for row in rows}, is_active=True)
            self._targets = {each.id: [Target(WEBHOOK, each.url, secret=each.signing_secrets)] for each in endpoints}
        else:
            self._targets = {key: targets_for(channel, recipient) for key, recipient in recipients.items()}
            for row in rows:
                if row.is_copy and (address := row.content.get("copy", {}).get("address")):
                    self._targets[row.id] = [Target(channel, address, address_hash(address))]
        hashes = [
            target.address_hash for targets in self._targets.values() for target in targets if target.address_hash
        ]
        self._suppressed = suppressed_among(hashes)

    def of(self, row: Notification) -> tuple[list[Target], str]:
        """The addresses that are left to try or, where there are none, the reason."""
        targets = self._targets.get(row.source_id if self._by_source else row.user_id or row.id, [])
        if row.devices_done:
            targets = [
                target for target in targets if target.device_id and target.device_id.hex not in row.devices_done
            ]
        if not targets:
            return [], Reason.NO_ADDRESS
        return ([], Reason.SUPPRESSED) if targets[0].address_hash in self._suppressed else (targets, "")


def _unstored(kind: str) -> Provider:
    return Provider(id=uuid5(NAMESPACE_OID, kind), name=kind, kind=kind)


@dataclass
class Routes:
    """The active providers of each route, in the order in which they are tried."""

    providers: dict[str, list[Provider]] = field(default_factory=dict)

    @classmethod
    def load(cls) -> "Routes":
        if settings.DEMO:
            return cls({route: [_unstored(CAPTURE)] for route in ROUTES})
        providers = defaultdict(list, {kind.route: [_unstored(name)] for name, kind in BUILT_IN_KINDS.items()})
        for provider in sql.select(Provider, 'is_active ORDER BY "rank", id'):
            providers[KINDS[provider.kind].route].append(provider)
        return cls(dict(providers))

    def serves(self, route: str) -> bool:
        return route in self.providers or route == Channel.IN_APP

    def serves_channel(self, channel: str) -> bool:
        return any(self.serves(route) for route in ROUTES if channel_of(route) == channel)


def pause_key(channel: str) -> str:
    """What a paused channel's messages are parked behind, in place of a route."""
    return f"pause:{channel}"


def turn_key(name: str) -> str:
    """What messages are parked behind while they wait for their turn on a route, or at one server."""
    return f"turn:{name}"
