"""Bulk work takes turns with the rest."""

from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from psycopg.errors import DeadlockDetected

from accounts.models import User
from accounts.privacy import erasing
from accounts.services import users
from accounts.tasks import prune
from core.models import AuditEntry
from notifications import outbox
from notifications.delivery.claiming import claim
from notifications.models import Notification
from notifications.outbox.drafts import Draft
from notifications.services import fanout
from notifications.states import Priority, sender_duty
from reminders.integrations.privacy import Reminders
from reminders.models import Reminder
from reminders.scheduling.firing import fire_due_reminders
from tests.factories import SETUP, UserFactory


def waiting(user, seconds, count=1, **options):
    then = timezone.now() - timedelta(seconds=seconds)
    draft = Draft(user_id=user.id, channels=["in_app"], wording={"text": "Hi"}, send_at=then, **options)
    return {row.id for row in outbox.enqueue([draft] * count)}


def claimed():
    claim("in_app", 20)
    return set(Notification.objects.filter(sent_at__isnull=False).values_list("id", flat=True))


def remind(api, user, when, count=1):
    items = [{"user_id": str(user.id), "title": "Hi", "trigger_time": when.isoformat()}] * count
    return [result["id"] for result in api.post("/reminders/bulk", {"items": items}, expect=200)["results"]]


def test_a_message_behind_a_backlog_shares_the_next_batch_with_the_oldest(owner, outsider):
    backlog, newcomer = waiting(owner, 60, 50), waiting(outsider, 1)
    sent = claimed()
    assert (sent - backlog, len(sent)) == (newcomer, 20)


def test_a_message_overtakes_neither_its_own_users_nor_a_higher_priority(owner, outsider):
    backlog = waiting(owner, 60, 50)
    waiting(owner, 1)
    waiting(outsider, 1, priority=Priority.LOW.value)
    assert claimed() < backlog


def test_a_reminder_behind_a_backlog_fires_in_the_next_batch(api, clock, owner, outsider):
    remind(api, owner, clock.ahead(minutes=1), 510)
    [newcomer] = remind(api, outsider, clock.ahead(minutes=2))
    clock.advance(minutes=3)
    assert fire_due_reminders() == 500
    assert Reminder.objects.get(id=newcomer).last_fired_at


@pytest.mark.django_db(transaction=True)
def test_an_erasure_that_is_cut_short_has_shut_the_user_out_and_finishes_by_itself(api, clock, owner, monkeypatch):
    remind(api, owner, clock.ahead(minutes=1), 3)
    waiting(owner, 0, 3)
    monkeypatch.setattr(erasing, "MAX_AT_ONCE", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Reminders, "erase_records", lambda *args: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            erasing.erase_person(owner.id, actor=erasing.Actor.sweep("test"))
    api.get(f"/users/{owner.id}", expect=404)
    assert (Reminder.objects.count(), Notification.objects.count()) == (3, 0)
    waiting(owner, 0)
    prune()
    user = User.objects.get(id=owner.id)
    assert (user.name, user.email, user.erasing_since) == ("Erased user", "", None)
    assert (Reminder.objects.count(), Notification.objects.count()) == (0, 0)


@pytest.mark.django_db(transaction=True)
def test_a_user_who_is_being_erased_reminds_nobody(api, clock, owner, outsider, sweep, mailbox, monkeypatch):
    shared = {"user_id": owner.id, "title": "Hi", "recipients": [outsider.id], "trigger_time": clock.ahead(minutes=1)}
    api.post("/reminders", shared, expect=201)
    monkeypatch.setattr(erasing, "MAX_AT_ONCE", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Reminders, "erase_records", lambda *args: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            erasing.erase_person(owner.id, actor=SETUP)
    clock.advance(minutes=1)
    fire_due_reminders()
    sweep(sender_duty("email"))
    assert (mailbox.messages, Notification.objects.count()) == ([], 0)


@pytest.mark.django_db(transaction=True)
def test_a_deadlock_in_an_erasures_steps_does_not_repeat_what_has_committed(api, clock, owner, monkeypatch):
    remind(api, owner, clock.ahead(minutes=1), 3)
    monkeypatch.setattr(erasing, "MAX_AT_ONCE", 2)
    erase_records = Reminders.erase_records

    def deadlock_once(*args):
        monkeypatch.setattr(Reminders, "erase_records", erase_records)
        raise OperationalError from DeadlockDetected()

    monkeypatch.setattr(Reminders, "erase_records", deadlock_once)
    api.post(f"/users/{owner.id}/erase", expect=204)

    assert not Reminder.objects.exists()
    assert AuditEntry.objects.filter(object_id=owner.id, action="deleted").count() == 1


@pytest.mark.parametrize("bundle", [{}, {"bundle": {"key": "task", "window_seconds": 60}}])
def test_a_large_cancelled_batch_sends_nothing_while_it_is_withdrawn_in_steps(
    api, clock, sweep, mailbox, monkeypatch, bundle
):
    monkeypatch.setattr(fanout, "WITHDRAWN_AT_ONCE", 2)
    body = {"content": "Hi", "channels": ["email"], "user_ids": [user.id for user in UserFactory.create_batch(5)]}
    batches = [api.post("/notifications/bulk", body | bundle, expect=202)["id"] for _ in range(2)]
    sweep(fanout.DUTY)
    for batch in batches:
        assert api.post(f"/notifications/bulk/{batch}/cancel", expect=200)["counts"]["cancelled"] == 5
    fanout.fan_out()
    assert Notification.objects.filter(status="cancelled").count() == 2

    clock.advance(minutes=2)
    sweep(sender_duty("email"))
    assert mailbox.messages == []
    assert set(Notification.objects.values_list("status", "reason")) == {("cancelled", "withdrawn")}


def test_the_sweep_withdraws_all_of_a_large_cancelled_batch(api, clock, sweep, monkeypatch):
    monkeypatch.setattr(fanout, "WITHDRAWN_AT_ONCE", 2)
    body = {"content": "Hi", "channels": ["email"], "user_ids": [user.id for user in UserFactory.create_batch(5)]}
    batch = api.post("/notifications/bulk", body | {"send_at": clock.ahead(days=1)}, expect=202)
    sweep()
    api.post(f"/notifications/bulk/{batch['id']}/cancel", expect=200)
    sweep()
    assert list(Notification.objects.values_list("status", "withdrawn")) == [("cancelled", True)] * 5
    assert not fanout.waiting_parts().exists()


@pytest.mark.django_db(transaction=True)
def test_deleting_a_user_cancels_many_reminders_in_steps(api, clock, owner, outsider, monkeypatch):
    remind(api, owner, clock.ahead(minutes=1), 3)
    remind(api, outsider, clock.ahead(minutes=1))
    monkeypatch.setattr(users, "MAX_AT_ONCE", 2)
    api.delete(f"/users/{owner.id}", expect=204)
    assert set(Reminder.objects.values_list("user", "status")) == {(owner.id, "cancelled"), (outsider.id, "active")}
    assert User.objects.get(id=owner.id).deleting_since is None


@pytest.mark.django_db(transaction=True)
def test_a_deletion_that_is_cut_short_tells_nobody_and_finishes_by_itself(
    api, clock, owner, outsider, sweep, mailbox, monkeypatch
):
    shared = {"user_id": owner.id, "title": "Hi", "recipients": [outsider.id], "recurrence": "daily"}
    for minutes in (1, 2, 60):
        api.post("/reminders", shared | {"trigger_time": clock.ahead(minutes=minutes)}, expect=201)
    clock.advance(minutes=1)
    fire_due_reminders()
    written = Notification.objects.count()
    assert Notification.objects.filter(user=outsider, status="pending").exists()
    monkeypatch.setattr(users, "MAX_AT_ONCE", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Reminders, "stop_records", lambda *args: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            users.delete_user(owner.id, actor=SETUP)
    api.get(f"/users/{owner.id}", expect=404)

    clock.advance(minutes=1)
    sweep()
    assert list(Notification.objects.values_list("status", flat=True)) == ["cancelled"] * written
    assert mailbox.messages == []
    assert Reminder.objects.filter(status="active").count() == 2
    prune()
    assert not Reminder.objects.filter(status="active").exists()
    assert User.objects.get(id=owner.id).deleting_since is None
