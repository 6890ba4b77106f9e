"""The messages of a firing: who gets one, what it says, and taking it back."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, cast
from uuid import UUID

from django.db.models import QuerySet
from django.utils.html import format_html
from django.utils.translation import gettext

from accounts.channels import Channel
from accounts.models import User
from core.crypto.links import signed_url
from core.db import bulk
from core.language.speaking import label, localised, phrase, speaking
from notifications import outbox
from notifications.models import Notification
from notifications.outbox import Draft, groups, outcomes, timing
from notifications.outbox.countdowns import Countdown
from notifications.outbox.drafts import SINGLY
from notifications.outbox.groups import offer_links
from notifications.states import UNSETTLED, Reason, Status
from reminders import wording
from reminders.appointments import asking, invitations
from reminders.models import Occurrence, Reminder
from reminders.scheduling.hours import Early, can_be_moved

SOURCE = "reminder"
AWAITED = "awaited"  # In the content of a message that its reminder's repeats wait for.
DONE_LINK, SNOOZE_LINK = "reminders/done", "reminders/snooze"
SHORTEST_SNOOZE = timedelta(minutes=10)  # Of those that a link offers.

Kind = Occurrence.Kind
Fired = tuple[Reminder, Occurrence]

_FOR_EVERYONE = (Kind.SCHEDULED.value, Kind.MANUAL.value)
_EMAIL, _MANUAL = Channel.EMAIL.value, Kind.MANUAL.value


def send(
    fired: Sequence[Fired],
    now: datetime,
    unreached: Mapping[UUID, str] | None = None,
    *,
    early: Mapping[UUID, Sequence[Early]] | None = None,
    snoozed: Container[UUID] = (),
) -> None:
    """Record the occurrences and put their messages into the outbox. Those that are too late are stored as skipped.

    `unreached` says, by the id of a reminder that escalates, why its user could not be told. `early` has the only
    messages of each early occurrence, by its id. The reminders in `snoozed` fire at a time that their user chose.
    """
    unreached, early = unreached or {}, early or {}
    bulk.insert([occurrence for _, occurrence in fired])
    silent = {reminder.user_id for reminder, occurrence in fired if occurrence.kind == Kind.ESCALATION}
    names = dict(User.objects.filter(id__any=silent).values_list("id", "name")) if silent else {}
    drafts: list[Draft] = []
    by_event: dict[str, Fired] = {}
    for each in fired:
        shared = _shared(*each, names, unreached)
        by_event[shared["event_id"]] = each
        drafts += _drafts(*each, shared, early.get(each[1].id, ()) if early else ())
    sends = [_to_groups(*each, keys, names, unreached) for each in fired if (keys := groups_told(*each))]
    if early:
        ahead = [(reminder, occurrence) for reminder, occurrence in fired if occurrence.id in early]
        sends += (_early_to_groups(*pair, each.timing) for pair in ahead for each in early[pair[1].id] if not each.way)
        _bundle_series(ahead, [*drafts, *(each.draft for each in sends)])
    for draft in drafts if snoozed else ():
        if draft.source_id in snoozed and draft.timing and "stands_for" not in draft.timing:
            draft.timing = None
    rows = outbox.prepare(drafts)
    if unreached:
        whys = {str(each.id): unreached.get(each.reminder_id) for _, each in fired if each.kind == Kind.ESCALATION}
        for row in rows:
            if why := whys.get(row.event_id):
                _make_sure_it_says(row, why)
    for row in rows:
        reminder, occurrence = by_event[row.event_id]
        if row.content and row.user_id == reminder.user_id and occurrence.kind != _MANUAL:
            if row.channel == _EMAIL and "actions" not in row.content:
                offer_links(row, _links(reminder, occurrence))
            if reminder.awaited_id:
                row.content[AWAITED] = True
        if row.send_by and row.send_by < now:
            row.move(Status.SKIPPED, Reason.TOO_LATE, now)
    if any(reminder.lead_times for reminder, _ in fired):
        asking.add_questions(rows, by_event)
        invitations.attach_events(rows, by_event)
    outbox.store(rows)
    groups.tell(sends)


def _bundle_series(ahead: Sequence[Fired], drafts: Sequence[Draft]) -> None:
    """Where a whole night of one series goes early, it goes as a digest and not as a pile of texts."""
    counts = Counter(reminder.id for reminder, _ in ahead)
    bundled = {str(occurrence.id) for reminder, occurrence in ahead if counts[reminder.id] > SINGLY}
    for draft in drafts:
        draft.bundle = draft.event_id in bundled


def _early_to_groups(reminder: Reminder, occurrence: Occurrence, when: dict[str, object]) -> groups.ToGroups:
    draft = Draft(user_id=reminder.user_id, timing=when, **_shared(reminder, occurrence, {}, {}))
    return groups.ToGroups(draft, reminder.recipient_groups, [reminder.user_id, *map(UUID, reminder.recipients)])


def _to_groups(
    reminder: Reminder,
    occurrence: Occurrence,
    keys: Sequence[str],
    names: Mapping[UUID, str],
    unreached: Mapping[UUID, str],
) -> groups.ToGroups:
    draft = Draft(user_id=reminder.user_id, **_shared(reminder, occurrence, names, unreached))
    escalation = {"occurrence": occurrence.id.hex, "unreached": unreached.get(reminder.id, "")}
    without = {reminder.user_id, *audience(reminder, occurrence)}
    return groups.ToGroups(draft, keys, without, escalation if occurrence.kind == Kind.ESCALATION else {})


def finish_escalation(rows: list[Notification], context: Mapping[str, Any]) -> None:
    """Any member of a group that is the second person can mark the reminder as done, by a link of their own."""
    occurrence = Occurrence(id=UUID(context["occurrence"]))
    for row in rows:
        offer_links(row, [_link(wording.DONE, DONE_LINK, occurrence, cast(UUID, row.user_id))])
        if context["unreached"]:
            _make_sure_it_says(row, context["unreached"])


def _make_sure_it_says(row: Notification, why: str) -> None:
    """An operator's own wording may lack the variable, and would blame a user who was never told."""
    content = row.content
    with speaking(content.get("locale", "")):
        said = localised(why)
        note = gettext("The reminder could not be sent to them. %(why)s") % {"why": said}
    if "text" in content and why not in content["text"] and said not in content["text"]:
        content["text"] += f"\n\n{note}"
        if "html" in content:
            content["html"] += format_html("<p>{}</p>", note)


def audience(reminder: Reminder, occurrence: Occurrence) -> list[UUID]:
    """Whom a firing tells by name. The first is the one who can mark it as done."""
    if occurrence.kind == Kind.ESCALATION:
        return [reminder.escalate_to_id] if reminder.escalate_to_id else []
    return [reminder.user_id, *map(UUID, reminder.recipients if occurrence.kind in _FOR_EVERYONE else ())]


def groups_told(reminder: Reminder, occurrence: Occurrence) -> Sequence[str]:
    """The keys of the groups that a firing tells."""
    if reminder.escalate_to_group and occurrence.kind == Kind.ESCALATION:
        return [reminder.escalate_to_group]
    return reminder.recipient_groups if occurrence.kind in _FOR_EVERYONE else ()


def _shared(
    reminder: Reminder, occurrence: Occurrence, names: Mapping[UUID, str], unreached: Mapping[UUID, str]
) -> dict[str, Any]:
    """What the drafts of one firing have in common."""
    about = str(reminder.id)
    shared: dict[str, Any] = {
        "channels": reminder.channels,
        "fallback": reminder.fallback,
        "category": reminder.category,
        "priority": reminder.priority,
        "source_type": SOURCE,
        "source_id": reminder.id,
        "template": reminder.template_name or wording.REMINDER,
        "variables": variables(reminder, occurrence),
        "wording": {"subject": reminder.title},  # For a template that has no subject.
        "entities": [f"{SOURCE}:{about}"],
        "data": {"reminder_id": about},
        "send_at": occurrence.due_at,
        "send_by": occurrence.send_by,
        "event_id": str(occurrence.id),
        "request_id": reminder.request_id,
    }
    if reminder.lead_times and reminder.template_name:
        shared["countdown"] = Countdown(occurrence.event_at)
    if reminder.moves is not None and occurrence.kind in (Kind.SCHEDULED, Kind.REPEAT) and can_be_moved(reminder):
        shared["timing"] = timing.about(occurrence.event_at, is_repeat=occurrence.kind == Kind.REPEAT)
    if occurrence.kind == Kind.ESCALATION:
        shared["variables"] |= {"person": names.get(reminder.user_id, ""), "unreached": unreached.get(reminder.id, "")}
        shared |= {"template": wording.ESCALATION, "channels": (), "fallback": None}
    return shared


def _drafts(
    reminder: Reminder, occurrence: Occurrence, shared: dict[str, Any], early: Sequence[Early]
) -> Iterator[Draft]:
    told = audience(reminder, occurrence)
    if occurrence.kind == Kind.ESCALATION:
        yield from (
            Draft(user_id=each, actions=[_link(wording.DONE, DONE_LINK, occurrence, each)], **shared) for each in told
        )
        return
    if early:
        for way, when in ((each.way, each.timing) for each in early if each.way):
            links = _links(reminder, occurrence) if reminder.repeat_minutes and way.user_id == reminder.user_id else ()
            alone: dict[str, Any] = {"channels": [way.channel], "fallback": (), "timing": when, "actions": links}
            yield Draft(user_id=way.user_id, **shared | alone)
        return
    first, *further = told
    # The end of a snooze is a time that its user chose. Being personal also keeps it within their SMS limit.
    draft = Draft(user_id=first, personal=reminder.personal or occurrence.kind == Kind.SNOOZE, **shared)
    if draft.personal:
        draft.timing = None
    # Every email gets the links in `send`. They would triple a text's cost, so it has them only to stop repeats.
    if reminder.repeat_minutes and occurrence.kind != Kind.MANUAL:
        draft.actions = _links(reminder, occurrence)
    yield draft
    for user_id in further:
        yield Draft(user_id=user_id, **shared)


def variables(reminder: Reminder, occurrence: Occurrence) -> dict[str, Any]:
    return {
        "title": reminder.title,
        "description": reminder.description,
        "location": reminder.location,
        "metadata": reminder.metadata,
        "time": _time_phrase(occurrence.event_at, reminder.timezone),
        "appointment": bool(reminder.lead_times) or occurrence.kind == Kind.EARLY,  # Then the text gives the time.
        "late": occurrence.late,
        "missed": occurrence.missed,
        "kind": str(occurrence.kind),
        **reminder.template_variables,
    }


@lru_cache(maxsize=1024)  # A burst is many reminders for a few times.
def _time_phrase(instant: datetime, zone_name: str) -> str:
    return phrase(wording.local_words, instant, zone_name)


def _links(reminder: Reminder, occurrence: Occurrence) -> list[dict[str, str]]:
    links = [_link(wording.DONE, DONE_LINK, occurrence, reminder.user_id)]
    if not reminder.lead_times or occurrence.fired_at + SHORTEST_SNOOZE < occurrence.event_at:
        links.append(_link(wording.SNOOZE, SNOOZE_LINK, occurrence, reminder.user_id))
    return links


def _link(english: str, purpose: str, occurrence: Occurrence, user_id: UUID) -> dict[str, str]:
    return {"label": label(english), "url": signed_url(purpose, occurrence.id.hex, user_id.hex)}


def sent_for(reminder: Reminder) -> QuerySet[Notification]:
    return Notification.objects.filter(source_id=reminder.id, source_id__isnull=False)


def escalation_waits(reminder: Reminder) -> bool:
    """Whether the second person has yet to get any message of an escalation about the latest occurrence."""
    latest = reminder.occurrences.filter(kind=Kind.ESCALATION).order_by("id").last()
    if latest is None or latest.event_at != reminder.event_at:
        return False
    if reminder.escalate_to_group and groups.unfinished([reminder.id]).filter(written_to=None).exists():
        return True
    rows = sent_for(reminder).filter(event_id=str(latest.id), withdrawn=False).exclude(channel=Channel.IN_APP)
    return rows.filter(status__in=UNSETTLED).exists() and not rows.filter(sent_at__isnull=False).exists()


def withdraw(reminder: Reminder, why: str, **only: Any) -> int:
    """Withdraw the reminder's unsent messages, or those that `only` filters. Return how many were waiting."""
    if reminder.group_keys and only.keys() <= {"event_id__in"}:
        groups.stop([reminder.id], event_ids=only.get("event_id__in"))
    return outcomes.withdraw(sent_for(reminder).filter(**only), why)
