"""Importing a calendar from start to end. The import engine writes its batches."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

from accounts.integrations.imports.people import Person, users_at
from core.actors import Actor
from core.crypto.keys import lookup_hash
from core.errors import Invalid
from core.jobs.batches import in_batches
from core.jobs.collector import collector_paused
from core.models import ImportSource
from core.observe import audit
from core.transfer.imports import Options, Result
from core.transfer.imports.changes import csv_header, csv_rows
from core.transfer.imports.engine import Progress, write_batch
from core.transfer.imports.likely_matches import LikelyMatches
from core.transfer.imports.loading import batch_rows
from core.transfer.imports.results import Change, FieldChange
from core.transfer.imports.sources import source_named
from core.transfer.tables import write_csv
from core.values.localtime import to_local, zone
from core.values.text import count_of
from reminders.calendars import twins
from reminders.calendars.editions import COUNTED_DAYS, Edition
from reminders.calendars.importer import CANCELLED_BY_CALENDAR, CHANGED_BY_UPDATE, CalendarImporter
from reminders.calendars.keys import Key
from reminders.calendars.parsing.components import EVENTS, Component, read_calendar
from reminders.calendars.parsing.reading import group_by_uid, read_entries
from reminders.calendars.polling import SOURCE_KIND
from reminders.models import Reminder, Status
from reminders.scheduling.timetable import Timetable, read_exclusion
from reminders.services.cancelling import cancel_reminders
from reminders.services.reminders import update_reminders

LEFT_OUT = {
    "past": ("event is over", "events are over"),
    "called_off": ("event is cancelled or done", "events are cancelled or done"),
    "undated": ("task has no date", "tasks have no date"),
    "declined": ("event was declined by all", "events were declined by all"),
    "subscribed": ("reminder comes from a subscription already", "reminders come from a subscription already"),
    "erased": ("attendee was erased", "attendees were erased"),
}
WriteChanges = Callable[[bytes], object] | None


def import_file(
    data: bytes, options: Options, actor: Actor, progress: Progress | None, write_changes: WriteChanges
) -> Result:
    calendar = read_events(data, options.encoding)
    source = _source(calendar, options)
    kept = [name for name, value in source.settings.items() if value and name not in options.settings]
    source.settings = source.settings | options.settings
    if not (source.settings.get("user") or source.settings.get("attendees")):
        message = "Nobody would be reminded. Give an address with --user EMAIL, or choose --attendees."
        raise Invalid(message, field="user", code="nobody_to_remind")
    result = import_calendar(calendar, source, options, actor, progress, write_changes)
    if kept:
        result.notes.append(f"These settings are kept from this calendar's earlier imports: {', '.join(kept)}.")
    return result


def survey_file(data: bytes, options: Options) -> dict[str, Any]:
    calendar = read_events(data, options.encoding)
    source = _source(calendar, options)
    importer = CalendarImporter(Actor.command("survey"), source.id_space, True, (), {}, source.settings)
    edition, _ = _compare(calendar, importer, source, timezone.now(), is_feed=False)
    events = count_of(sum(each.name in EVENTS for each in calendar.children), "event")
    notes = [*_left_out(edition), *_about_attendees(edition, chosen=False)]
    if not source._state.adding:
        notes.insert(0, "It was imported before, so your earlier choices are filled in.")
    return {"heading": f"The calendar has {events}", "notes": notes, "settings": source.settings}


def read_events(data: bytes, encoding: str | None = None) -> Component:
    with collector_paused():
        calendar = read_calendar(data, encoding)
    if not any(each.name in EVENTS for each in calendar.children):
        raise Invalid("The calendar has no events.", code="empty_file")
    return calendar


def import_calendar(
    calendar: Component,
    source: ImportSource,
    options: Options,
    actor: Actor,
    progress: Progress | None = None,
    write_changes: WriteChanges = None,
    *,
    is_feed: bool = False,
) -> Result:
    """A feed is the whole calendar, so what it lacks is cancelled. A file may be a part, and cancels what it says."""
    now = timezone.now()
    importer = CalendarImporter(actor, source.id_space, options.dry_run, (), options.settings, source.settings)
    if is_feed:
        twins.take_over(source, set(group_by_uid(calendar)))
    edition, result = _compare(calendar, importer, source, now, is_feed=is_feed)
    if is_feed:
        edition.ended |= dict.fromkeys(edition.absent())
    elif calendar.value("METHOD").upper() in ("", "PUBLISH"):
        result.missing_names = {str(each.external_id): each.title for each in _still_ahead(edition.absent(), now)}
    calendar.children.clear()

    def report(changes: list[Change], done: int) -> None:
        if changes and write_changes:
            write_changes(csv_rows(changes))
        if progress:
            progress(done, result.rows)

    if write_changes:
        write_changes(csv_header())
    report([], 0)
    likely = LikelyMatches(importer, source)
    for items in in_batches(edition.items, batch_rows()):
        report(write_batch(importer, source, likely, items, result), items[-1].number)
    for number in result.causes.keys() & edition.labels.keys():
        result.causes[number] = f"{edition.labels[number]}: {result.causes[number]}"
    result.updated += _exclude(edition, actor, options.dry_run)
    cancelled = 0
    for batch in in_batches(_still_ahead(edition.ended, now), batch_rows()):
        changes = _cancel(batch, edition, actor, options.dry_run)
        result.add_changes(changes)
        report(changes, result.rows)
        cancelled += len(batch)

    _sum_up(result, importer, edition, cancelled)
    if result.created and (twice := _also_elsewhere(edition, source)):
        counted = count_of(twice, "event also has", "events also have")
        result.warnings.append(f"{counted} reminders from another file or subscription. People may be told twice.")
    if not options.dry_run and (result.created or result.updated or cancelled):
        audit.record(actor, "imported", source, **result.counts, cancelled=cancelled)
    return result


@collector_paused()
def _compare(
    calendar: Component, importer: CalendarImporter, source: ImportSource, now: datetime, *, is_feed: bool
) -> tuple[Edition, Result]:
    result = Result(source.name, {}, importer.dry_run, 0, [])
    edition = Edition(importer, group_by_uid(calendar), result, now, is_feed=is_feed)
    zone_name = importer.zone_name
    if not zone_name and (person := Person.of("", importer.settings.get("user"))):
        zone_name = next((user.timezone for user in users_at([person]).get(person.address, ())), "")
    for entry in read_entries(calendar, zone(zone_name or settings.DEFAULT_TIMEZONE), now):
        edition.add(entry)
    return edition, result


def _source(calendar: Component, options: Options) -> ImportSource:
    """The named source, or else the one of this user's that has most of these events, or else a new one."""
    if name := options.source.strip():
        return source_named(CalendarImporter, name)
    user = (options.settings.get("user") or "").lower()
    sources = {
        source.id_space: source
        for source in ImportSource.objects.filter(kind=CalendarImporter.name)
        if not user or (source.settings.get("user") or user).lower() == user
    }
    shared = Counter(each.id_space for each in twins.find(group_by_uid(calendar), sources))
    if shared:
        return sources[shared.most_common(1)[0][0]]
    known_by = lookup_hash(f"{user} {calendar.text('X-WR-CALNAME')}")  # Both are often personal.
    return source_named(CalendarImporter, f"calendar-{known_by[:8]}")


def _also_elsewhere(edition: Edition, source: ImportSource) -> int:
    """How many of the events that were written other calendars have brought too."""
    others = ImportSource.objects.filter(kind__in=[CalendarImporter.name, SOURCE_KIND]).exclude(id=source.id)
    found = twins.find({Key.read(item.external_id).uid for item in edition.items}, {each.id_space for each in others})
    return len({each.key.uid for each in found if each.status == Status.ACTIVE})


def _still_ahead(ids: Collection[Any], now: datetime) -> Iterator[Reminder]:
    for batch in in_batches(list(ids)):
        reminders = Reminder.objects.filter(id__any=batch).order_by("id")
        yield from (each for each in reminders if not each.recurrence or Timetable(each).schedule.after(now))


def _cancel(reminders: list[Reminder], edition: Edition, actor: Actor, dry_run: bool) -> list[Change]:
    if not dry_run:
        marks = {
            each.id: {"import_digest": CANCELLED_BY_CALENDAR, "version": edition.ended[each.id]} for each in reminders
        }
        why = "Its event was cancelled, or has left the calendar."
        cancel_reminders(marks, why, actor=actor, called_off=marks.keys() - edition.unchosen)
    return [
        Change(0, str(each.id), each.title, [FieldChange("status", "Status", each.get_status_display(), "Cancelled")])
        for each in reminders
    ]


def _exclude(edition: Edition, actor: Actor, dry_run: bool) -> int:
    """Take the occurrences that a file changes out of the series that an earlier file brought."""
    edits: list[tuple[Any, dict[str, Any]]] = []
    for reminder in Reminder.objects.filter(id__any=list(edition.excluded)) if edition.excluded else ():
        where, before = zone(reminder.timezone), set(map(read_exclusion, reminder.exclude))
        slots = {to_local(at, where) if isinstance(at, datetime) else at for at in edition.excluded[reminder.id]}
        if slots - before:
            edits.append((reminder.id, {"exclude": before | slots, "import_digest": CHANGED_BY_UPDATE}))
    if edits and not dry_run:
        update_reminders(edits, actor=actor)
    return len(edits)


def _sum_up(result: Result, importer: CalendarImporter, edition: Edition, cancelled: int) -> None:
    counts = edition.counts
    result.messages_today, result.due_today = importer.messages_today, importer.due_today()
    result.figures = importer.figures() | {
        "cancelled": cancelled,
        "past": counts["past"],
        "for_nobody": counts["for_nobody"],
        "attendees": len(edition.attendees),
        "attendee_messages": counts["attendee_messages"],
    }
    result.notes += [*_left_out(edition), *_about_attendees(edition, chosen=bool(importer.settings.get("attendees")))]
    if cancelled:
        verb = "would be" if result.dry_run else "was" if cancelled == 1 else "were"
        result.notes.append(f"{count_of(cancelled, 'reminder')} {verb} cancelled.")
    result.warnings += importer.warnings()
    if count := counts["for_nobody"]:
        others = "" if importer.settings.get("attendees") or not edition.attendees else ", or remind the attendees"
        result.warnings.append(f"Nobody is reminded of {count_of(count, 'event')}. Choose a person{others}.")
    if count := counts["unasked"]:
        result.warnings.append(f"Nobody is asked to confirm {count_of(count, 'event')} with no alarm or lead time.")
    if count := counts["outdated"]:
        result.warnings.append(f"For {count_of(count, 'event')}, a newer version was imported before. That is kept.")
    if result.causes:
        result.rejected_file = b"".join(
            write_csv(["Rejected"], ([cause] for _, cause in sorted(result.causes.items())))
        )


def _left_out(edition: Edition) -> list[str]:
    counted = [count_of(edition.counts[name], *words) for name, words in LEFT_OUT.items() if edition.counts[name]]
    return [f"Left out: {', '.join(counted)}."] if counted else []


def _about_attendees(edition: Edition, *, chosen: bool) -> list[str]:
    if not edition.attendees:
        return []
    people, messages = count_of(len(edition.attendees), "attendee"), edition.counts["attendee_messages"]
    return [
        f"The coming events name {people}. Reminding them {'means' if chosen else 'would mean'} "
        f"{count_of(messages, 'message')} on each channel for the next {COUNTED_DAYS} days' events."
    ]
