"""The one query for the ordinary case must miss nothing that stands in the way."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import Category, User
from notifications.models import Provider
from notifications.outbox.reach import Reach
from notifications.services import suppressions
from tests.factories import UserFactory, prefer


def test_the_ordinary_case_takes_one_query(mailbox, django_assert_num_queries):
    users = UserFactory.create_batch(3)
    with django_assert_num_queries(1):
        reach = Reach(user.id for user in users)
        assert all(reach.reaches(user.id, "reminders") for user in users)


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("not active", lambda user: User.objects.update(is_active=False)),
        ("no address", lambda user: User.objects.update(email="", email_hash=None)),
        ("opted out", lambda user: prefer(user, channels={"email": False})),
        ("opted out", lambda user: Category.objects.update(channels_off=["email"])),
        ("suppression list", lambda user: suppressions.suppress([user.email], "bounce")),
        ("no provider", lambda user: Provider.objects.update(is_active=False)),
        ("no provider", lambda user: Provider.objects.update(kind="twilio")),
    ],
)
def test_each_obstacle_is_seen_at_once(api, clock, mailbox, reason, change):
    user = UserFactory()
    reminder = {"user_id": user.id, "title": "Call", "trigger_time": clock.ahead(hours=1), "channels": ["email"]}
    assert "warnings" not in api.post("/reminders", reminder, expect=201)
    assert Reach([user.id]).reaches(user.id, "general", ["email"])
    change(user)
    assert reason in Reach([user.id]).why_not(user.id, "general", ["email"])
    assert reason in api.post("/reminders", reminder, expect=201)["warnings"][0]


def test_what_holds_for_the_usual_category_and_for_email_is_not_taken_for_others(api, owner, clock, mailbox):
    Category.objects.filter(key="general").update(channels_off=["email"])
    reminder = {"user_id": owner.id, "title": "Call", "trigger_time": clock.ahead(hours=1)}
    assert "opted out" in api.post("/reminders", reminder | {"category": "general"}, expect=201)["warnings"][0]
    assert "SMS" in api.post("/reminders", reminder | {"channels": ["sms"]}, expect=201)["warnings"][0]


def test_an_ordinary_reminder_is_checked_and_stored_with_one_read_of_its_user(api, owner, clock, mailbox):
    reminder = {"user_id": owner.id, "title": "Call", "trigger_time": clock.ahead(hours=1)}
    api.post("/reminders", reminder, expect=201)
    with CaptureQueriesContext(connection) as queries:
        api.post("/reminders", reminder, expect=201)
    statements = [each["sql"].split()[0] for each in queries if "SAVEPOINT" not in each["sql"]]
    writes = ["WITH"] if connection.vendor == "postgresql" else ["INSERT", "INSERT"]
    assert statements == ["SELECT", "SELECT", *writes]  # The first is for the caller's key.
