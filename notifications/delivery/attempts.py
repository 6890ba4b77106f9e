"""What passes from claiming, through the connections, to settling."""

from dataclasses import dataclass, field

from notifications.channels.base import Message, Outcome
from notifications.delivery.routing import Part
from notifications.models import Notification, Provider


@dataclass(slots=True, eq=False)
class Attempt:
    """One claim on one notification."""

    row: Notification
    sends: "list[Send]" = field(default_factory=list)
    unanswered: int = 0
    left_out: bool = False  # Some of the recipient's devices wait for a provider that is down.


@dataclass(slots=True, eq=False)
class Send:
    attempt: Attempt
    part: Part
    provider: Provider
    standbys: int  # How many other providers its route has.
    message: Message
    since: float = 0.0  # When it joined the queue and, later, when it left it; by the monotonic clock.
    took: float = 0.0
    outcome: Outcome | None = None  # Stays None where it was taken back unsent.
