import json

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import User
from core.models import Upload
from notifications.models import Notification
from reminders.models import Reminder
from tests.reminders.calendars.files import alarm, calendar, defined_zone, event
from tests.support.commands import output_of

SERIES = event(":20270105T100000Z", "RRULE:FREQ=WEEKLY;COUNT=3")
INVITED = (
    "ORGANIZER:mailto:doctor@example.com",
    "ATTENDEE;CN=Doctor:mailto:doctor@example.com",
    'ATTENDEE;CN="Lovelace: Ada";PARTSTAT=ACCEPTED:MAILTO:ada@example.com',
    "ATTENDEE;CN=Grace:tel:+14155550123",
    "ATTENDEE;PARTSTAT=DECLINED:mailto:no@example.com",
    "ATTENDEE;CUTYPE=ROOM:mailto:room@example.com",
    alarm(":-P1D", "ACTION:EMAIL", "ATTENDEE:mailto:alarm@example.com"),
)


def test_the_command_creates_its_user_and_keeps_the_end_and_place(db, clock, tmp_path):
    lines = ("DTEND:20270112T093000", r"LOCATION:Room 2\, upstairs", r"DESCRIPTION:Bring\nyour card")
    (file := tmp_path / "a.ics").write_bytes(calendar(event(":20270112T090000", *lines)))
    arguments = ("--user", "new@example.com", "--timezone", "Asia/Tokyo", "--lead-times", "1d,2h", "--json")
    assert json.loads(output_of("import_reminders", str(file), *arguments))["created"] == 1
    reminder = Reminder.objects.get()
    assert (reminder.user.email, f"{reminder.trigger_time:%H:%M}") == ("new@example.com", "00:00")
    assert (reminder.duration_seconds, reminder.location) == (1800, "Room 2, upstairs")
    assert (reminder.description, reminder.lead_times) == ("Bring\nyour card", ("1d", "2h"))
    assert "1 unchanged" in output_of("import_reminders", str(file))


def test_history_sends_nothing(upload, sweep):
    old = [event(f":202612{day:02}T090000Z", alarm(":-PT1H"), uid=day) for day in range(1, 32)]
    daily = event(":20200101T090000Z", "RRULE:FREQ=DAILY", alarm(":-PT1H"))
    result = upload(calendar(*old, daily, event(";TZID=Nowhere:20120101T090000", uid="odd")))
    sweep()
    assert (result["created"], result["past"], result["rejected"]) == (1, 32, 0)
    assert not Notification.objects.exists()


def test_an_unchanged_calendar_writes_nothing_and_keeps_changes_made_by_hand(upload, api):
    data = calendar(*(event(":20270112T090000Z", *INVITED, uid=f"visit-number-{n}") for n in range(30)))
    upload(data, attendees=True)
    edited, deleted = Reminder.objects.all()[:2]
    api.patch(f"/reminders/{edited.id}", {"title": "Edited"}, expect=200)
    api.delete(f"/reminders/{deleted.id}", expect=204)
    with CaptureQueriesContext(connection) as queries:
        assert upload(data)["unchanged"] == 60
    assert not {each["sql"].split()[0] for each in queries} & {"INSERT", "UPDATE", "DELETE", "WITH"}
    assert len(queries) < 15


def test_a_move_withdraws_what_waits_and_a_cancellation_stops_it(upload, fire, planned):
    upload(calendar(event(":20270105T100000Z", alarm(":-PT20H"))), channels="email")
    [message] = fire(hours=2)
    moved = calendar(event(":20270108T100000Z", "SEQUENCE:1", alarm(":-PT20H")))
    assert upload(moved)["updated"] == 1
    message.refresh_from_db()
    assert (message.status, planned()) == ("cancelled", ["01-08 10:00"])
    assert upload(calendar("METHOD:CANCEL", event(":20270108T100000Z", "SEQUENCE:2")))["cancelled"] == 1
    assert "newer version" in upload(moved)["warnings"][0]
    assert planned() == []
    upload(calendar(event(":20270109T100000Z", "SEQUENCE:3")))
    assert [each.title for each in Reminder.objects.filter(status="active")] == ["Check-up"]


def test_an_invitation_for_one_occurrence_changes_only_that_one(upload, planned):
    upload(calendar("X-WR-CALNAME:Clinic", SERIES))
    upload(calendar("METHOD:REQUEST", event(":20270113T100000Z", "RECURRENCE-ID:20270112T100000Z")))
    upload(calendar("METHOD:CANCEL", event(":20270119T100000Z", "RECURRENCE-ID:20270119T100000Z")))
    assert planned() == ["01-05 10:00", "01-13 10:00"]
    upload(calendar(SERIES))
    assert planned() == ["01-05 10:00", "01-12 10:00", "01-19 10:00"]


def test_a_file_leaves_alone_what_it_lacks_and_each_user_has_their_own(upload, planned):
    upload(calendar(event(), event(uid="second-visit")))
    assert upload(calendar(event()))["missing"] == 1
    assert "told twice" in upload(calendar(event()), user="other@example.com")["warnings"][-1]
    assert len(planned()) == 3


def test_attendees_are_counted_first_and_reminded_only_on_request(upload, owner):
    data = calendar(event(":20270105T100000Z", "RRULE:FREQ=WEEKLY;COUNT=3", *INVITED), event(uid="staff-meeting"))
    result = upload(data)
    assert (result["attendees"], result["attendee_messages"], User.objects.count()) == (2, 6, 1)
    assert upload(data, attendees=True, dry_run=True)["cancelled"] == User.objects.count() == 1
    upload(data, attendees=True)
    told = {each.user.name for each in Reminder.objects.filter(status="active")}
    assert told == {"Lovelace: Ada", "Grace", owner.name}


@pytest.mark.parametrize(
    ("part", "words", "created"),
    [
        (event(":20270112T090000Z", "RRULE:FREQ=SECONDLY"), "SECONDLY", 0),
        (event(":20270112T090000Z", "RRULE:FREQ=DAILY", "EXRULE:FREQ=WEEKLY"), "EXRULE", 0),
        (event(":20270112T090000Z", "RRULE:RSCALE=HEBREW;FREQ=YEARLY"), "RSCALE", 0),
        (event(";TZID=Nowhere:20270112T090000"), "Nowhere", 0),
        (event(":20271312T090000Z"), "20271312T090000Z", 0),
        (event(":20470112T090000Z"), "10 years", 0),
        (defined_zone("Odd", 5) + "\n" + event(";TZID=Odd:20270112T090000", "RRULE:FREQ=DAILY"), "no known zone", 0),
        (event(":20270112T090000Z", "RECURRENCE-ID;RANGE=THISANDFUTURE:20270112T080000Z"), "THISANDFUTURE", 0),
        (event(":20270112T090000Z", alarm(":PT5M"), alarm(":-PT5M")), "after the start", 1),
        (event(":20270112T090000Z", "RRULE:FREQ=DAILY", alarm(";VALUE=DATE-TIME:20270111T090000Z")), "fixed time", 1),
        (event() + "\n" + event(":20270113T090000Z"), "same UID", 1),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_kept_exactly_is_rejected_by_name(upload, part, words, created):
    result = upload(calendar(part))
    [cause] = result["rejections"]
    assert cause.startswith('"Check-up" (20')
    assert (words in cause, result["created"]) == (True, created)


def test_tasks_birthdays_and_silent_alarms(upload, planned):
    task = event(":20270105T080000Z", "DUE:20270120T170000Z", alarm(";RELATED=END:-PT1H"), uid="a", kind="VTODO")
    done = event(":20270105T080000Z", "STATUS:COMPLETED", uid="b", kind="VTODO")
    silent = alarm(";VALUE=DATE-TIME:19760401T005545Z", "ACTION:NONE")
    birthday = event(";VALUE=DATE:16040301", "RRULE:FREQ=YEARLY", silent, uid="c")
    result = upload(calendar(task, done, birthday, "BEGIN:VTODO\nUID:d\nEND:VTODO"), timezone="UTC")
    assert (result["rejections"], planned(1)) == ([], ["01-20 17:00", "03-01 09:00"])
    assert result["notes"] == ["Left out: 1 event is cancelled or done, 1 task has no date."]


WHOLE = calendar(event(title="Zahnärztin Müller"))


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf\r\n" + WHOLE,
        WHOLE.replace(b"\r\n", b"\n").rstrip(),
        WHOLE.replace(b"\r\n", b"\r"),
        WHOLE.replace(b"\r\n", b"\r\n\r\n"),
        WHOLE.replace(b"\xc3\xa4", b"\xc3\r\n\t\xa4").replace(b"DTSTART", b"dt\r\n start"),
        WHOLE.decode().encode("utf-16"),
        WHOLE.decode().encode("cp1252"),
        WHOLE.rstrip() + WHOLE,
    ],
    ids=["BOM", "LF", "CR", "blank lines", "folds", "UTF-16", "Windows-1252", "joined"],
)
def test_a_file_reads_the_same_however_it_was_saved(upload, planned, data):
    upload(data)
    assert (Reminder.objects.get().title, planned()) == ("Zahnärztin Müller", ["01-12 09:00"])


@pytest.mark.parametrize(
    ("data", "status", "code"),
    [
        (WHOLE[:-20], 400, "cut_off"),
        (WHOLE.replace(b"END:VEVENT\r\n", b""), 400, "cut_off"),
        (calendar(), 400, "empty_file"),
        (b"<html>Log in</html>", 400, "not_a_calendar"),
        (calendar("METHOD:REPLY", event()), 400, "not_a_calendar"),
        (calendar("BEGIN:VEVENT\nEND:VEVENT\n" * 100_001), 413, "too_many_events"),
    ],
    ids=["cut off", "damaged", "empty", "a page", "a reply", "too many"],
)
def test_a_fault_of_the_whole_file_is_refused(upload, data, status, code):
    assert upload(data, expect=status)["error"]["code"] == code
    assert not Reminder.objects.exists()


def test_the_import_page_takes_a_calendar_as_reminders_and_asks_whom_to_remind(console, sweep, clock):
    file = ContentFile(calendar(event(":20270112T090000Z", *INVITED)), "clinic.ics")
    page = console.post("/admin/core/upload/", {"kind": "reminders", "file": file})["Location"]

    def press(**form):
        console.post(page, form)
        sweep("core.import")
        return console.get(page).text

    sweep("core.import")
    assert "would mean 2 messages" in console.get(page).text
    assert "Who should be reminded?" in press(do="preview")
    assert "Nothing has been saved" in press(do="preview", attendees="on")
    assert "The import is done" in press(do="confirm", preview=Upload.objects.get().claims)
    assert Reminder.objects.count() == 2


def test_the_import_page_proposes_the_zone_of_whoever_brings_the_file(console, administrator, api, sweep, clock):
    api.patch(f"/users/{administrator.id}", {"timezone": "Europe/Berlin"}, expect=200)
    file = ContentFile(calendar(event(":20270112T090000")), "clinic.ics")
    page = console.post("/admin/core/upload/", {"kind": "reminders", "file": file})["Location"]
    sweep("core.import")
    assert 'value="Europe/Berlin" selected' in console.get(page).text


def test_a_source_can_ask_for_confirmations_where_there_is_time_to_answer(upload):
    result = upload(calendar(event(":20270112T090000Z", alarm(":-P1D")), event(uid="no alarm")), ask_to_confirm=True)
    assert dict(Reminder.objects.values_list("lead_times", "ask_to_confirm")) == {("1d",): True, (): False}
    assert "Nobody is asked to confirm 1 event" in result["warnings"][-1]


@pytest.mark.parametrize("code", [b"\x1b[31m", b"\x1b[01;31m\x1b[K", b"\x1b(B\x1b[m"])
def test_colour_codes_change_nothing(upload, planned, code):
    clean = calendar(event(":20270105T100000Z", "RRULE:FREQ=WEEKLY;", " COUNT=3", alarm(":-PT1H")))
    upload(clean.replace(b"RRULE", code + b"RRULE"))
    assert planned() == ["01-05 10:00", "01-12 10:00", "01-19 10:00"]
    assert upload(code + clean.replace(b"\r\n", code + b"\r\n" + code))["unchanged"] == 1
    assert upload(clean)["unchanged"] == 1


def test_another_escape_code_before_a_line_is_named(upload):
    refused = upload(calendar(SERIES).replace(b"RRULE", b"\x1b]0;title\x07RRULE"), expect=400)
    assert "escape code" in refused["error"]["message"]
