"""What a caller hands to the outbox."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from accounts.channels import Channel
from accounts.fallback import Step
from accounts.preferences.categories import GENERAL
from notifications.outbox import bundling
from notifications.outbox.attachments import Attachment
from notifications.outbox.countdowns import Countdown
from notifications.states import Priority

MAX_COPIES = 20  # In each of Cc and Bcc.
EXTRAS = ("actions", "entities", "data", "heading")  # The fields of a draft that its rows' content keeps as they are.
EXTRAS_BY_CHANNEL: dict[str, tuple[str, ...]] = {
    Channel.EMAIL: (*EXTRAS, "attachments", "reply_to", "cc", "bcc"),
    Channel.IN_APP: (*EXTRAS, "attachments"),
}

SINGLY = 3  # Someone who gets more than this at once gets them as a digest.


@dataclass(slots=True, kw_only=True)
class Draft:
    """What to tell one user. It becomes one notification for each channel."""

    user_id: UUID
    channels: Sequence[str] = ()  # With none: those that the user wants, has an address for, and that have a provider.
    category: str = GENERAL
    priority: int = Priority.MEDIUM.value
    source_type: str = ""
    source_id: UUID | None = None  # What `withdraw` finds it by.
    # Either a template's name and its variables, which must be plain JSON values, or the "subject", "text" and "html".
    # A `phrase` among the variables or the labels of actions is put into each reader's language.
    template: str = ""
    variables: Mapping[str, Any] = field(default_factory=dict)
    wording: Mapping[str, str] = field(default_factory=dict)
    actions: Sequence[Mapping[str, str]] = ()  # Links to offer, each with a "label" and a "url".
    entities: Sequence[str] = ()  # What it is about, as users mute it: "lease:<id>", "task:123".
    data: Mapping[str, Any] | None = None  # For programs: it goes with push and in-app messages.
    # For email and the inbox, from `attachments.find`. Other channels go without.
    attachments: Sequence[Attachment] = ()
    reply_to: str = ""  # These three are for email only.
    cc: Sequence[str] = ()
    bcc: Sequence[str] = ()
    send_at: datetime | None = None  # When it is meant to go. Lateness counts from here, so it may be past.
    send_by: datetime | None = None
    event_id: str = ""
    request_id: str = ""  # For a sweep: that of the request which planned the message.
    personal: bool = False  # The user asked for it with their own token, so it ignores quiet hours and most limits.
    bundle: bool = False  # The user is getting many at once, so they go as one digest.
    window: bundling.Window | None = None  # The caller's own bundle: those with its key go as one message.
    timing: Mapping[str, Any] | None = None  # From `outbox.timing`, where the reader's hours may move it.
    fallback: Sequence[Step] | None = None  # What follows while it stays unread. None is its category's default.
    heading: str = ""  # What a digest that is too long to send counts it under: "Leases that have ended".
    countdown: Countdown | None = None  # Gives the template `time_left`.
