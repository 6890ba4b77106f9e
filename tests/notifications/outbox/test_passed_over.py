"""A message that names no channel, and can use none outside the inbox."""

import pytest

from core.jobs.batches import BATCH_SIZE
from notifications.outbox import Draft
from notifications.outbox.reach import Reach
from notifications.services import fanout, suppressions
from tests.factories import UserFactory, prefer
from tests.support.commands import output_of


@pytest.mark.parametrize(
    ("email", "choices", "reason"),
    [
        ("", {}, "Email, SMS, Push, Slack: they have no address."),
        ("ada@example.com", {"channels": {"email": False}}, "Email: they have opted out. SMS, Push, Slack: they have"),
    ],
)
def test_explain_gives_the_reason_for_each_channel(api, sweep, mailbox, clock, email, choices, reason):
    user = UserFactory(email=email)
    prefer(user, **choices)
    api.post("/reminders", {"user_id": user.id, "title": "Dentist", "trigger_time": clock.ahead(hours=1)}, expect=201)
    clock.advance(hours=1)
    sweep()
    assert f"No channel outside the inbox could be used. {reason}" in output_of("explain", str(user.id))


def test_a_message_that_has_a_way_out_records_nothing(api, owner, sweep, mailbox):
    api.post("/notifications/bulk", {"user_ids": [owner.id], "content": "Hello"}, expect=202)
    sweep()
    assert [row.log for row in owner.notifications.all()] == [[], []]


def test_a_suppressed_address_or_a_missing_provider_reaches_nobody(mailbox):
    user = UserFactory(email="ada@example.com", phone="+14155550123")
    suppressions.suppress([user.email], "bounce")
    reach = Reach([user.id])
    assert reach.why_not(user.id, "general", ["email", "sms"]) == (
        "Email: their address is on the suppression list. SMS: no provider is set up."
    )
    assert reach.reaches(user.id, "general", ["in_app"])


def test_a_reminders_messages_are_found_by_their_event_id(api, owner, sweep, mailbox, clock):
    api.post("/reminders", {"user_id": owner.id, "title": "Dentist", "trigger_time": clock.ahead(hours=1)}, expect=201)
    clock.advance(hours=1)
    sweep()
    rows = owner.notifications.all()
    found = api.get(f"/notifications?event_id={rows[0].event_id}", expect=200)["results"]
    assert {each["id"] for each in found} == {str(row.id) for row in rows}


def test_a_batch_that_would_reach_nobody_is_accepted_with_a_warning(api, owner, mailbox):
    unreachable = UserFactory(email="")
    body = {"content": "Hello", "user_ids": [unreachable.id]}
    assert (
        "nobody will be reached outside the inbox" in api.post("/notifications/bulk", body, expect=202)["warnings"][0]
    )
    assert "warnings" not in api.post(
        "/notifications/bulk", body | {"user_ids": [unreachable.id, owner.id]}, expect=202
    )


def test_a_message_for_later_that_could_not_go_now_is_saved_with_a_warning(api, owner, mailbox, clock):
    body = {"user_id": owner.id, "content": "Hello", "send_at": clock.ahead(days=1)}
    assert "warnings" not in api.post("/notifications", body | {"channel": "email"}, expect=201)
    assert api.post("/notifications", body | {"channel": "sms"}, expect=201)["warnings"] == [
        "As things are, this will not reach them. SMS: they have no address."
    ]


def test_without_a_provider_a_batchs_warning_reads_only_its_first_people(owner):
    people = iter([owner.id] * 2 * BATCH_SIZE)
    [warning] = fanout.warnings_about(Draft(user_id=owner.id, channels=["email"], category="general"), people)
    assert warning.endswith("Email: no provider is set up.")
    assert len(list(people)) == BATCH_SIZE
