"""Texts go between 08:00 and 21:00. The clock starts at noon UTC on Monday 4 January 2027."""

from datetime import UTC, datetime

import pytest

from leases import selectors
from leases.scheduling.duty_names import REPLAN
from notifications.models import GroupSend, Notification
from notifications.outbox import groups, members, timing
from tests.factories import ResourceFactory, UserFactory, prefer
from tests.support.texts import texts  # noqa: F401

EVENT = datetime(2027, 1, 5, 7, 30, tzinfo=UTC)


@pytest.fixture
def join(api, monkeypatch):
    monkeypatch.setattr(groups, "PAGE", 2)
    monkeypatch.setattr(selectors, "MAX_INLINE_MEMBERS", 1)
    api.put("/groups/crew", {}, expect=201)

    def add(name, **values):
        user = UserFactory(name=name, **{"phone": "+447400123457", "timezone": "UTC"} | values)
        api.post("/groups/crew/members", {"add": [user.id]}, expect=200)
        return user

    return add


@pytest.fixture(params=["reminder", "lease"])
def plan(request, api, join, texts):  # noqa: F811
    """Something that texts the crew two hours before 07:30. Returns the path that deletes it."""

    def reminder():
        body = {"user_id": texts.patient.id, "title": "Sailing", "trigger_time": EVENT.isoformat()}
        body |= {"lead_times": ["2h"], "channels": ["sms"], "recipient_groups": ["crew"]}
        return f"/reminders/{api.post('/reminders', body, expect=201)['id']}"

    def lease():
        body = {"name": "Boats", "notify_at_expiry": False, "notice_seconds": [7200], "channels": ["sms"]}
        policy = api.post("/notice-policies", body | {"also_notify_groups": ["crew"]}, expect=201)
        body = {"resource_id": ResourceFactory().id, "holder_id": texts.patient.id, "policy_id": policy["id"]}
        return f"/leases/{api.post('/leases', body | {'ends_at': EVENT.isoformat()}, expect=201)['id']}"

    texts.patient.name = "Named"
    texts.patient.save()
    return {"reminder": reminder, "lease": lease}[request.param]


def texted():
    sent = Notification.objects.exclude(sent_at=None).values_list("user__name", "sent_at")
    return sorted(f"{name} {at:%H:%M}" for name, at in sent)


def test_every_member_is_texted_once_before_their_own_night(api, join, plan, texts, clock, sweep):  # noqa: F811
    for name in "ABC":
        join(name)
    api.post("/groups/crew/members", {"add": [texts.patient.id]}, expect=200)
    join("No phone", phone="")
    join("Tokyo", timezone="Asia/Tokyo")
    join("Azores", timezone="Atlantic/Azores")
    prefer(join("Sleepy"), quiet_hours={"start": "19:00", "end": "06:00"})
    plan()

    texts.until("01-04T20:40")
    join("Late")
    clock.advance(seconds=10)
    sweep(REPLAN)
    texts.until("01-05T09:00")

    assert texted() == [
        *("A 20:30", "Azores 21:30", "B 20:30", "C 20:30"),
        *("Late 20:40", "Named 20:30", "Sleepy 18:30", "Tokyo 05:30"),
    ]


def test_planning_reads_one_member_for_all_who_are_alike(join, plan, monkeypatch):
    loaded, load = [], timing.load_recipients
    monkeypatch.setattr(timing, "load_recipients", lambda ids, **how: loaded.append(len(ids)) or load(ids, **how))
    for name in "ABCDE":
        join(name)
    join("Azores", timezone="Atlantic/Azores")

    plan()

    assert set(loaded) == {3}  # With the one whom it names.


@pytest.mark.parametrize("plan", ["reminder"], indirect=True)
def test_joining_reads_no_other_member_and_keeps_their_early_text(join, plan, texts, monkeypatch):  # noqa: F811
    prefer(join("Sleepy"), quiet_hours={"start": "19:00", "end": "06:00"})
    plan()
    read, kinds = [], members._kinds
    with monkeypatch.context() as patch:
        patch.setattr(members, "_kinds", lambda users: read.extend(each.name for each in users) or kinds(users))
        join("Tokyo", timezone="Asia/Tokyo")
        join("Late")
    assert read == ["Tokyo", "Late"]

    texts.until("01-05T09:00")

    assert texted() == ["Late 20:30", "Named 20:30", "Sleepy 18:30", "Tokyo 05:30"]


def test_a_change_during_an_early_send_texts_nobody_twice(api, join, plan, texts, clock, sweep):  # noqa: F811
    for name in "ABC":
        join(name)
    plan()
    clock.set("2027-01-04T20:30:00+00:00")
    sweep("reminders.fire", "leases.expire")
    assert (GroupSend.objects.count(), Notification.objects.count()) == (1, 1)
    groups.write_to_members()
    join("D")
    clock.advance(seconds=10)
    sweep(REPLAN, "reminders.fire", "leases.expire")
    assert GroupSend.objects.count() == 2

    texts.until("01-05T09:00")

    assert [each.split()[0] for each in texted()] == ["A", "B", "C", "D", "Named"]


def test_deleting_it_stops_an_early_send(api, join, plan, texts, clock, sweep):  # noqa: F811
    for name in "ABC":
        join(name)
    path = plan()
    clock.set("2027-01-04T20:30:00+00:00")
    sweep("reminders.fire", "leases.expire")
    groups.write_to_members()

    api.delete(path)

    assert texts.until("01-05T09:00") == []


def test_a_night_of_one_series_reaches_each_member_as_one_text(api, join, texts):  # noqa: F811
    for name in "ABC":
        join(name)
    body = {"user_id": UserFactory(phone="").id, "title": "Round", "trigger_time": "2027-01-04T22:00:00Z"}
    body |= {"recurrence": "FREQ=HOURLY;COUNT=4", "lead_times": ["10m"], "channels": ["sms"]}
    api.post("/reminders", body | {"recipient_groups": ["crew"]}, expect=201)

    texts.until("01-05T09:00")

    assert texted() == ["A 20:30", "B 20:30", "C 20:30"]


@pytest.mark.parametrize("named_later", [False, True])
def test_second_people_get_the_last_notice_of_a_deadline_before_their_night(
    api,
    join,
    texts,  # noqa: F811
    clock,
    named_later,
):
    for name in "ABC":
        join(name)
    boss = UserFactory(name="Boss", phone="+447400123458", timezone="UTC")
    second = {"escalate_to_id": boss.id, "escalate_to_group": "crew"}
    body = {"name": "Offices", "notice_seconds": [9000, 3600], "channels": ["sms"]}
    policy = api.post("/notice-policies", body if named_later else body | second, expect=201)
    manager = UserFactory(name="Manager", phone="+447400123459", timezone="Atlantic/Azores")
    body = {"resource_id": ResourceFactory().id, "manager_id": manager.id, "policy_id": policy["id"]}
    body |= {"starts_at": "2026-02-06", "term": "P1Y", "notice_period": "P1M", "renewal_term": "P1Y"}
    assert api.post("/leases", body, expect=201)["cancel_by"] == "2027-01-05"
    if named_later:
        texts.until("01-05T12:00")
        api.patch(f"/notice-policies/{policy['id']}", second, expect=200)

    texts.until("01-05T23:59")

    assert [each for each in texted() if "Manager" not in each] == ["A 20:30", "B 20:30", "Boss 20:30", "C 20:30"]
    for row in Notification.objects.exclude(sent_at=None).exclude(user=manager):
        assert "this is the last reminder" in row.content["text"]
        assert "/decide/" in row.content["actions"][0]["url"]
