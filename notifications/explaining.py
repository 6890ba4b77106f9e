"""The answer to "why did they not get it?", for the admin and for `duebell explain`."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from accounts.addresses import address_hash, clean_phone
from accounts.models import User
from accounts.scopes import Scope
from core.actors import Actor
from core.errors import Invalid
from notifications import upcoming
from notifications.circumstances import circumstances
from notifications.models import Notification
from notifications.states import Status
from notifications.story import heading, story

AHEAD = timedelta(days=30)
MOST_PEOPLE = 5  # Addresses need not be unique.
MOST_MESSAGES = 20


class Told(NamedTuple):
    row: Notification
    heading: str
    steps: list[tuple[datetime, str]]

    @property
    def replayable(self) -> bool:
        return self.row.status == Status.FAILED and not self.row.withdrawn


@dataclass
class Report:
    person: User | None  # A webhook's message has none.
    messages: list[Told]
    name: str = ""
    contact: str = ""
    facts: list[str] = field(default_factory=list)
    coming: list[upcoming.Coming] = field(default_factory=list)
    more_messages: bool = False
    more_coming: bool = False


def id_in(query: str) -> UUID | None:
    """The id that was typed, alone or as an email's Message-ID."""
    with suppress(ValueError):
        return UUID(query.removeprefix("<").partition("@")[0])
    return None


def people_matching(query: str, limit: int) -> list[User]:
    address = query
    if query.startswith("+"):
        with suppress(Invalid):
            address = clean_phone(query)
    hashed = address_hash(address)
    found = Q(email_hash=hashed) | Q(phone_hash=hashed) | Q(external_id=query, deleted_at=None)
    if key := id_in(query):
        found |= Q(id=key)
    return list(User.objects.filter(found)[:limit])


def explain(query: str, actor: Actor, now: datetime) -> tuple[list[Report], bool]:
    """A report on each person that the query names, and whether there are more of them."""
    actor.require(Scope.NOTIFICATION_READ)
    query = query.strip()
    if not query:
        return [], False
    if people := people_matching(query, MOST_PEOPLE + 1):
        return [_report(person, None, actor, now) for person in people[:MOST_PEOPLE]], len(people) > MOST_PEOPLE
    named = Q(provider_message_id=query) | (Q(id=key) if (key := id_in(query)) else Q())
    for row in Notification.objects.filter(named)[:1]:
        return [_report(row.user, row, actor, now) if row.user else Report(None, [_told(row, actor)])], False
    return [], False


def _report(person: User, first: Notification | None, actor: Actor, now: datetime) -> Report:
    """`first` is the message that was asked about, however old."""
    latest = Notification.objects.filter(user=person).order_by("-id")[: MOST_MESSAGES + 1]
    rows = list(dict.fromkeys(filter(None, [first, *latest])))
    entries = upcoming.coming(person, now + AHEAD, actor)
    timed = sorted(entry for entry in entries if entry.at)
    untimed = dict.fromkeys(entry.text for entry in entries if not entry.at)
    contact = [person.email, person.phone, person.external_id, person.zone_name] if actor.can(Scope.USER_READ) else []
    return Report(
        person,
        [_told(row, actor) for row in rows[:MOST_MESSAGES]],
        name=str(person),
        contact=" · ".join(filter(None, contact)),
        facts=[*circumstances(person, actor, now), *list(untimed)[:MOST_MESSAGES]],
        coming=timed[: upcoming.MOST_ENTRIES],
        more_messages=len(rows) > MOST_MESSAGES,
        more_coming=len(timed) > upcoming.MOST_ENTRIES,
    )


def _told(row: Notification, actor: Actor) -> Told:
    return Told(row, heading(row, actor), story(row))
