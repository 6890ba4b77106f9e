"""Email over SMTP: a kept connection, one recipient a message, and one round trip each where the server pipelines."""

import re
import smtplib
import ssl
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any, ClassVar

from django import forms

from notifications.channels.base import Fault, Message, Outcome, SendError, Transport
from notifications.channels.smtp.config import MAX_TIMEOUT, MESSAGES_PER_CONNECTION, PORTS, SmtpForm, config_from_url
from notifications.channels.smtp.connection import Connection
from notifications.channels.smtp.mime import ascii_address, compose, parse_sender
from notifications.channels.smtp.replies import breakdown, queue_id, refusal

__all__ = ["Smtp", "config_from_url"]

MESSAGE_SECONDS = 40.0  # From taking a message to its outcome, reconnecting included. Its claim lapses at 60.
TRIAL_SECONDS = 10.0
IDLE_SECONDS = 60.0  # Firewalls forget idle connections without a word, and finding that out costs a whole timeout.
SLOW_SECONDS = 2.0  # Behind a slower server, a message taken early would spend its time on the one before it.

_LEADING_DOT = re.compile(rb"\n\.")  # `bytes.replace` takes three times as long to find none.


@dataclass(slots=True)
class _Letter:
    message: Message
    mail: bytes
    rcpt: bytes
    pieces: list[bytes]
    deadline: float
    announced_on: Connection | None = None  # Where its envelope went out behind the previous body.


class _WornOutError(Exception):
    """A connection that worked before will take no more. The message was not accepted, so a new one may carry it."""


class Smtp(Transport):
    config_form: ClassVar[type[forms.Form]] = SmtpForm

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        self._from: str = config["from_email"]
        self._sender = parse_sender(self._from)
        self._security: str = config.get("security") or "starttls"
        self._host: str = config["host"]
        self._port: int = config.get("port") or PORTS[self._security]
        self._limit: int = config.get("messages_per_connection") or MESSAGES_PER_CONNECTION
        self._connection: Connection | None = None
        self._carried = 0  # Messages that this connection has accepted or refused.
        self._answered_at = 0.0
        self._is_prompt = False
        self._ahead: _Letter | None = None  # Taken early, to share a round trip with the letter before it.

    def send(self, message: Message) -> str:
        [(_, outcome)] = self.send_many(iter([message]))
        if isinstance(outcome, SendError):
            raise outcome
        return outcome

    def send_many(self, messages: Iterator[Message]) -> Iterator[tuple[Message, Outcome]]:
        if monotonic() - self._answered_at > IDLE_SECONDS:
            self._drop()
        try:
            while letter := self._ahead or (yield from self._take(messages)):
                self._ahead = None
                outcome = yield from self._deliver(letter, messages)
                fault = outcome.fault if isinstance(outcome, SendError) else None
                if fault is Fault.PROVIDER:
                    self._drop()  # A server keeps to its verdict on a session, even once the account is mended.
                yield letter.message, outcome
                if fault in (Fault.PROVIDER, Fault.THROTTLED) and not self._ahead:
                    return
        except BaseException:
            # Left in the middle of a transaction, the server would read the next commands as a body.
            self._drop()
            self._ahead = None
            raise

    def extra_headers(self, message: Message) -> bytes:
        """Header lines for the provider itself."""
        return b""

    def try_connecting(self) -> None:
        """Connect, log in and hang up, or raise `SendError`."""
        self._connect(monotonic() + TRIAL_SECONDS)
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.hang_up()
        self._drop()

    def _take(self, messages: Iterator[Message]) -> Generator[tuple[Message, Outcome], None, _Letter | None]:
        """Return the next message that can be composed, having yielded a failure for each that cannot."""
        for message in messages:
            try:
                rcpt = f"RCPT TO:<{ascii_address(message.address)}>\r\n".encode()
                sender = message.sender or self._from
                mail = f"MAIL FROM:<{parse_sender(sender).address}>\r\n".encode()
                pieces = compose(message, sender)
                pieces[0] = self.extra_headers(message) + _LEADING_DOT.sub(b"\n..", pieces[0])
            except ValueError as error:
                yield message, SendError(Fault.PERMANENT, str(error))
            else:
                return _Letter(message, mail, rcpt, pieces, monotonic() + MESSAGE_SECONDS)
        return None

    def _deliver(
        self, letter: _Letter, messages: Iterator[Message]
    ) -> Generator[tuple[Message, Outcome], None, Outcome]:
        while True:  # Twice at most, as a new connection is never worn out.
            try:
                letter.message.ensure_in_time()
                connection = self._begin(letter)
                following = None
                if connection.pipelining and self._is_prompt and self._carried + 1 < self._limit:
                    following = self._ahead = yield from self._take(messages)
                letter.message.ensure_in_time()
                return self._finish(connection, letter, following)
            except _WornOutError:
                continue
            except SendError as error:
                if error.fault is Fault.BUSY:
                    self._drop()  # The server may be waiting for this letter's body.
                return error

    def _begin(self, letter: _Letter) -> Connection:
        """Bring a connection to where it waits for this letter's body."""
        if self._carried >= self._limit:
            self.close()
        connection = self._connection or self._connect(letter.deadline)
        connection.deadline = letter.deadline
        try:
            if not connection.pipelining:
                connection.write(letter.mail)
            elif letter.announced_on is not connection:
                connection.write(b"%b%bDATA\r\n" % (letter.mail, letter.rcpt))
            reply = connection.read()
            if not reply.startswith(b"2"):
                # Servers word their caps and idle limits in many ways. A new connection shows whether it is about us.
                raise self._lost(refusal(reply, of_sender=True))
            if not connection.pipelining:
                connection.write(letter.rcpt)
            reply = connection.read()
            if not reply.startswith(b"2"):
                raise self._refused(connection, reply, is_data_unanswered=connection.pipelining)
            if not connection.pipelining:
                connection.write(b"DATA\r\n")
            reply = connection.read()
            if not reply.startswith(b"354"):
                raise self._refused(connection, reply, is_data_unanswered=False)
        except OSError as error:
            failure = breakdown(error, "Not sent")
            if isinstance(error, TimeoutError):
                self._drop()
                raise failure from error
            raise self._lost(failure) from error
        return connection

    def _finish(self, connection: Connection, letter: _Letter, following: _Letter | None) -> Outcome:
        """Send the body, with the next letter's envelope behind it, and read the verdict."""
        started = monotonic()
        try:
            *leading, last = letter.pieces
            for piece in leading:
                connection.write(piece)
            if following:
                following.announced_on = connection
                connection.write(b"%b.\r\n%b%bDATA\r\n" % (last, following.mail, following.rcpt))
            else:
                connection.write(last + b".\r\n")
            reply = connection.read()
        except OSError as error:
            self._drop()
            return breakdown(error, "Sent but not confirmed, so it may have arrived")
        if reply.startswith(b"421"):
            raise self._lost(refusal(reply))
        self._carried += 1
        self._answered_at = monotonic()
        self._is_prompt = self._answered_at - started < SLOW_SECONDS
        return queue_id(reply) if reply.startswith(b"2") else refusal(reply)

    def _refused(self, connection: Connection, reply: bytes, *, is_data_unanswered: bool) -> Exception:
        """End a refused transaction, and keep the connection if it is still in step."""
        if reply.startswith(b"421"):
            return self._lost(refusal(reply))
        try:
            # Some servers ask for the body even though they refused its only recipient.
            is_in_step = (
                not (is_data_unanswered and connection.read().startswith(b"354")) and connection.rset()[0] == 250
            )
        except OSError:
            is_in_step = False
        self._carried += 1
        self._answered_at = monotonic()
        if not is_in_step:
            self._drop()
        return refusal(reply)

    def _lost(self, failure: SendError) -> Exception:
        """Give up the connection. The failure stands only if this was the first message on it."""
        has_worked = self._carried > 0
        self._drop()
        return _WornOutError() if has_worked else failure

    def _connect(self, deadline: float) -> Connection:
        timeout = self.config.get("timeout") or MAX_TIMEOUT
        self._connection = connection = Connection(client_name=self._sender.domain, timeout=timeout, deadline=deadline)
        username = self.config.get("username")
        try:
            connection.open(self._host, self._port, self._tls if self._security == "tls" else None)
            if self._security == "starttls" or (self._security == "none" and username and _needs_tls(connection)):
                connection.secure(self._tls)
            if username:
                self._log_in(connection, username)
        except SendError:
            self._drop()
            raise
        except OSError as error:
            self._drop()
            raise breakdown(error, f"Cannot use {self._host}:{self._port}") from error
        return connection

    def _log_in(self, connection: Connection, username: str) -> None:
        connection.log_in(username, self.config.get("password") or "")

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _drop(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._carried = 0
        self._is_prompt = False


def _needs_tls(connection: Connection) -> bool:
    """Whether to start TLS before logging in, where the settings did not ask for it."""
    if connection.is_loopback():
        return connection.has_extn("starttls") and not connection.has_extn("auth")
    if not connection.has_extn("starttls"):
        raise smtplib.SMTPNotSupportedError("The server offers no STARTTLS, and a password is never sent unencrypted.")
    return True
