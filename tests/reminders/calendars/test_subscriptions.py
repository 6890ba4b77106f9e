import logging

import pytest
from django.db import connection

from reminders.calendars import fetching, importing
from reminders.models import CalendarSubscription, Reminder
from tests.reminders.calendars.files import calendar, event
from tests.support.http import StandIn

SECRET = "private-0123456789abcdef"
FIRST, SECOND = event(":20270105T090000Z", uid="first"), event(":20270112T090000Z", uid="second")
BOTH = calendar(FIRST, SECOND)


@pytest.fixture
def server(settings):
    settings.ALLOWED_PRIVATE_NETWORKS = ["127.0.0.1/32"]
    with StandIn(lambda request: (200, BOTH, {"ETag": '"one"'})) as server:
        yield server


@pytest.fixture
def path(api, owner, clock, server, sweep):
    body = {"name": "Clinic", "url": f"{server.url}/{SECRET}/basic.ics", "user_id": owner.id}
    created = api.post("/calendar-subscriptions", body, expect=201)
    sweep("reminders.calendars")
    return f"/calendar-subscriptions/{created['id']}"


@pytest.fixture
def read(api, path, server, clock, sweep):
    """Lets the next reading come, with this answer. Returns the subscription."""

    def run(answer):
        server.answer = answer if callable(answer) else lambda request: answer
        clock.advance(minutes=5)
        assert sweep("reminders.calendars") == 1
        return api.get(path, expect=200)

    return run


def test_it_asks_whether_the_calendar_has_changed(read, server, planned):
    assert read((304, b""))["last_import"]["created"] == 2
    assert [each.headers["If-None-Match"] for each in server.requests] == [None, '"one"']
    assert len(planned()) == 2


def test_an_event_that_leaves_is_cancelled_and_resumes_when_it_returns(read, planned):
    assert read((200, calendar(FIRST)))["last_import"]["cancelled"] == 1
    assert planned() == ["01-05 09:00"]
    assert read((200, BOTH))["last_import"]["warnings"] == []
    assert Reminder.objects.filter(status="active").count() == 2


def test_what_was_cancelled_by_hand_stays_so(read, api):
    for reminder in Reminder.objects.all():
        api.post(f"/reminders/{reminder.id}/cancel", expect=200)
    read((200, calendar(FIRST)))
    read((200, BOTH.replace(b"T0900", b"T1000")))
    assert not Reminder.objects.filter(status="active").exists()


def test_an_event_that_falls_out_of_a_moving_window_keeps_its_message(read, fire):
    messages = fire(days=1)
    assert read((200, calendar(SECOND)))["last_import"]["cancelled"] == 0
    assert messages
    assert not Reminder.objects.filter(status="cancelled").exists()


def test_an_event_that_turns_unreadable_is_named_and_keeps_its_reminder(read, planned, console):
    summary = read((200, calendar(FIRST, event(";TZID=Nowhere:20270112T090000", uid="second"))))["last_import"]
    assert (summary["rejected"], len(planned())) == (1, 2)
    assert "1 event or alarm of Clinic cannot be used" in console.get("/admin/").text


def broken_off(request):
    return lambda out: out.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + calendar(FIRST))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((500, SECRET), "HTTP 500"),
        ((404, ""), "no calendar at this address"),
        ((200, ""), "empty"),
        ((200, calendar()), "no events"),
        ((200, calendar(FIRST)[:-16]), "cut off"),
        (broken_off, "cut off"),
        ((200, f"<html>{SECRET}</html>"), "not a calendar"),
        ((302, "", {"Location": f"/{SECRET}"}), "redirects too often"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_cancels_nothing_and_shows(read, api, console, planned, caplog, answer, words):
    caplog.set_level(logging.DEBUG)
    assert words in read(answer)["last_error"]
    health, front = api.client.get("/health").text, console.get("/admin/").text
    assert health.count("Clinic cannot be read") == front.count("Clinic cannot be read") == 1
    assert SECRET not in health + front + caplog.text
    assert len(planned()) == 2
    assert read((200, BOTH))["failing_since"] is None


def test_a_large_answer_is_read_whole_through_a_redirect_and_a_larger_one_refused(read, monkeypatch):
    large = calendar(*(event(uid=n, title="x" * 400) for n in range(200)))
    moved = read(lambda request: (200, large) if request.path == "/new" else (301, "", {"Location": "/new"}))
    assert moved["last_import"]["created"] == 200
    for module in ("fetching", "parsing.components"):
        monkeypatch.setattr(f"reminders.calendars.{module}.MAX_BYTES", 1000)
    assert "over the limit" in read((200, large))["last_error"]


def test_the_address_is_never_shown_or_stored_in_the_clear(path, api, console, log_in):
    page = f"/admin/reminders/calendarsubscription/{CalendarSubscription.objects.get().id}/change/"
    with connection.cursor() as cursor:
        cursor.execute("SELECT url FROM reminders_calendarsubscription")
        stored = str(bytes(cursor.fetchone()[0]))
    shown = [stored, api.get(path).text, console.get(page).text, log_in("viewer").get(page).text]
    assert all("127.0.0.1" in each for each in shown[1:])
    assert SECRET not in "".join(shown)


def test_addresses_are_checked(path, api, server, settings, owner):
    def post(url, expect):
        return api.post("/calendar-subscriptions", {"name": "B", "url": url, "user_id": owner.id}, expect=expect)

    made = post(f"webcal://127.0.0.1:{server.port}/a.ics", 201)
    assert CalendarSubscription.objects.get(id=made["id"]).url == f"https://127.0.0.1:{server.port}/a.ics"
    post(f"{server.url}/{SECRET}/basic.ics", 409)
    post("basic.ics", 400)
    settings.ALLOWED_PRIVATE_NETWORKS = []
    assert "private network" in post(server.url, 400)["error"]["message"]


def test_its_reminders_follow_its_settings_and_end_with_it(path, api, outsider, sweep, planned):
    api.patch(path, {"user_id": outsider.id, "lead_times": ["2h"]}, expect=200)
    sweep("reminders.calendars")
    going = Reminder.objects.filter(status="active")
    assert [(each.user_id, each.lead_times) for each in going] == [(outsider.id, ("2h",))] * 2
    api.delete(path, expect=204)
    assert planned() == []


def test_the_button_reads_it_now_and_saving_keeps_the_address(path, console, server, sweep, owner):
    page = f"/admin/reminders/calendarsubscription/{CalendarSubscription.objects.get().id}"
    assert "Reading the calendar" in console.post(f"{page}/read", follow=True).text
    assert sweep("reminders.calendars") == 1
    form = {"name": "Renamed", "url": "", "user": owner.id, "is_active": "on"}
    assert console.post(f"{page}/change/", form).status_code == 302
    sweep("reminders.calendars")
    assert [SECRET in each.path for each in server.requests] == [True] * 3


def test_a_subscription_takes_over_from_a_file_and_a_later_file_adds_nothing(upload, read, planned):
    weekly = event(":20270105T100000Z", "RRULE:FREQ=WEEKLY;COUNT=2")
    upload(calendar(weekly))
    from_file = Reminder.objects.get(external_id="check-up@example.com")
    assert read((200, calendar(weekly)))["last_import"]["created"] == 0
    assert "from a subscription already" in upload(calendar(weekly))["notes"][0]
    assert planned() == ["01-05 10:00", "01-12 10:00"]
    read((200, calendar(event(":20270106T100000Z"))))
    assert planned() == ["01-06 10:00"]
    assert Reminder.objects.get(status="active") == from_file


def test_an_erased_attendee_does_not_come_back_from_the_same_event(api, path, read):
    guests = ["ATTENDEE;CN=Pat:mailto:pat@example.com", "ATTENDEE;CN=Sam:mailto:sam@example.com"]
    api.patch(path, {"attendees": True}, expect=200)
    read((200, calendar(event(":20270112T090000Z", *guests))))
    (pat,) = api.get("/users?email=pat@example.com", expect=200)["results"]
    api.post(f"/users/{pat['id']}/erase", expect=204)
    assert (
        "1 attendee was erased" in read((200, calendar(event(":20270113T090000Z", *guests))))["last_import"]["notes"][0]
    )
    assert [each.user.name for each in Reminder.objects.filter(status="active")] == ["Sam"]


def test_a_reading_that_is_killed_is_made_again_after_two_minutes(read, sweep, clock, planned, monkeypatch):
    def die(*args, **kwargs):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(importing, "import_calendar", die)
        with pytest.raises(SystemExit):
            read((200, calendar(FIRST, SECOND, event(":20270104T120800Z", uid="soon"))))
    clock.advance(minutes=2)
    assert sweep("reminders.calendars") == 1
    assert planned()[0] == "01-04 12:08"


def test_slow_redirects_do_not_outlast_the_claim(read, clock, monkeypatch):
    get, held = fetching._get, []

    def slowly(*args):
        clock.advance(seconds=fetching.SECONDS)
        held.append(CalendarSubscription.objects.get().due_at > clock.now)
        return get(*args)

    monkeypatch.setattr(fetching, "_get", slowly)
    read((302, b"", {"Location": "/elsewhere.ics"}))
    assert held == [True] * (fetching.MAX_REDIRECTS + 1)
