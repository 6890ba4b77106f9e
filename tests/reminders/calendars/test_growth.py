import pytest

from reminders.models import Reminder
from tests.reminders.calendars.files import calendar, event
from tests.support.steps import counted_steps


@pytest.mark.sqlite
def test_a_small_calendar_takes_no_more_steps_beside_a_larger_one(upload, api, owner):
    subscription = {"name": "Clinic", "url": "https://calendar.example.com/a.ics", "user_id": owner.id}
    api.post("/calendar-subscriptions", subscription, expect=201)

    def steps(others):
        upload(calendar(*(event(uid=f"large-{others}-{n:05}") for n in range(others))), source="large")
        with counted_steps() as taken:
            assert upload(calendar(event(uid=f"small-calendar-{others}")))["created"] == 1
        return len(taken)

    steps(1)
    assert steps(10) * 1.2 > steps(300)
    assert Reminder.objects.count() == 314
