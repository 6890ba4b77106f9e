"""The answer to "why did they not get it?", for a person's page and for `duebell explain`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q
from django.urls import reverse

from accounts.addresses.cleaning import search_hashes
from accounts.auth.scopes import Scope
from accounts.models import User
from core.actors import Actor
from core.archive.finding import archived_own, entries_for
from core.archive.packing import unpack
from core.db.fields import as_id
from notifications.explain import upcoming
from notifications.explain.circumstances import circumstances
from notifications.explain.story import heading, story
from notifications.models import Notification
from notifications.states import Status

AHEAD = timedelta(days=30)
MAX_PEOPLE = 5  # Addresses need not be unique.
MAX_MESSAGES = 20


class MessageHistory(NamedTuple):
    row: Notification
    heading: str
    steps: list[tuple[datetime, str]]
    archived: bool

    @property
    def replayable(self) -> bool:
        return self.row.status == Status.FAILED and not (self.row.withdrawn or self.archived)

    @property
    def url(self) -> str:
        page = "core_archivedrecord" if self.archived else "notifications_notification"
        return reverse(f"admin:{page}_change", args=[self.row.id])


class Plan(NamedTuple):
    timed: list[upcoming.AgendaEntry]  # Soonest first.
    untimed: list[upcoming.AgendaEntry]  # What waits for something other than the clock.
    more: bool


@dataclass
class Report:
    person: User | None  # A webhook's message has none.
    messages: list[MessageHistory]
    name: str = ""
    contact: str = ""
    facts: list[str] = field(default_factory=list)
    coming: list[upcoming.AgendaEntry] = field(default_factory=list)
    more_messages: bool = False
    more_coming: bool = False


def id_in(query: str) -> UUID | None:
    """The id that was typed, alone or as an email's Message-ID."""
    return as_id(query.removeprefix("<").partition("@")[0])


def people_matching(query: str, limit: int) -> list[User]:
    hashes = search_hashes(query)
    found = Q(email_hash__in=hashes) | Q(phone_hash__in=hashes) | Q(external_id=query, deleted_at=None)
    if key := id_in(query):
        found |= Q(id=key)
    return list(User.objects.filter(found)[:limit])


def explain(query: str, actor: Actor, now: datetime) -> tuple[list[Report], bool]:
    """A report on each person that the query names, and whether there are more of them."""
    actor.require(Scope.NOTIFICATION_READ)
    query = query.strip()
    if not query:
        return [], False
    if people := people_matching(query, MAX_PEOPLE + 1):
        return [_report(person, None, actor, now) for person in people[:MAX_PEOPLE]], len(people) > MAX_PEOPLE
    key = id_in(query)
    named = Notification.objects.filter(Q(provider_message_id=query) | (Q(id=key) if key else Q()))
    for history in _histories(named[:1], entries_for(Notification, id=key) if key else [], actor):
        return [_report(history.row.user, history, actor, now) if history.row.user else Report(None, [history])], False
    return [], False


def latest_messages(person: User, actor: Actor) -> tuple[list[MessageHistory], bool]:
    """The person's newest messages, archived or not, and whether there are older ones."""
    tables = (person.notifications.all(), archived_own([person.id], "notification"))
    rows, old = (table.order_by("-id")[: MAX_MESSAGES + 1] for table in tables)
    messages = _histories(rows, old, actor)
    return messages[:MAX_MESSAGES], len(messages) > MAX_MESSAGES


def plan_for(person: User, actor: Actor, now: datetime) -> Plan:
    entries = upcoming.coming(person, now + AHEAD, actor)
    timed = sorted(entry for entry in entries if entry.at)
    untimed = list({entry.text: entry for entry in entries if not entry.at}.values())
    return Plan(timed[: upcoming.MAX_ENTRIES], untimed[:MAX_MESSAGES], len(timed) > upcoming.MAX_ENTRIES)


def _report(person: User, first: MessageHistory | None, actor: Actor, now: datetime) -> Report:
    """`first` is the message that was asked about, however old."""
    latest, more_messages = latest_messages(person, actor)
    plan = plan_for(person, actor, now)
    contact = [person.email, person.phone, person.external_id, person.zone_name] if actor.can(Scope.USER_READ) else []
    return Report(
        person,
        list({history.row.id: history for history in filter(None, [first, *latest])}.values()),
        name=str(person),
        contact=" · ".join(filter(None, contact)),
        facts=[*circumstances(person, actor, now), *(entry.text for entry in plan.untimed)],
        coming=plan.timed,
        more_messages=more_messages,
        more_coming=plan.more,
    )


def _histories(rows: Iterable[Any], archived: Iterable[Any], actor: Actor) -> list[MessageHistory]:
    """Stored messages and archived ones together, newest first."""
    found = [*((row, False) for row in rows), *((unpack(entry), True) for entry in archived)]
    history = (MessageHistory(row, heading(row, actor), story(row), is_archived) for row, is_archived in found)
    return sorted(history, key=lambda each: each.row.id, reverse=True)
