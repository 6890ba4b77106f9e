"""Texts go between 08:00 and 21:00. The clock starts at noon UTC on Monday 4 January 2027."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.hours import replanning
from notifications.explain.story import story
from notifications.models import Notification
from reminders.models import Reminder
from tests.factories import UserFactory
from tests.support.texts import texts  # noqa: F401

EARLY = {"trigger_time": "2027-01-05T07:30:00", "lead_times": ["2h"], "channels": ["sms"]}


@pytest.fixture
def book(remind, texts):  # noqa: F811
    return lambda **values: remind(**{"user_id": texts.patient.id} | EARLY | values)


@pytest.fixture
def run(texts):  # noqa: F811
    return texts.until


@pytest.fixture
def patient(texts):  # noqa: F811
    return texts.patient


def plan_of(api, reminder):
    return [
        (each["lead_time"], each["time"][5:16]) for each in api.get(f"/reminders/{reminder['id']}", expect=200)["plan"]
    ]


def test_only_the_text_goes_the_evening_before_and_every_plan_says_so(api, book, run, patient, console):
    body = EARLY | {"channels": ["email", "sms"], "user_id": patient.id}
    previewed = api.post("/reminders/preview", body, expect=200)["messages"]
    reminder = book(**body)

    assert [(each["time"][5:16], each["channels"], each["moved_before"]) for each in previewed] == [
        ("01-04T20:30", ["sms"], "send_window"),
        ("01-05T05:30", ["email"], ""),
    ]
    assert reminder["next_trigger_time"] == reminder["plan"][0]["time"] == "2027-01-04T20:30:00Z"
    assert [each["channel"] for each in reminder["plan"][0]["moved"]] == ["sms"]
    assert (
        "by SMS, before the sending hours end" in console.get(f"/admin/accounts/user/{patient.id}/", follow=True).text
    )
    assert run("01-05T08:00") == ["01-04T20:30 sms", "01-05T05:30 email"]
    sent, left_out = Notification.objects.filter(channel="sms").order_by("id")
    assert "Tuesday 5 January 2027, 07:30" in sent.content["text"]
    assert any(text.startswith("Moved forward from") for _, text in story(sent))
    assert (left_out.status, left_out.reason) == ("skipped", "combined")


@pytest.mark.parametrize(
    ("at", "leads", "expected"),
    [
        ("07:30", ["3h", "2h", "0m"], ["01-04T20:30"]),
        ("07:30", ["690m", "2h"], ["01-04T20:00"]),
        ("08:15", ["2h"], ["01-04T20:30"]),
        ("10:00", ["4h", "3h"], ["01-05T08:00"]),
        ("10:00", ["3h", "2h"], ["01-05T08:00"]),
        ("10:00", ["3h", "1h"], ["01-05T08:00", "01-05T09:00"]),
    ],
)
def test_lead_times_that_land_together_are_one_message(api, book, run, at, leads, expected):
    reminder = book(trigger_time=f"2027-01-05T{at}:00", lead_times=leads)
    assert sorted({time for _, time in plan_of(api, reminder)}) == expected
    assert run("01-05T11:00") == [f"{each} sms" for each in expected]


def test_each_person_and_group_member_has_their_own_night(api, book, run):
    tokyo = UserFactory(phone="+819012345678", timezone="Asia/Tokyo")  # 05:30 UTC is their afternoon.
    member = UserFactory(phone="+351912345678", timezone="Atlantic/Azores")
    api.put("/groups/staff", {"name": "Staff"}, expect=201)
    book(recipients=[tokyo.id], recipient_groups=["staff"])
    api.post("/groups/staff/members", {"add": [member.id]}, expect=200)

    assert run("01-05T08:00") == ["01-04T20:30 sms", "01-04T21:30 sms", "01-05T05:30 sms"]


def test_the_plan_follows_every_change(api, book, patient):
    reminder, path = book(), f"/users/{patient.id}"
    steps = [
        (f"{path}/preferences", {"quiet_hours": {"start": "19:00", "end": "06:00"}}, "01-04T18:30"),
        ("/organisation", {"send_windows": {"sms": {"start": "07:00", "end": "18:00"}}}, "01-05T07:00"),
        (path, {"timezone": "Atlantic/Azores", "move_reminders": False}, "01-04T18:30"),
        (f"{path}/preferences", {"channels": {"sms": False}}, "01-05T05:30"),
        (f"{path}/preferences", {"channels": {"sms": True}}, "01-04T18:30"),
        (path, {"phone": ""}, "01-05T05:30"),
        (path, {"phone": "+447400123456"}, "01-04T18:30"),
        (f"/reminders/{reminder['id']}", {"priority": "high"}, "01-05T05:30"),
    ]
    for target, change, expected in steps:
        api.patch(target, change, expect=200)
        assert plan_of(api, reminder) == [("2h", expected)], change


def test_a_text_that_went_early_is_not_sent_again_when_the_window_goes(api, book, run):
    book()
    assert run("01-04T22:00") == ["01-04T20:30 sms"]
    assert api.patch("/organisation", {"send_windows": {"sms": None}}, expect=200)["send_windows"] == {}
    assert run("01-05T08:00") == []


def test_a_moved_appointment_is_announced_afresh(api, book, run):
    reminder = book()
    run("01-04T20:40")
    api.patch(f"/reminders/{reminder['id']}", {"trigger_time": "2027-01-05T07:00:00"})
    assert run("01-05T08:00") == ["01-04T20:40 sms"]


@pytest.mark.parametrize(("send_anyway", "expected"), [(True, ["01-05T05:30 sms"]), (False, [])])
def test_the_category_decides_only_where_no_evening_is_left(api, book, run, clock, send_anyway, expected):
    api.patch("/categories/reminders", {"send_anyway": send_anyway})
    clock.set("2027-01-04T20:50:00+00:00")
    book()
    assert run("01-04T21:10") == ["01-04T20:50 sms"]
    book()
    assert run("01-05T08:00") == expected


def test_direct_urgent_and_own_messages_are_not_held(api, api_as, book, run, patient, clock):
    night = {"trigger_time": "2027-01-04T23:00:00", "lead_times": []}
    book(**night, priority="high")
    book(**night, by=api_as(patient))
    api.post(
        "/notifications",
        {"user_id": patient.id, "channel": "sms", "content": "Hi", "send_at": "2027-01-04T23:00:00Z"},
        expect=201,
    )
    book(**night)

    assert run("01-05T02:00") == ["01-04T23:00 sms"] * 3
    assert Notification.objects.get(status="pending").reason == "send_window"
    api.patch("/organisation", {"send_windows": {"sms": {"start": "06:00", "end": "01:00"}}})
    assert run("01-05T09:00") == ["01-05T06:00 sms"]


def test_repeats_do_not_wake_someone_who_was_told_and_the_second_person_still_hears(book, run, owner):
    book(repeat_minutes=15, repeat_limit=2, escalate_to_id=owner.id)
    assert run("01-05T08:00") == ["01-04T20:30 sms", "01-05T06:15 email", "01-05T06:15 in_app"]


def test_an_early_text_can_be_marked_as_done(api, book, run, owner):
    reminder = book(repeat_minutes=15, escalate_to_id=owner.id)
    run("01-04T21:00")
    api.post(f"/reminders/{reminder['id']}/acknowledge", expect=200)
    assert run("01-05T08:00") == []


def test_a_nights_repeats_are_one_text_in_the_morning(book, run):
    book(trigger_time="2027-01-04T20:50:00", lead_times=[], repeat_minutes=15)
    assert run("01-05T09:00") == ["01-04T20:50 sms", "01-05T08:00 sms"]


@pytest.mark.parametrize("first", ["email", "in_app"])
def test_a_fallback_text_takes_the_message_before_it_along(api, book, run, patient, first):
    chain = {"channels": [first], "fallback": [{"channel": "sms", "after_seconds": 600}], "user_id": patient.id}
    previewed = api.post("/reminders/preview", EARLY | chain, expect=200)["messages"]
    book(**chain)
    expected = [f"01-04T20:20 {first}", "01-04T20:30 sms"]
    assert run("01-05T08:00") == [f"{each['time'][5:16]} {each['channels'][0]}" for each in previewed] == expected


def test_reading_the_early_message_stops_its_fallback_text(api, book, run, patient):
    book(channels=["in_app"], fallback=[{"channel": "sms", "after_seconds": 600}])
    assert run("01-04T20:25") == ["01-04T20:20 in_app"]
    api.post(f"/users/{patient.id}/inbox/{Notification.objects.get().id}/read", expect=200)
    assert run("01-05T09:00") == []


def test_a_series_keeps_the_local_evening_across_a_clock_change(api, book, run, patient, clock):
    clock.set("2027-03-26T12:00:00+00:00")
    api.patch(f"/users/{patient.id}", {"timezone": "Europe/Berlin"})
    book(trigger_time="2027-03-27T07:30:00", recurrence="daily")
    assert run("03-29T08:00") == ["03-26T19:30 sms", "03-27T19:30 sms", "03-28T18:30 sms"]


def test_a_template_says_the_true_time_left(api, book, run):
    api.post("/templates", {"name": "visit", "channel": "sms", "content": "In {{ time_left }}"}, expect=201)
    book(template_name="visit")
    run("01-04T21:00")
    assert Notification.objects.get().content["text"] == "In 11 hours"


def test_what_was_stored_before_is_planned_again_in_batches(book, sweep, clock, monkeypatch):
    monkeypatch.setattr("reminders.services.replanning.BATCH_SIZE", 2)
    for _ in range(5):
        book()
    Reminder.objects.update(moves=None, early_at=None, due_at=datetime(2027, 1, 5, 5, 30, tzinfo=UTC))
    replanning.replan_everything()
    clock.set(clock.now + replanning.SETTLING)
    sweep(replanning.DUTY)
    assert {f"{each.due_at:%H:%M}" for each in Reminder.objects.all()} == {"20:30"}


def test_health_says_so_while_nobody_plans_again(api, clock):
    replanning.replan_everything()
    clock.advance(minutes=10)
    assert "changed sending hours" in api.client.get("/health").text


def test_an_emailed_appointment_costs_no_more_than_a_plain_reminder(remind, patient, fire, clock):
    def queries(**values):
        with CaptureQueriesContext(connection) as made:
            remind(user_id=patient.id, **values)
            fire(hours=1)
        return len(made)

    queries()
    assert queries(trigger_time=clock.now + timedelta(hours=3), lead_times=["2h"]) == queries()


@pytest.mark.parametrize(
    "windows",
    [{"sms": {"start": "08:00"}}, {"sms": {"start": "08:00", "end": "08:00"}}, {"in_app": None}, {"sms": "never"}],
)
def test_a_bad_window_is_refused(api, windows):
    api.patch("/organisation", {"send_windows": windows}, expect=400)
    assert api.get("/organisation", expect=200)["send_windows"] == {"sms": {"start": "08:00", "end": "21:00"}}


PILL = {"trigger_time": "2027-01-04T22:00:00", "lead_times": [], "max_lateness_seconds": 3600}


def test_a_reminder_that_may_not_be_late_goes_before_the_night_and_gives_its_time(api, book, run, patient):
    (previewed,) = api.post("/reminders/preview", EARLY | PILL | {"user_id": patient.id}, expect=200)["messages"]
    assert book(**PILL, recurrence="daily")["next_trigger_time"] == previewed["time"] == "2027-01-04T20:30:00Z"
    assert run("01-06T09:00") == ["01-04T20:30 sms", "01-05T20:30 sms"]
    assert "Monday 4 January 2027, 22:00" in Notification.objects.earliest("id").content["text"]


def test_one_that_is_still_in_time_in_the_morning_waits(book, run):
    book(**PILL | {"trigger_time": "2027-01-05T07:30:00"})
    assert run("01-05T09:00") == ["01-05T08:00 sms"]


def test_a_night_of_hourly_reminders_is_not_sent_in_the_evening(book, run):
    book(**PILL, recurrence="FREQ=HOURLY")
    assert run("01-04T21:30") == []


def test_a_night_of_appointments_in_one_series_goes_the_evening_before_as_one_text(book, run, settings):
    settings.HOURLY_LIMITS = {"sms": 5}
    book(trigger_time="2027-01-04T21:20:00", lead_times=["10m"], recurrence="FREQ=MINUTELY;INTERVAL=20;COUNT=30")

    assert run("01-05T08:00") == ["01-04T20:30 sms"]
    assert Notification.objects.filter(status="digested").count() == 30


def test_the_hourly_limit_holds_no_text_into_the_night(book, run, settings):
    settings.HOURLY_LIMITS = {"sms": 1}
    book()
    book()

    assert run("01-05T08:00") == ["01-04T20:30 sms"] * 2
