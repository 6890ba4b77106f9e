"""Rows that name another holder than their stored lease has: a new tenancy, an earlier one, or a correction.

In a rent roll the id is the unit's, so it passes from lease to lease. The latest lease has the id itself, and each
earlier one has it with a date added, as in "4 (from 2026-01-01)".
"""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from accounts.integrations.imports.people import Likeness, Person
from accounts.models import User
from core.db import bulk
from core.jobs import wake_for
from core.transfer.imports import Answer, Importer, Item, Outcome, Question
from core.transfer.imports.changes import in_words
from core.transfer.imports.loading import load_related
from core.transfer.imports.matching import match
from core.transfer.imports.results import row_list
from core.transfer.tables.cells import as_read
from leases.models import Lease, Payment, Status
from leases.scheduling import planning
from leases.scheduling.duty_names import EXPIRE
from leases.selectors import Policies
from leases.terms import read_term

FORMER_ID = re.compile(r" \((?:from|until) [\w -]+\)$")
MAX_STEM = 200  # Of an id, so that there is room for the date.
CHOICES = {
    Answer.SAME: "the same person: correct their details",
    Answer.NEW: "a new tenancy: the old lease keeps its holder and debts",
    Answer.TRANSFER: "the lease has changed hands, with its debts",
}


@dataclass
class Tenancies:
    """What the rows of one batch mean, by row number. Any other row updates its lease as it stands."""

    doubtful: set[int] = field(default_factory=set)  # All that name another holder or an earlier term.
    questions: dict[int, Question] = field(default_factory=dict)
    past: set[int] = field(default_factory=set)  # They describe a tenancy that a later one has replaced.
    new: dict[int, Item] = field(default_factory=dict)  # The row, as one that matches no lease.
    closing: dict[int, dict[str, Any]] = field(default_factory=dict)  # What changes in the lease that it replaces.
    cancelled: set[int] = field(
        default_factory=set
    )  # The row takes that lease's own term, so it cannot just end sooner.
    corrected: dict[int, Person] = field(default_factory=dict)  # The holder's new details.
    by_user: dict[UUID, Person] = field(default_factory=dict)  # The same, by the holder's id.
    not_corrected: set[int] = field(default_factory=set)  # The holder is not this list's to rename.

    def corrections(self, items: Sequence[Item]) -> dict[UUID, Person]:
        return {item.stored.holder_id: self.corrected[item.number] for item in items if item.number in self.corrected}


@dataclass
class TenancyTally:
    """The rows that the summary mentions, over all the batches of one import."""

    new: set[int] = field(default_factory=set)
    cancelled: set[int] = field(default_factory=set)
    past: set[int] = field(default_factory=set)
    not_corrected: set[int] = field(default_factory=set)

    def add(self, tenancies: Tenancies, outcomes: Mapping[int, object]) -> None:
        self.new.update(number for number in tenancies.closing if outcomes[number] == Outcome.CREATED)
        self.cancelled |= tenancies.cancelled & self.new
        self.past |= tenancies.past
        self.not_corrected |= tenancies.not_corrected

    def warnings(self) -> list[str]:
        warnings = []
        if rows := self.new:
            warnings.append(
                f"A new tenancy begins in {row_list(rows)}. It is a new lease, and the old one keeps its holder, "
                "history and debts."
            )
        if rows := self.cancelled:
            warnings.append(f"The old lease in {row_list(rows)} is cancelled, because the new one takes its dates.")
        if rows := self.past:
            warnings.append(f"A later tenancy has replaced the one in {row_list(rows)}. Both are left as they are.")
        if rows := self.not_corrected:
            warnings.append(
                f"The holder's name in {row_list(rows)} is not applied, because that user can log in or did not come "
                "from this list. Change it on the user's own page."
            )
        return warnings


def holder_of(item: Item) -> Person | None:
    return Person.of(item.values.get("holder"), item.values.get("holder_email"))


def mark(name: str, email: str) -> int:
    """Stands for a holder's spelling, in the set of all that a file has."""
    return hash((name.casefold(), email.lower()))


def sort_tenancies(importer: Importer, items: Sequence[Item]) -> Tenancies:
    found = Tenancies()
    doubtful = [item for item in items if _is_doubtful(item)]
    if not doubtful:
        return found
    found.doubtful = {item.number for item in doubtful}
    former = _former_leases(importer, [item for item in doubtful if item.has_own_id])
    vacated = [item.stored.id for item in doubtful if not holder_of(item)]
    with_payments = set(Payment.objects.filter(lease__any=vacated).values_list("lease", flat=True)) if vacated else ()
    for item in doubtful:
        if (earlier := former.get(_row_id(item))) and _likeness(item, earlier.holder) != Likeness.DIFFERENT:
            found.past.add(item.number)
            continue
        if _likeness(item, item.stored.holder) == Likeness.SAME:
            continue
        answer = _evident(item, item.stored.id in with_payments) or item.answer
        if answer == Answer.NEW:
            _add_tenancy(found, item, importer.id_space, former)
        elif answer == Answer.SAME and (person := holder_of(item)):
            _correct(found, item, person, importer)
        elif answer != Answer.TRANSFER:
            found.questions[item.number] = _question(item)
    return found


def stop_renewal(replaced: Sequence[Lease]) -> None:
    """Keep these leases, which the caller has locked, from renewing for a tenant who is leaving."""
    if not (running := [lease for lease in replaced if not lease.ended_at]):
        return
    policies = Policies.for_leases(running)
    renewing = [lease for lease in running if planning.renewal_time(lease, policies.of(lease))]
    for lease in renewing:
        lease.renewal_refused = True
        lease.due_at = planning.next_step(lease, policies.of(lease))
    bulk.update(renewing, ["renewal_refused", "due_at"])
    wake_for(EXPIRE, (lease.due_at for lease in renewing))


def _is_doubtful(item: Item) -> bool:
    """A row of an export names its lease beyond doubt, and a lease with no holder has nobody to keep."""
    if not item.stored or item.id or not item.values.keys() & {"holder", "holder_email"}:
        return False
    holder = item.stored.holder
    if not (holder and (as_read(holder.name) or holder.email)):
        return item.has_own_id and _shift(item) < 0
    return _likeness(item, holder) != Likeness.SAME or _shift(item) < 0


def _likeness(item: Item, user: User | None) -> Likeness:
    person = holder_of(item)
    if not (user and (as_read(user.name) or user.email)):
        return Likeness.SAME
    return person.likeness(user) if person else Likeness.DIFFERENT


def _evident(item: Item, has_payments: bool) -> Answer | None:
    """The answer that the row itself gives."""
    lease, person, shift = item.stored, holder_of(item), _shift(item)
    likeness = _likeness(item, lease.holder)
    if not item.has_own_id:  # It was matched by its holder's name, or by an answer.
        return Answer.SAME if person else Answer.TRANSFER
    if likeness == Likeness.DIFFERENT and shift > 0:
        return Answer.NEW
    if not person:
        same_end = _day(lease, item.values.get("ends_at")) == _last_day(lease)
        return Answer.TRANSFER if same_end and not (shift or has_payments) else None
    if likeness == Likeness.CORRECTED:
        # With other dates, a name that is merely similar may well be the next tenant's.
        kept = person.name.casefold() == lease.holder.name.casefold() or (person.email and person.is_user(lease.holder))
        return Answer.SAME if kept or not shift else None
    return None


def _shift(item: Item) -> int:
    """1 if the row's term comes after its lease's, -1 if before, and 0 if it is the same or the file does not tell."""
    lease = item.stored
    start, end = (_day(lease, item.values.get(name)) for name in ("starts_at", "ends_at"))
    if start and (first := _day(lease, lease.starts_at)):
        return (start > first) - (start < first)
    if not (last := _last_day(lease)):
        return 0
    if start:
        return int(start >= last)
    return int(bool(end and end > last and lease.ends_at <= timezone.now()))


def _day(lease: Lease, value: date | None) -> date | None:
    if isinstance(value, datetime):
        return (value.astimezone(lease.zone) if value.tzinfo else value).date()
    return value


def _last_day(lease: Lease) -> date | None:
    return lease.last_day or _day(lease, lease.ends_at)


def _former_id(item: Item, start: date | None, end: date | None) -> str:
    when = f"from {start}" if start else f"until {end or 'replaced'}"
    return f"{item.external_id[:MAX_STEM]} ({when})"


def _row_id(item: Item) -> str:
    """The id that the row's tenancy has if it has been replaced."""
    return _former_id(item, *(_day(item.stored, item.values.get(name)) for name in ("starts_at", "ends_at")))


def _stored_id(item: Item) -> str:
    """The id that the stored lease gets when the row replaces it."""
    lease = item.stored
    return _former_id(item, _day(lease, lease.starts_at) if "starts_at" in item.values else None, _last_day(lease))


def _former_leases(importer: Importer, items: Sequence[Item]) -> dict[str, Lease]:
    ids = {key for item in items for key in (_row_id(item), _stored_id(item))}
    probes = [Item(0, {}, {}, "", {}, key) for key in ids]
    match(type(importer), probes, importer.id_space)
    found = {probe.external_id: probe.stored for probe in probes if probe.stored}
    load_related(list(found.values()), "holder")
    return found


def _add_tenancy(found: Tenancies, item: Item, id_space: str, taken: Container[str]) -> None:
    lease, start = item.stored, item.values.get("starts_at")
    new = found.new[item.number] = replace(item, stored=None)
    if _shift(item) < 0:
        new.external_id = _row_id(item)
        return
    closing = found.closing[item.number] = {}
    if lease.id_space == id_space:  # One that was added by hand keeps the id that programs know it by.
        key = _stored_id(item)
        closing["external_id"] = f"{key[:-1]} {lease.id.hex[-8:]})" if key in taken else key
    if _has_same_term(item):
        if not lease.is_over(timezone.now()):
            found.cancelled.add(item.number)
    elif not start and _shift(item):
        last = lease.last_day
        new.values = item.values | {"starts_at": last + timedelta(days=1) if last else lease.ends_at}
    elif start and _runs_into(lease, start):
        closing["ends_at"] = start if isinstance(start, datetime) else start - timedelta(days=1)


def _has_same_term(item: Item) -> bool:
    """Whether the row starts when its lease does or, if it has no start, ends when that does."""
    lease = item.stored
    start, end = (_day(lease, item.values.get(name)) for name in ("starts_at", "ends_at"))
    return start == _day(lease, lease.starts_at) if start else end == _last_day(lease)


def _runs_into(lease: Lease, start: date) -> bool:
    """Whether it has to end sooner, or else its holder would be told of a lease that they have left."""
    if lease.state == Status.CANCELLED or (lease.is_over(timezone.now()) and not lease.exclusive):
        return False
    return lease.ends_at is None or read_term(lease, {"starts_at": start, "ends_at": None})["starts_at"] < lease.ends_at


def _correct(found: Tenancies, item: Item, person: Person, importer: Importer) -> None:
    """A list corrects only the users that it made, and only if none of its rows still has the old spelling."""
    user = item.stored.holder
    if user.id_space != importer.id_space or user.role or user.username:
        if person.is_user(user):
            found.not_corrected.add(item.number)
        return
    spellings = {mark(as_read(user.name), user.email)}
    if person.name and person.name.casefold() != as_read(user.name).casefold():
        spellings.add(mark(as_read(user.name), ""))
    # Of two rows that correct one user in different ways, the second names someone else.
    if spellings.isdisjoint(importer.seen) and found.by_user.setdefault(user.id, person) == person:
        found.corrected[item.number] = person


def _question(item: Item) -> Question:
    lease, person = item.stored, holder_of(item)
    old = _summary(lease.holder.name, lease.holder.email, _day(lease, lease.starts_at), _last_day(lease))
    new = _summary(*(item.values.get(name) for name in ("holder", "holder_email", "starts_at", "ends_at")))
    choices = {answer: meaning for answer, meaning in CHOICES.items() if person or answer != Answer.SAME}
    return Question(f"{lease.resource} is leased to {old}. This row names {new}. Is that a new tenancy?", choices)


def _summary(name: str | None, email: str | None, start: date | None, end: date | None) -> str:
    who = f"{name} ({email})" if name and email else name or email or "nobody"
    return who + (f" from {in_words(start)}" if start else "") + (f" until {in_words(end)}" if end else "")
