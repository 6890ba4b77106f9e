import pytest

from notifications.models import Notification


@pytest.fixture
def remind(api, owner, clock):
    """Posts a reminder for the owner, by email and due in an hour unless told otherwise."""

    def post(by=api, expect=201, **values):
        body = {"user_id": owner.id, "title": "Water the plants", "trigger_time": clock.ahead(hours=1)}
        return by.post("/reminders", body | {"channels": ["email"]} | values, expect=expect)

    return post


@pytest.fixture
def fire(sweep, clock):
    """Moves the clock and fires what is due, but sends nothing. Returns the new messages."""

    def run(moment=None, **delta):
        clock.set(moment or clock.ahead(**delta))
        before = list(Notification.objects.values_list("id", flat=True))
        sweep("reminders.fire")
        return list(Notification.objects.exclude(id__in=before).order_by("id"))

    return run
