"""Telling groups from a sweep. The sweep stores one row, and the fan-out writes to the members a page at a time.

So a group of any size costs a reminder's or lease's transaction the same, and holds no other up.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts.selectors.groups import group_names, member_ids
from core.db import bulk
from core.db.locks import advisory_lock
from core.jobs import wake
from core.jobs.batches import in_batches, process_due
from core.language.speaking import localised, speaking
from core.language.stored import phrases_in, restore_phrases
from core.registry import registered
from notifications.models import GroupSend, Notification
from notifications.outbox import members
from notifications.outbox.countdowns import Countdown
from notifications.outbox.drafts import Draft
from notifications.outbox.reach import Reach
from notifications.outbox.writing import prepare, store

DUTY = "notifications.tell_groups"
ANYONE = UUID(int=0)  # The `user_id` of a draft that is for many.
PAGE = 1000  # Members in one transaction.
SENDS_AT_ONCE = 100
MAX_CHECKED = 2000  # Members who are tried before a group is said to reach nobody.


class ToGroups(NamedTuple):
    draft: Draft  # Its `user_id` is unused, and its `source_id` is required.
    keys: Sequence[str]
    without: Collection[UUID] = ()
    context: Mapping[str, Any] = {}  # If there is any, the source's `Personaliser` gets it.


class Personaliser(NamedTuple):
    """What an app registers to finish the members' unsaved messages, as with a link of their own."""

    source_type: str
    finish: Callable[[list[Notification], Mapping[str, Any]], None]


def offer_links(row: Notification, links: list[dict[str, str]]) -> None:
    """Give an unsaved message these actions, in its reader's language."""
    if locale := row.content.get("locale"):
        with speaking(locale):
            links = localised(links)
    row.content["actions"] = links


def tell(messages: Sequence[ToGroups]) -> None:
    if not messages:
        return
    now = timezone.now()
    sends = [
        GroupSend(
            source_id=draft.source_id,  # type: ignore[misc]
            groups=list(keys),
            without=list(map(str, without)),
            draft=_as_json(replace(draft, send_at=draft.send_at or now)),
            context=context and {**context, "phrases": list(phrases_in(dict(context)))},
            due_at=now,
        )
        for draft, keys, without, context in messages
    ]
    bulk.insert(sends)
    wake(DUTY)


def unfinished(source_ids: Iterable[UUID]) -> QuerySet[GroupSend]:
    return GroupSend.objects.filter(source_id__any=list(source_ids))


def stop(source_ids: Iterable[UUID], *, event_ids: Collection[str] | None = None) -> int:
    """Write to no further members. Call it before withdrawing, as it waits for a page that is being written."""
    sends = unfinished(source_ids)
    if event_ids is not None:
        sends = sends.filter(id__in=[each.id for each in sends.all() if each.draft["event_id"] in event_ids])
    return sends.delete()[0]


def leave_out(source_id: UUID, keys: Collection[str]) -> None:
    """Write to no further members of these groups."""
    for send in unfinished([source_id]).order_by("id").select_for_update():
        send.groups = [key for key in send.groups if key not in keys]
        send.save(update_fields=["groups"])


def waiting() -> QuerySet[GroupSend]:
    return GroupSend.objects.order_by("due_at")


def write_to_members() -> int:
    return process_due(waiting(), _write_page, size=SENDS_AT_ONCE)


def _write_page(sends: list[GroupSend], now: datetime) -> None:
    """Small groups share a page. A large one then goes to the back of the queue, so that it delays no other."""
    page_of = cache(lambda keys, after: member_ids(keys, limit=PAGE, after=after))
    drafts: list[Draft] = []
    rows, early, finished, room = [], [], [], PAGE
    for send in sends:
        if room <= 0:
            break
        ids, without, shared = page_of(tuple(send.groups), send.written_to), set(map(UUID, send.without)), _read(send)
        wanted = [user_id for user_id in ids if user_id not in without]
        own = (Draft(user_id=user_id, **shared) for user_id in wanted)
        if members.SLOTS in (shared.get("timing") or ()):
            early.append((shared, wanted, send.context))
        elif send.context:
            rows += _personalised(prepare(list(own)), shared["source_type"], send.context)
        else:
            drafts += own
        room -= len(ids)
        if len(ids) < PAGE:
            finished.append(send.id)
        else:
            GroupSend.objects.filter(id=send.id).update(written_to=ids[-1], due_at=now)
    if rows := rows + prepare(drafts):
        store(rows)
    for shared, wanted, context in sorted(early, key=lambda each: each[0]["source_id"]):
        # Two sends of one source can overlap, and each has to see whom the other has told.
        advisory_lock("early messages", str(shared["source_id"]))
        if drafts := members.early_drafts(shared, wanted, now):
            store(_personalised(prepare(drafts), shared["source_type"], context) if context else prepare(drafts))
    bulk.delete(GroupSend, "id", finished)
    wake(DUTY)


def _personalised(rows: list[Notification], source_type: str, stored: Mapping[str, Any]) -> list[Notification]:
    context = dict(stored)
    restore_phrases(context, context.pop("phrases", []))
    for each in registered(Personaliser):
        if each.source_type == source_type:
            each.finish([row for row in rows if row.content], context)
    return rows


def _as_json(draft: Draft) -> dict[str, Any]:
    values = {
        each.name: getattr(draft, each.name) for each in fields(Draft) if each.name not in ("user_id", "source_id")
    }
    times = {name: values[name] and values[name].isoformat() for name in ("send_at", "send_by")}
    stored = {"countdown": draft.countdown and draft.countdown.as_json(), "phrases": list(phrases_in(values))}
    return values | times | stored


def _read(send: GroupSend) -> dict[str, Any]:
    values: dict[str, Any] = dict(send.draft)
    restore_phrases(values, values.pop("phrases", []))
    times = {name: values[name] and datetime.fromisoformat(values[name]) for name in ("send_at", "send_by")}
    countdown = values["countdown"] and Countdown.from_json(values["countdown"])
    return values | times | {"countdown": countdown, "source_id": send.source_id}


class GroupReach:
    """Whether groups would reach anyone as things are now. Make one for each batch."""

    def __init__(self) -> None:
        self._reasons: dict[tuple[Any, ...], str] = {}
        self._pages: dict[str, list[tuple[list[UUID], Reach]]] = {}

    def why_not(self, key: str, category: str, channels: Sequence[str] = (), without: UUID | None = None) -> str:
        """A sentence that names the group, or nothing if it reaches someone other than `without`."""
        if key not in self._pages:
            # In small lots, since the first member nearly always settles it.
            self._pages[key] = [(ids, Reach(ids)) for ids in in_batches(member_ids([key], limit=MAX_CHECKED), 200)]
        pages = self._pages[key]
        question = (key, category, tuple(channels), without if any(without in ids for ids, _ in pages) else None)
        if question not in self._reasons:
            self._reasons[question] = self._find_reason(*question)
        return self._reasons[question]

    def _find_reason(self, key: str, category: str, channels: Sequence[str], without: UUID | None) -> str:
        tried = [(user_id, reach) for ids, reach in self._pages[key] for user_id in ids if user_id != without]
        if any(reach.reaches(user_id, category, channels) for user_id, reach in tried):
            return ""
        if (name := group_names([key]).get(key)) is None:
            return f"The group {key} has been deleted."
        if not tried:
            return f"The group {name} has no {'other ' if without else ''}active members."
        who = f"None of the first {MAX_CHECKED:,} members of" if len(tried) >= MAX_CHECKED else "Nobody in"
        user_id, reach = tried[0]
        return f"{who} the group {name} can be reached. For one of them: {reach.why_not(user_id, category, channels)}"
