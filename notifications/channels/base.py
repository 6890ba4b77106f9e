"""The contract between the delivery engine and a provider's module. Nothing here touches the database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar
from uuid import UUID

from django import forms


@dataclass(slots=True)
class Message:
    """One finished message for one address."""

    id: UUID  # The same on every attempt.
    address: str
    subject: str
    text: str
    name: str = ""
    html: str = ""
    priority: str = "medium"
    send_by: datetime | None = None
    unsubscribe_url: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)


class Fault(StrEnum):
    """Whose fault a failure is, which settles what the engine does next."""

    TRANSIENT = "transient"  # This message may get through later.
    PERMANENT = "permanent"  # This message never will.
    DEAD_ADDRESS = "dead_address"  # No message to this address will.
    PROVIDER = "provider"  # Unreachable, silent or refusing our credentials: any message would have failed.


class SendError(Exception):
    def __init__(self, fault: Fault, reply: str, *, retry_after: float | None = None) -> None:
        super().__init__(reply)
        self.fault = fault
        self.reply = reply
        self.retry_after = retry_after


# The provider's own id for an accepted message (empty where it gives none), or the failure.
Outcome = str | SendError


class Transport:
    """One connection to one provider. A transport is used by one thread at a time, and kept between batches."""

    channel: ClassVar[str]
    # What an operator fills in. Its cleaned data is `config`; fields with a password widget are secrets.
    config_form: ClassVar[type[forms.Form]] = forms.Form

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config

    def send(self, message: Message) -> str:
        """Return the provider's id for the message, or raise `SendError`."""
        raise NotImplementedError

    def send_many(self, messages: Iterator[Message]) -> Iterator[tuple[Message, Outcome]]:
        """Yield exactly one outcome for each message taken from `messages`.

        Other threads draw from the same iterator, and it ends early when the engine wants to stop,
        so take a message only when about to send it.
        """
        for message in messages:
            try:
                yield message, self.send(message)
            except SendError as error:
                yield message, error

    def close(self) -> None:
        """Drop the connection. A later send opens a new one."""
