"""Erasure, the archive and key rotation, for emails with copies and files."""

import pytest

from core.crypto import keys, rotation
from core.db.fields import new_id
from core.models.archive import ArchivedRecord
from notifications.models import Batch, Notification
from tests.factories import UserFactory
from tests.notifications.combined.conftest import BUNDLE
from tests.support.commands import output_of
from tests.support.steps import counted_steps


def everything():
    tables = [(Notification, "content"), (Batch, "message"), (ArchivedRecord, "data")]
    return str([list(model.objects.values_list(field)) for model, field in tables]).lower()


@pytest.mark.parametrize("field", ["cc", "bcc"])
@pytest.mark.parametrize("stage", ["waiting", "sent", "archived"])
def test_an_erased_address_leaves_other_peoples_copies(api, owner, send, sweep, clock, mailbox, field, stage):
    boss, copies = UserFactory(email="boss@example.com"), {field: ["The Boss <Boss@example.com>", "al@example.com"]}
    send(**copies)
    api.post(
        "/notifications/bulk", {"user_ids": [owner.id], "content": "Hi", "channels": ["email"]} | copies, expect=202
    )
    if stage != "waiting":
        sweep()
    if stage == "archived":
        clock.advance(days=400)
        output_of("archive")
        assert not Notification.objects.exists()
    assert api.post(f"/users/{boss.id}/erase").status_code < 300
    assert ("boss@" in everything(), "al@" in everything()) == (False, True)
    if stage == "waiting":
        sweep()
        assert {mail.recipient for mail in mailbox.messages} == {"owner@example.com", "al@example.com"}


def test_an_erased_address_leaves_an_archived_email_that_never_went(api, send, clock):
    boss = UserFactory(email="boss@example.com")
    api.post(f"/notifications/{send(cc=[boss.email, 'al@example.com'])()['id']}/cancel", expect=200)
    clock.advance(days=400)
    output_of("archive")
    assert not Notification.objects.exists()
    assert api.post(f"/users/{boss.id}/erase").status_code < 300
    assert ("boss@" in everything(), "al@" in everything()) == (False, True)


@pytest.mark.sqlite
def test_exporting_and_erasing_take_no_more_steps_beside_more_of_other_peoples_records(api, owner, clock):
    def steps(count):
        later = {"send_at": clock.ahead(days=1), "user_id": owner.id, "channel": "email", "content": "Hi"}
        model = Notification.objects.get(id=api.post("/notifications", later, expect=201)["id"])
        for _ in range(count):
            model.id, model._state.adding = new_id(), True
            model.save()
        reminder = {"user_id": owner.id, "title": "Hi", "trigger_time": clock.ahead(days=1)}
        api.post("/reminders/bulk", {"items": [reminder] * count}, expect=200)
        person = UserFactory()
        with counted_steps() as taken:
            api.get(f"/users/{person.id}/export", expect=200)
            api.post(f"/users/{person.id}/erase", expect=204)
        return len(taken)

    steps(1)
    assert steps(5) * 1.1 > steps(300)


def test_archived_files_and_open_bundles_outlast_a_key_rotation(api, send, after, mailbox, settings, monkeypatch):
    monkeypatch.setattr(rotation, "PAUSE_BETWEEN_PASSES", 0)
    file = api.upload("a.txt", b"A")["id"]
    old = send(attachments=[file])()["id"]
    after(seconds=0)
    after(days=400)
    output_of("archive")
    send(bundle=BUNDLE)
    settings.ENCRYPTION_KEYS = ["a-new-key-that-is-long-enough-to-be-accepted", *settings.ENCRYPTION_KEYS]
    output_of("rotate_keys")
    settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS[:1]
    keys._wrapped_key.cache_clear()
    api.post(f"/archive/notifications/{old}/restore", expect=204)
    assert api.get(f"/files/{file}").content == b"A"
    send(bundle=BUNDLE)
    after(seconds=121)
    assert (len(mailbox.messages), Notification.objects.filter(status="digested").count()) == (2, 2)
