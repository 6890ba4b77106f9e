import time
from datetime import datetime

import pytest

from tests.acceptance.steps import cluster_only, emails_to, new_user, reminder_for, send_one_through, wait_for_email
from tests.support.installation import PATIENCE
from tests.support.servers import wait_until

pytestmark = pytest.mark.acceptance


def test_a_reminder_arrives_once_and_not_before_its_time(duebell, mail):
    user, due = new_user(duebell), time.time() + 3
    duebell.api.post("/reminders", reminder_for(user, due, "Call the plumber"), expect=201)
    message = wait_for_email(mail, user)
    assert message.subject == "Call the plumber"
    assert message.received_at >= due
    send_one_through(duebell, mail)
    assert emails_to(mail, user) == [message]


def test_a_reminder_that_fell_due_while_stopped_arrives_after_the_start(duebell, mail):
    user = new_user(duebell)
    if duebell.way == "cluster":
        duebell.stop("worker", "beat")
    due = time.time() + 3
    duebell.api.post("/reminders", reminder_for(user, due), expect=201)
    duebell.kill()
    wait_until(lambda: time.time() > due)
    assert not emails_to(mail, user)
    duebell.start()
    wait_for_email(mail, user)


def test_a_short_lease_expires_by_itself_and_its_holder_is_told(duebell, mail):
    holder = new_user(duebell)
    van = duebell.api.post("/resources", {"name": "Van 7"}, expect=201)
    terms = {"resource_id": van["id"], "holder_id": holder["id"], "duration_seconds": 2}
    lease = duebell.api.post("/leases", terms, expect=201)
    message = wait_for_email(mail, holder)
    assert "Van 7" in message.subject
    assert message.received_at >= datetime.fromisoformat(lease["ends_at"]).timestamp()
    assert duebell.api.get(f"/leases/{lease['id']}", expect=200)["status"] == "expired"


@cluster_only
def test_two_beats_and_four_workers_send_a_thousand_reminders_exactly_once(duebell, mail):
    duebell.launch("beat-2", "beat", wait=False)
    duebell.launch("workers", "worker", "--processes", 3, wait=False)
    duebell.wait_until_ready("beat-2", "workers")
    addresses = [f"crowd{number}@example.com" for number in range(1000)]
    users = duebell.api.post("/users/bulk", {"items": [{"email": each} for each in addresses]}, expect=200)["results"]
    due, before = time.time() + 3, len(mail.messages)
    duebell.api.post("/reminders/bulk", {"items": [reminder_for(user, due) for user in users]}, expect=200)
    mail.wait_for(before + 1000, PATIENCE)
    send_one_through(duebell, mail)
    crowd = [message.recipient for message in mail.messages if message.recipient.startswith("crowd")]
    assert sorted(crowd) == sorted(addresses)


@cluster_only
def test_reminders_go_out_while_redis_is_away_and_after_it_is_back(duebell, mail):
    duebell.redis.stop()
    try:
        send_one_through(duebell, mail)
    finally:
        duebell.redis.start()
    send_one_through(duebell, mail)
