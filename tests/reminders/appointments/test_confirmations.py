import re

import pytest
from django.core.management import call_command
from django.urls import reverse

from accounts.models import User
from notifications.models import Notification, Suppression
from reminders.models import Confirmation
from tests.factories import UserFactory
from tests.reminders.appointments.conftest import PHONE


def link_in(text):
    return re.search(r"/confirm/[\w-]+", text)[0]


def answers(api, **query):
    return [each["answer"] for each in api.get("/confirmations", expect=200, **query)["results"]]


def texts():
    return list(Notification.objects.filter(channel="sms", source_type="reminder").order_by("id"))


def test_a_link_confirms_only_when_it_is_posted_and_ends_the_asking(api, book, run, mailbox, client, told):
    book(repeat_minutes=30)
    run(hours=1)
    link = link_in(mailbox.messages[0].text)
    assert "Will you come?" in client.get(f"{link}?answer=confirmed").text
    assert client.post(link, {"answer": "maybe"}).status_code == 400
    assert answers(api) == ["unanswered"]

    assert "You have confirmed" in client.post(link, {"answer": "confirmed"}).text
    assert answers(api) == ["confirmed"]
    for _ in range(4):
        run(minutes=30)
    run(hours=20)
    run(minutes=31)
    _, second = mailbox.messages
    assert "Change your answer" in second.text
    assert "I will come" not in second.text
    assert told() == []


def test_a_decline_tells_the_staff_once_stops_the_reminders_and_can_be_changed(api, book, run, mailbox, client, told):
    api.post("/webhooks", {"url": "https://example.com/hook", "event_types": ["reminder.declined"]}, expect=201)
    book()
    run(hours=1)
    link = link_in(mailbox.messages[0].text)
    for _ in range(2):
        client.post(link, {"answer": "declined"})
    (news,) = told()
    assert "Pat: Declined an appointment" in news
    assert "Check-up: Tuesday 5 January 2027, 13:00" in news
    assert Notification.objects.filter(channel="webhook").delete()[0] == 1
    run(hours=22)
    assert [each.recipient for each in mailbox.messages].count("pat@example.com") == 1

    client.post(link, {"answer": "confirmed"})
    assert "now says they will come" in told()[1]
    run(hours=2)
    assert client.post(link, {"answer": "declined"}).status_code == 409


def test_moving_asks_again_and_the_old_link_answers_nothing(api, book, run, mailbox, client):
    path = f"/reminders/{book()['id']}"
    run(hours=1)
    old = link_in(mailbox.messages[0].text)
    api.post(f"{path}/confirm", expect=200)
    api.patch(path, {"title": "Cleaning"}, expect=200)
    assert answers(api) == ["confirmed"]
    api.patch(path, {"trigger_time": "2027-01-05T15:00:00Z"}, expect=200)
    assert answers(api) == ["unanswered"]
    assert client.post(old, {"answer": "confirmed"}).status_code == 409
    run(hours=2)
    assert "I will come" in mailbox.messages[-1].text


def test_each_occurrence_has_its_own_answer(api, book):
    path = f"/reminders/{book(recurrence='weekly')['id']}"
    api.post(f"{path}/decline", {"event_time": "2027-01-12T13:00"}, expect=200)
    api.post(f"{path}/decline", {"event_time": "2027-01-13T13:00"}, expect=409)
    assert [answers(api, day=f"2027-01-{day}") for day in ("05", "12", "13")] == [["unanswered"], ["declined"], []]
    assert [each["event_time"] for each in api.get(f"{path}/confirmations", expect=200)["results"]] == [
        "2027-01-12T13:00:00Z"
    ]


def test_asking_needs_lead_times_and_the_scope(book, api_as, patient):
    assert "lead_times" in str(book(lead_times=[], expect=400))
    book(by=api_as(patient), expect=403)


def test_a_text_is_asked_and_answered_in_the_readers_language(api, book, run, reply, patient, told):
    api.patch(f"/users/{patient.id}", {"locale": "de"}, expect=200)
    book(channels=["sms"])
    run(hours=1)
    assert "JA" in texts()[0].content["actions"][0]["label"]
    assert reply("Ja", token="wrong").status_code == 401
    assert answers(api) == ["unanswered"]
    reply("Ja, danke!")
    reply("Danke")
    assert (answers(api), told()) == (["confirmed"], [])
    reply("Nein, leider")
    assert answers(api) == ["declined"]
    assert "“Nein, leider”" in told()[0]


def test_a_text_that_is_not_understood_goes_to_the_staff_once_and_shows_on_the_list(
    api, book, run, reply, told, console
):
    book(channels=["sms"])
    run(hours=1)
    for _ in range(2):
        reply("yes but <b>later</b>", MessageSid="SM1")
    assert answers(api) == ["unanswered"]
    (news,) = told()
    assert "yes but <b>later</b>" in news
    assert "yes but &lt;b&gt;later" in console.get(reverse("admin:confirmations")).text


@pytest.mark.parametrize("shared", [False, True])
def test_a_text_that_could_mean_two_appointments_is_not_guessed_at(api, book, run, reply, told, patient, shared):
    book(channels=["sms"])
    book(channels=["sms"], user_id=(UserFactory(phone=PHONE) if shared else patient).id)
    run(hours=1)
    reply("YES")
    assert answers(api) == ["unanswered", "unanswered"]
    assert ("share with someone" if shared else "more than one appointment") in told()[0]


def test_yes_goes_to_the_appointment_that_was_asked_about_since_the_last_answer(api, book, run, reply, told):
    book(channels=["sms"])
    book(channels=["sms"], trigger_time="2027-01-05T15:00:00Z")
    run(hours=1)
    reply("yes")
    assert answers(api) == ["confirmed", "unanswered"]
    run(hours=2)
    reply("yes")
    reply("no")
    assert answers(api) == ["confirmed", "confirmed"]
    assert len(told()) == 1


def test_cancel_stops_texts_and_tells_the_staff_only_where_there_is_an_appointment(api, book, reply, told):
    reply("STOP")
    assert told() == []
    book(ask_to_confirm=False)
    reply("Cancel")
    assert "may have meant to cancel" in told()[0]
    assert Suppression.objects.count() == 1
    reply("START")
    assert (len(told()), Suppression.objects.count()) == (1, 0)


def test_the_front_desk_is_told_and_the_administrators_once_it_reaches_nobody(api, book, mailbox, told, owner):
    api.put("/groups/desk", {"name": "Desk"})
    api.post("/groups/desk/members", {"add": [owner.id]})
    api.patch("/organisation", {"front_desk_group": "nobody"}, expect=400)
    api.patch("/organisation", {"front_desk_group": "desk"}, expect=200)
    api.post(f"/reminders/{book()['id']}/decline", expect=200)
    assert (len(told(owner)), told()) == (1, [])
    api.patch(f"/users/{owner.id}", {"is_active": False}, expect=200)
    api.post(f"/reminders/{book()['id']}/decline", expect=200)
    assert len(told()) == 1


def test_every_member_of_a_large_front_desk_is_told(api, book):
    desk = User.objects.bulk_create(User(name=f"Desk {number}") for number in range(201))
    api.put("/groups/desk", {}, expect=201)
    api.post("/groups/desk/members", {"add": [each.id for each in desk]}, expect=200)
    api.patch("/organisation", {"front_desk_group": "desk"}, expect=200)
    api.post(f"/reminders/{book()['id']}/decline", expect=200)
    assert Notification.objects.filter(user__in=desk).count() == 201


def test_the_console_says_who_was_not_reached_and_records_a_phone_call(api, book, run, mailbox, console):
    book()
    silent = book(user_id=UserFactory(name="Quinn", email="").id)
    run(hours=1)
    assert "2 appointments tomorrow are not confirmed" in console.get(reverse("admin:index")).text
    page = console.get(url := reverse("admin:confirmations")).text
    assert "Email: sent." in page
    assert "Email: skipped because they had no address" in page
    console.post(url, {"reminder": silent["id"], "at": "2027-01-05T13:00:00+00:00", "answer": "confirmed"})
    assert Confirmation.objects.get().via == "staff"
    assert answers(api, answer="unanswered") == ["unanswered"]
    assert "not a day" in console.get(url, {"day": "0001-01-01"}).text


def test_erasing_a_person_takes_their_answers_and_what_the_staff_were_told(api, book, run, reply, told, patient):
    book(channels=["sms"])
    run(hours=1)
    reply("I have a rash")
    assert api.get(f"/users/{patient.id}/export", expect=200)["data"]["confirmations"][0]["reply"] == "I have a rash"
    api.post(f"/users/{patient.id}/erase", expect=204)
    assert not Confirmation.objects.exists()
    assert "rash" not in told()[0]


def test_a_spreadsheet_and_the_admin_turn_asking_on(api, clock, console, tmp_path):
    rows = [f"{who}@example.com,{who},2027-01-05 13:00,1d,{ask}" for who, ask in (("a", "yes"), ("b", "no"), ("c", ""))]
    (file := tmp_path / "bookings.csv").write_text("\n".join(["Email,Title,When,Lead times,Ask to confirm", *rows]))
    call_command("import_reminders", str(file))
    assert [each["title"] for each in api.get("/confirmations", expect=200)["results"]] == ["a"]
    assert "Ask them to confirm" in console.get(reverse("admin:reminders_reminder_add")).text
    assert "Front desk" in console.get(reverse("admin:accounts_organisation_changelist")).text
