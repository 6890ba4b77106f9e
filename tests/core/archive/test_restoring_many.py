"""Restoring in batches, through the API, the admin and the command."""

import re
from html import unescape
from uuid import uuid4

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.models.archive import ArchivedRecord
from leases.models import Lease, Payment
from reminders.models import Reminder
from tests.factories import LeaseFactory

PAGE = "/admin/core/archivedrecord/"


@pytest.fixture
def ended(past, archive, clock, sweep):
    """The ids of thirteen archived leases. The first has a payment."""
    leases = LeaseFactory.create_batch(12, holder=None, duration_seconds=5)
    clock.advance(seconds=5)
    sweep()
    clock.advance(days=31)
    archive()
    return [str(key) for key in (past["lease"], *(lease.id for lease in leases))]


def restore(api, plural, ids):
    return api.post(f"/archive/{plural}/restore", {"items": [{"id": key} for key in ids]}, expect=200)["results"]


def stored():
    return {str(key) for key in Lease.objects.values_list("id", flat=True)}


def book_again(api, lease_id):
    """Give an archived lease's time to another."""
    record = api.get(f"/archive/leases/{lease_id}", expect=200)["record"]
    return api.post("/leases", {name: record[name] for name in ("resource_id", "starts_at", "ends_at")}, expect=201)


def test_each_item_has_its_own_result(ended, past, api):
    rival = book_again(api, ended[1])
    results = restore(api, "leases", [*ended[:3], ended[0], uuid4(), past["reminder"], "nonsense"])
    assert [each["status"] for each in results] == [204, 409, 204, 204, 404, 404, 400]
    assert (results[0]["id"], results[1]["error"]["code"]) == (ended[0], "resource_taken")
    assert stored() == {ended[0], ended[2], rival["id"]}
    assert (Payment.objects.count(), Reminder.objects.count()) == (1, 0)


def test_a_payment_brings_its_lease_unless_that_has_been_purged(ended, past, api):
    lease = ArchivedRecord.objects.get(id=past["lease"])
    ArchivedRecord.objects.filter(id=lease.id).delete()
    assert restore(api, "payments", [past["payment"]])[0]["error"]["code"] == "parent_purged"
    lease.save(force_insert=True)
    assert restore(api, "payments", [past["payment"]]) == [{"status": 204, "id": past["payment"]}]
    assert stored() == {ended[0]}


def test_a_payment_that_cannot_come_back_holds_back_only_its_own_lease(ended, past, api):
    ArchivedRecord.objects.filter(id=past["payment"]).update(format=99)
    assert [each["status"] for each in restore(api, "leases", ended)] == [409] + [204] * 12
    assert stored() == set(ended[1:])


def test_the_number_of_queries_does_not_grow_with_the_batch(ended, api):
    def queries(ids):
        with CaptureQueriesContext(connection) as captured:
            restore(api, "leases", ids)
        return len(captured)

    queries(ended[:1])
    assert queries(ended[1:3]) >= queries(ended[3:])


def test_the_admin_asks_and_then_restores_all_that_the_list_matches_in_steps(ended, api, console, monkeypatch):
    monkeypatch.setattr("core.admin.history.restoring.STEP_SECONDS", 0)
    monkeypatch.setattr("core.jobs.sizing.BATCH_SIZE", 10)
    rival = book_again(api, ended[1])
    form = {"action": "restore", "select_across": "1", "_selected_action": ended[0]}
    page = console.post(f"{PAGE}?kind=lease", form)
    assert "Restore 13 archived records?" in page.text
    assert stored() == {rival["id"]}
    page = console.post(f"{PAGE}?kind=lease", form | {"confirmed": "1"})
    assert "5 of 13 done" in page.text
    while "data-continue" in page.text:
        form = {name: unescape(value) for name, value in re.findall(r'"hidden" name="(\w+)" value="(.*?)"', page.text)}
        page = console.post(f"{PAGE}?kind=lease", form | {"confirmed": "1"}, follow=True)
    assert "12 archived records restored." in page.text
    assert page.text.count("stays in the archive.") == 1
    assert rival["id"] not in page.text
    assert stored() == {*ended, rival["id"]} - {ended[1]}
    assert not Reminder.objects.exists()


def test_the_admin_leaves_what_a_role_may_not_restore(ended, log_in):
    message = ArchivedRecord.objects.filter(kind="notification").first()
    form = {"action": "restore", "_selected_action": [message.id, ended[1]]}
    page = log_in("lease_manager").post(PAGE, form, follow=True).text
    assert "1 archived record restored." in page
    assert "stays in the archive. Your role may not restore it." in page
    assert ArchivedRecord.objects.filter(id=message.id).exists()


def test_the_command_restores_by_id_kind_user_and_day(ended, owner, command, clock):
    assert command("restore_archived", "--kind", "lease", "--dry-run")["restored"] == 13
    assert command("restore_archived", "--kind", "lease", "--before", "2020-01-01")["restored"] == 0
    assert command("restore_archived", "--kind", "lease", "--since", "2099-01-01")["restored"] == 0
    assert command("restore_archived", "--kind", "lease", "--user", str(owner.id))["restored"] == 1
    assert command("restore_archived", *ended[1:3])["restored"] == 2
    assert stored() == set(ended[:3])
    assert command("restore_archived", "--kind", "lease")["restored"] == 10
    assert (stored(), Reminder.objects.count()) == (set(ended), 0)
    with pytest.raises(CommandError, match="1 row was rejected"):
        command("restore_archived", ended[0])
    with pytest.raises(CommandError, match="Say what to restore"):
        command("restore_archived")
