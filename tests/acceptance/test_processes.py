import re
import secrets
from threading import Timer

import psutil
import pytest

from tests.acceptance.steps import (
    cluster_only,
    emails_to,
    embedded_only,
    log_in,
    new_user,
    printed,
    send_one_through,
    submit,
)
from tests.support.installation import PATIENCE, WAYS
from tests.support.servers import free_port, wait_until

pytestmark = pytest.mark.acceptance

PASSWORD = "a long enough password"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_setup_link_works_once_and_the_admin_shows_the_beat_entries(duebell):
    link = printed(duebell, WAYS[duebell.way][0], r"works once\): (\S+)").removeprefix(duebell.url)
    assert submit(duebell.browser(), link, username="root", password=PASSWORD).url == f"{duebell.url}/admin/"
    assert duebell.browser().get(link).status_code == 404
    entries = log_in(duebell, "root", PASSWORD).get("/admin/django_celery_beat/periodictask/").text
    for name in ("reminders.fire", "leases.expire", "notifications.fan_out"):
        assert name in entries


def test_sigterm_lets_a_send_finish_and_ends_every_process_cleanly(duebell, mail):
    user, family = new_user(duebell), duebell.family()
    mail.stall(to=user["email"])
    message = {"user_id": user["id"], "channel": "email", "subject": "Hello", "content": "Hello"}
    sent = duebell.api.post("/notifications", message, expect=201)
    mail.wait_for_stall(PATIENCE)
    logs_before = {name: duebell.log(name) for name in WAYS[duebell.way]}
    Timer(1.5, mail.release).start()
    assert duebell.stop() == dict.fromkeys(WAYS[duebell.way], 0)
    assert all(map(has_ended, family))
    for name, before in logs_before.items():
        assert not re.search(r'Traceback|Warning|"level": "(error|critical)"', duebell.log(name).removeprefix(before))
    duebell.start()
    assert duebell.api.get(f"/notifications/{sent['id']}", expect=200)["status"] == "sent"
    assert len(emails_to(mail, user)) == 1


def test_a_wrong_encryption_key_stops_the_start_with_a_clear_message(duebell):
    if duebell.way == "embedded":
        duebell.stop()
    for command in WAYS[duebell.way]:
        refused = duebell.run(command, check=False, ENCRYPTION_KEYS=secrets.token_hex(32))
        assert refused.returncode == 1
        assert refused.stderr.startswith("duebell: This database is encrypted with a key that is not set")


@embedded_only
def test_a_second_serve_on_the_same_data_steps_back(duebell, mail):
    refused = duebell.run("serve", "--port", free_port(), check=False)
    assert (refused.returncode, "already serving" in refused.stderr) == (1, True)
    send_one_through(duebell, mail)


@embedded_only
@pytest.mark.parametrize(("command", "advice"), [("worker", "needs REDIS_URL"), ("web", "Choose another with --port")])
def test_a_start_that_cannot_work_says_what_to_do(duebell, command, advice):
    refused = duebell.run(command, *(["--port", duebell.port] if command == "web" else []), check=False)
    assert (refused.returncode, advice in refused.stderr) == (1, True)


@cluster_only
def test_a_child_that_dies_is_replaced_and_none_outlives_its_parent(duebell):
    duebell.launch("pair", "worker", "--processes", 2, "--queues", "core.prune")
    parent, first, _ = wait_until(lambda: len(family := duebell.family("pair")) == 3 and family)
    first.kill()
    wait_until(lambda: len(set(parent.children()) - {first}) == 2, what="a replacement")
    children = parent.children()
    parent.kill()
    wait_until(lambda: all(map(has_ended, children)), PATIENCE, "the orphans to stop")


@cluster_only
def test_worker_and_beat_keep_the_file_that_their_health_checks_read(duebell, tmp_path, monkeypatch):
    for command in ("worker", "beat"):
        monkeypatch.setitem(duebell.env, "HEARTBEAT_FILE", str(tmp_path / command))
        duebell.launch(f"watched-{command}", command, wait=False)
    duebell.wait_until_ready("watched-worker", "watched-beat")
    wait_until(lambda: {path.name for path in tmp_path.iterdir()} == {"worker", "beat"})
