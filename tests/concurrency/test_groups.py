"""Sends to groups, raced on connections of their own."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from notifications.models import GroupSend, Notification
from notifications.outbox import Draft, groups
from notifications.outbox.landing import Slot
from notifications.outbox.members import going_early
from tests.factories import UserFactory
from tests.support.servers import wait_until
from tests.support.threads import at_once, is_blocking

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]


def test_two_early_sends_of_one_source_text_each_member_once(api, clock, monkeypatch):
    crew = UserFactory.create_batch(3, phone="+447400123457", timezone="UTC")
    api.put("/groups/crew", {}, expect=201)
    api.post("/groups/crew/members", {"add": [each.id for each in crew]}, expect=200)
    clock.set("2027-01-04T20:30:00+00:00")
    event = timezone.now() + timedelta(hours=11)
    slot = Slot(event - timedelta(hours=2), event, event)
    draft = Draft(user_id=groups.ANYONE, channels=["sms"], wording={"text": "Sailing"}, category="reminders")
    draft.source_type, draft.source_id, draft.send_by = "reminder", crew[0].id, event
    draft.timing = going_early(slot, [slot])
    groups.tell([groups.ToGroups(draft, ["crew"])] * 2)
    monkeypatch.setattr(groups, "SENDS_AT_ONCE", 1)

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            groups.write_to_members()
            other = pool.submit(at_once, groups.write_to_members)
            wait_until(lambda: other.done() or is_blocking())
        assert other.result() == [1]

    assert not GroupSend.objects.exists()
    assert sorted(Notification.objects.values_list("user", flat=True)) == sorted(each.id for each in crew)
