"""One calendar that comes both as a file and by subscription. The subscription has each person's only reminder."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple
from uuid import UUID

from django.db import transaction

from accounts.integrations.imports.people import Person, users_at
from core.db import bulk
from core.jobs.batches import in_batches
from core.models import ImportSource
from reminders.calendars.importer import CalendarImporter
from reminders.calendars.keys import MIN_UNIQUE_LENGTH, PERSON_LENGTH, Key
from reminders.calendars.polling import source_of
from reminders.models import CalendarSubscription, Reminder
from reminders.models.fields import EventUid
from reminders.models.reminders import FROM_CALENDAR


class Twin(NamedTuple):
    key: Key
    id_space: str
    id: UUID
    user_id: UUID
    status: str


def find(uids: Iterable[str], spaces: Collection[str]) -> Iterator[Twin]:
    """The reminders that these sources have made of these events. A UID that may not be unique finds none."""
    rows = CalendarImporter.stored().filter(FROM_CALENDAR).alias(uid=EventUid("external_id"))
    for some in in_batches(uid for uid in uids if len(uid) >= MIN_UNIQUE_LENGTH) if spaces else ():
        # The source is checked here, or the planner could as well read all of its reminders.
        for text, space, *rest in rows.filter(uid__any=some).values_list("external_id", *Twin._fields[1:]):
            if space in spaces:
                yield Twin(Key.read(str(text)), space, *rest)


def take_over(source: ImportSource, uids: set[str]) -> None:
    """Give a subscription the reminders that files made of its events, with their messages and answers."""
    files = {each.id_space for each in ImportSource.objects.filter(kind=CalendarImporter.name)}
    if not files:
        return
    found, user_id = list(find(uids, {*files, source.id_space})), source.settings["user_id"]
    taken = {str(each.key) for each in found if each.id_space == source.id_space}
    new_ids: dict[UUID, str] = {}
    for key, space, pk, owner, _ in found:
        is_wanted = source.settings["attendees"] if key.person else str(owner) == user_id
        new_id = str(key._replace(person=key.person or str(owner)[-PERSON_LENGTH:]))
        if is_wanted and space in files and new_id not in taken:
            new_ids[pk] = new_id
            taken.add(new_id)
    for ids in in_batches(sorted(new_ids)):
        with transaction.atomic():
            reminders = list(Reminder.objects.filter(id__any=ids).order_by("id").select_for_update(no_key=True))
            for each in reminders:
                each.id_space, each.external_id = source.id_space, new_ids[each.id]
            bulk.update(reminders, ["id_space", "external_id"])


def subscribed(uids: Iterable[str], user_email: str | None) -> dict[str, set[str]]:
    """By UID, whom a running subscription reminds, as a file for this user would name them in its keys."""
    spaces = {source_of(each).id_space for each in CalendarSubscription.objects.filter(is_active=True)}
    if not spaces:
        return {}
    person = Person.of("", user_email)
    own = {str(user.id)[-PERSON_LENGTH:] for user in users_at([person]).get(person.address, ())} if person else set()
    found = defaultdict(set)
    for key, *_ in find(uids, spaces):
        found[key.uid].add("" if key.person in own else key.person)
    return found
