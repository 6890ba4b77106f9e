"""Whether a message would reach someone, and what stands in the way on each channel."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from uuid import UUID

from accounts.channels import CHANNELS, Channel
from accounts.models import Category, User
from accounts.preferences.categories import load_categories
from accounts.selectors.recipients import Recipient, load_recipients
from core.db import sql
from notifications.channels import KINDS
from notifications.delivery.providers.routing import Routes, targets_for
from notifications.models import Provider, Suppression
from notifications.services.suppressions import suppressed_among
from notifications.states import Reason

OUTSIDE_INBOX = [channel for channel in CHANNELS if channel != Channel.IN_APP]
CHANNEL_NAMES = dict(Channel.choices)
IN_WORDS: dict[str, str] = {
    Reason.OPTED_OUT: "they have opted out",
    Reason.NO_ADDRESS: "they have no address",
    Reason.NO_PROVIDER: "no provider is set up",
    Reason.SUPPRESSED: "their address is on the suppression list",
    Reason.INACTIVE_USER: "they are not active",
    Reason.TEMPLATE: "the template has no version for it",
}

EMAIL_KINDS = ", ".join(f"'{name}'" for name, kind in KINDS.items() if kind.route == Channel.EMAIL)
# The ordinary case: users who never chose anything, and to whom nothing in `Reach._obstacle` applies for email.
# It is SQL about the user `t`, in which `category` is to be filled in.
REACHED_BY_EMAIL = f"""(
    t.is_active AND t.preferences_version = 0 AND length(t.email) > 0
    AND NOT EXISTS (SELECT 1 FROM {Suppression._meta.db_table} WHERE address_hash = t.email_hash)
    AND EXISTS (SELECT 1 FROM {Provider._meta.db_table} AS p WHERE p.is_active AND p.kind IN ({EMAIL_KINDS}))
    AND NOT EXISTS (SELECT 1 FROM {Category._meta.db_table} WHERE "key" = {{category}} AND channels_off <> '[]')
)"""  # noqa: S608
_THOSE_REACHED = f"id = ANY(%s) AND {REACHED_BY_EMAIL.format(category='%s')}"


def obstacle(channel: str, recipient: Recipient, category: Category, routes: Routes) -> str:
    """Why a message that names no channel passes this one over, or nothing."""
    targets = targets_for(channel, recipient)
    if not targets:
        return Reason.NO_ADDRESS
    if not recipient.preferences.wants(category, channel):
        return Reason.OPTED_OUT
    return "" if any(routes.serves(target.route) for target in targets) else Reason.NO_PROVIDER


def usable_channels(user_id: UUID) -> list[str]:
    """The channels on which the user has an address that some provider serves, whatever they have chosen."""
    recipient, routes = load_recipients([user_id], devices=True)[user_id], Routes.load()
    return [each for each in CHANNELS if any(routes.serves(target.route) for target in targets_for(each, recipient))]


def describe(obstacles: Mapping[str, str]) -> str:
    """Reasons by channel, as in "Email: they have opted out. SMS, Push: they have no address." """
    channels: dict[str, list[str]] = {}
    for channel, reason in obstacles.items():
        channels.setdefault(reason, []).append(CHANNEL_NAMES[channel])
    return " ".join(f"{', '.join(names)}: {IN_WORDS[reason]}." for reason, names in channels.items())


class Reach:
    """These users as they are now, read with one query in the ordinary case. Make one for each batch.

    With no `channels`, the inbox does not count: nobody may ever look at it. Where a plan names the inbox, it does.
    """

    def __init__(self, user_ids: Iterable[UUID]) -> None:
        self._user_ids = set(user_ids)
        self._by_email: dict[str, set[UUID]] = {}

    def reaches(self, user_id: UUID, category: str, channels: Sequence[str] = ()) -> bool:
        channels = channels or OUTSIDE_INBOX
        if Channel.EMAIL in channels and user_id in self._reached_by_email(category):
            return True
        return not all(self._obstacle(channel, user_id, category) for channel in channels)

    def has_provider(self, channels: Sequence[str] = ()) -> bool:
        return any(map(self._routes.serves_channel, channels or OUTSIDE_INBOX))

    def why_not(self, user_id: UUID, category: str, channels: Sequence[str] = ()) -> str:
        """The reason for each channel, or nothing where one of them reaches the user."""
        obstacles = self.obstacles(user_id, category, channels)
        return "They are not active." if Reason.INACTIVE_USER in obstacles.values() else describe(obstacles)

    def obstacles(self, user_id: UUID, category: str, channels: Sequence[str] = ()) -> dict[str, str]:
        """The same, as a `Reason` by channel."""
        if self.reaches(user_id, category, channels):
            return {}
        return {channel: self._obstacle(channel, user_id, category) for channel in channels or OUTSIDE_INBOX}

    def _reached_by_email(self, category: str) -> set[UUID]:
        if category not in self._by_email:
            rows = sql.select_values(User, ("id",), _THOSE_REACHED, self._user_ids, category)
            self._by_email[category] = {user_id for (user_id,) in rows}
        return self._by_email[category]

    def _obstacle(self, channel: str, user_id: UUID, category: str) -> str:
        recipient = self._recipients.get(user_id)
        if recipient is None or not recipient.is_active:
            return Reason.INACTIVE_USER
        if found := obstacle(channel, recipient, self._categories.get(category) or Category(category), self._routes):
            return found
        address_hash = targets_for(channel, recipient)[0].address_hash
        return Reason.SUPPRESSED if address_hash and address_hash in self._suppressed else ""

    @cached_property
    def _routes(self) -> Routes:
        return Routes.load()

    @cached_property
    def _recipients(self) -> dict[UUID, Recipient]:
        return load_recipients(self._user_ids, devices=self._routes.serves_channel(Channel.PUSH))

    @cached_property
    def _categories(self) -> dict[str, Category]:
        return load_categories()

    @cached_property
    def _suppressed(self) -> set[str]:
        people = self._recipients.values()
        return suppressed_among([each for person in people for each in (person.email_hash, person.phone_hash) if each])
