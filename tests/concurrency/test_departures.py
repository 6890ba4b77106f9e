"""Deleting or erasing a user while something that names them is being written."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.db import connection, transaction

from accounts.models import User
from core.models.archive import ArchivedRecord
from leases.models import NoticePolicy
from reminders.models import Reminder
from tests.factories import LeaseFactory, ReminderFactory, ResourceFactory, UserFactory
from tests.support.api import Api
from tests.support.commands import output_of
from tests.support.threads import at_once

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

PASSWORD = "a long password"
DEPARTURES = {"delete": ("DELETE", "/users/{}"), "erase": ("POST", "/users/{}/erase")}


@pytest.fixture(autouse=True)
def _key_already_used(api, clock):
    """Its first use is a write too, which would make the calls below wait for each other."""
    api.get("/users", expect=200)


def overlap(first, *later):
    """Keep the first call's transaction open until each later one in turn waits or has ended. Returns all results."""

    def waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    with ThreadPoolExecutor(len(later)) as pool:
        with transaction.atomic():
            result, started = first(), []
            for call in later:
                started.append(pool.submit(at_once, call))
                while waiting() + sum(each.done() for each in started) < len(started):
                    time.sleep(0.005)
        return result, *(each.result()[0] for each in started)


def writes(api, api_as, user, other, clock):
    """Each way of naming a user, ready to be called. "planted" marks what an erasure must take away."""
    api, soon, me = Api(api.secret), clock.ahead(hours=1), api_as(user)
    reminder = {"user_id": user.id, "title": "planted", "trigger_time": soon, "recipients": [other.id]}
    term = {"resource_id": ResourceFactory().id, "duration_seconds": 60}
    held = {"holder_id": user.id, "notes": "planted"}
    message = {"content": "planted", "send_at": soon}
    batch = {"content": "Hello", "recipients": [{"user_id": other.id}, {"user_id": user.id}]}

    def cancelled():
        made = ReminderFactory(user=user, recipients=[other.id])
        return api.post(f"/reminders/{made.id}/cancel", expect=200)["id"]

    return {
        "reminder": lambda: partial(api.post, "/reminders", reminder),
        "own reminder": lambda: partial(me.post, "/reminders", reminder),
        "bulk": lambda: partial(api.post, "/reminders/bulk", {"items": [reminder]}),
        "upsert": lambda: partial(api.put, f"/reminders/external/{user.id}", reminder),
        "resume": lambda: partial(api.post, f"/reminders/{cancelled()}/resume"),
        "lease": lambda: partial(api.post, "/leases", term | held),
        "new holder": lambda: partial(api.patch, f"/leases/{LeaseFactory(holder=None).id}", held),
        "policy": lambda: partial(api.post, "/notice-policies", {"name": str(user.id), "also_notify_ids": [user.id]}),
        "device": lambda: partial(api.post, f"/users/{user.id}/devices", {"platform": "ios", "token": "planted"}),
        "mute": lambda: partial(api.put, f"/users/{user.id}/mutes/planted", {}),
        "preferences": lambda: partial(api.patch, f"/users/{user.id}/preferences", {"channels": {"sms": False}}),
        "rename": lambda: partial(api.patch, f"/users/{user.id}", {"name": "planted"}),
        "key": lambda: partial(me.post, "/api-keys", {"name": "Reports", "scopes": ["user:read"]}),
        "login": lambda: partial(Api().post, "/auth/login", {"username": user.username, "password": PASSWORD}),
        "send": lambda: partial(api.post, "/notifications", {"user_id": user.id, "channel": "in_app", **message}),
        "batch": lambda: partial(api.post, "/notifications/bulk", batch),
    }


def left_behind(user, how):
    found = [user.reminders.filter(status="active"), user.devices.all(), user.logins.all()]
    if how == "erase":
        found += [user.reminders.all(), user.mutes.all(), NoticePolicy.objects.filter(also_notify=user)]
        found += [User.objects.filter(id=user.id, preferenceset__isnull=False)]
    tables = {rows.model.__name__ for rows in found if rows.exists()}
    for model in apps.get_models() if how == "erase" else ():
        if "planted" in repr(list(model._base_manager.values())):
            tables.add(model.__name__)
    return tables


@pytest.mark.parametrize("first", ["write", "departure"])
@pytest.mark.parametrize(("how", "in_steps"), [("delete", False), ("erase", False), ("erase", True)])
def test_whichever_comes_first_nothing_is_left_running_or_readable(
    api, api_as, outsider, clock, monkeypatch, how, in_steps, first
):
    if in_steps:
        monkeypatch.setattr("accounts.privacy.erasing.MAX_AT_ONCE", -1)
    method, path = DEPARTURES[how]
    for name in writes(api, api_as, outsider, outsider, clock):
        user = UserFactory(name="planted", username=name.replace(" ", ""), password=PASSWORD, role="administrator")
        write = writes(api, api_as, user, outsider, clock)[name]()
        depart = partial(Api(api.secret).call, method, path.format(user.id))
        written, departed = overlap(write, depart) if first == "write" else overlap(depart, write)[::-1]
        assert departed.status_code == 204, name
        assert written.status_code < (300 if first == "write" else 500), (name, written.text)
        assert left_behind(user, how) == set(), name


@pytest.mark.parametrize("field", ["recipients", "escalate_to_id", "manager_id"])
def test_a_user_who_is_being_deleted_is_not_taken_as_a_further_person(api, owner, outsider, clock, field):
    path, body = "/reminders", {"user_id": owner.id, "title": "X", "trigger_time": clock.ahead(hours=1)}
    body["repeat_minutes"] = 5
    if field == "manager_id":
        path, body = "/leases", {"resource_id": ResourceFactory().id, "duration_seconds": 60}
    body[field] = [outsider.id] if field == "recipients" else outsider.id
    _, refusal = overlap(partial(api.delete, f"/users/{outsider.id}"), partial(Api(api.secret).post, path, body))
    assert (refusal.status_code, refusal.json()["error"]["details"][0]["field"]) == (400, field)


def test_a_reminder_that_is_being_restored_from_the_archive_is_erased_too(api, owner, clock):
    reminder = ReminderFactory(user=owner)
    api.post(f"/reminders/{reminder.id}/cancel", expect=200)
    clock.advance(days=31)
    output_of("archive")
    restore = partial(api.post, f"/archive/reminders/{reminder.id}/restore", expect=204)
    overlap(restore, partial(Api(api.secret).post, f"/users/{owner.id}/erase", expect=204))
    assert not Reminder.objects.exists()
    assert not ArchivedRecord.objects.filter(kind="reminder").exists()


def test_an_import_that_names_someone_who_is_being_erased_leaves_them_nothing(api, owner, clock, tmp_path):
    file = tmp_path / "leases.csv"
    file.write_text(f"resource,holder email,end,notes\nFlat 1,{owner.email},2028-01-31,planted\n")

    def load():
        with suppress(CommandError):  # The row may be rejected.
            output_of("import_leases", str(file))

    overlap(partial(api.post, f"/users/{owner.id}/erase", expect=204), load)
    assert not owner.leases.exists()


def test_writers_for_one_user_wait_neither_for_each_other_nor_for_an_edit_of_the_user(api, owner, clock):
    body = {"user_id": owner.id, "title": "X", "trigger_time": clock.ahead(hours=1)}
    with transaction.atomic():
        api.post("/reminders", body, expect=201)
        api.patch(f"/users/{owner.id}", {"name": "New"}, expect=200)
        at_once(partial(Api(api.secret).post, "/reminders", body, expect=201))
    assert owner.reminders.count() == 2


@pytest.mark.parametrize(("method", "path"), DEPARTURES.values())
def test_a_stream_of_writers_cannot_keep_a_user_from_going(api, owner, clock, method, path):
    body = {"user_id": owner.id, "title": "X", "trigger_time": clock.ahead(hours=1)}
    earlier, later = (partial(Api(api.secret).post, "/reminders", body) for _ in range(2))
    responses = overlap(earlier, partial(api.call, method, path.format(owner.id)), later)
    assert [response.status_code for response in responses] == [201, 204, 400]


def test_erasing_amid_writers_and_sweeps_deadlocks_with_none(api, outsider, clock, sweep):
    for _ in range(5):
        user = UserFactory()
        lease, reminder = LeaseFactory(holder=user), ReminderFactory(user=user, recipients=[outsider.id])
        LeaseFactory(holder=user, duration_seconds=5), ReminderFactory(user=user, trigger_time=clock.ahead(seconds=5))
        clock.advance(seconds=5)
        guarded = {"headers": {"If-Match": '"1"'}}
        new = {"resource_id": lease.resource_id, "holder_id": user.id, "starts_at": clock.ahead(days=1)}
        calls = [
            partial(Api(api.secret).patch, f"/leases/{lease.id}", {"holder_id": user.id, "notes": "X"}, **guarded),
            partial(Api(api.secret).patch, f"/reminders/{reminder.id}", {"user_id": user.id, "title": "X"}, **guarded),
            partial(Api(api.secret).post, "/leases", new | {"duration_seconds": 60}),
            partial(Api(api.secret).post, f"/users/{user.id}/erase"),
        ]
        responses = at_once(*calls, partial(sweep, "leases.expire"), partial(sweep, "reminders.fire"))[:4]
        assert max(response.status_code for response in responses) < 500
        assert (responses[-1].status_code, user.reminders.count()) == (204, 0)
