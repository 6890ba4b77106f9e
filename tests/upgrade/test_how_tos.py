"""Scripts that follow the README and the how-tos of 0.1.0 still run, and print what those pages show."""

import re

import pytest

from tests.acceptance.steps import emails_to, wait_for_email
from tests.support.how_tos import follow, only, readers_installation

pytestmark = pytest.mark.acceptance


@pytest.fixture(scope="module")
def duebell(program):
    with readers_installation("tests/upgrade/v0_1_0/how-to", program) as installation:
        yield installation


def test_the_readme_makes_a_reminder_and_shows_a_reason(duebell):
    [printed] = follow(duebell, "readme")
    assert '"next_trigger_time": "2035-01-31T09:00:00Z"' in printed
    assert '"reason": "no_address"' in printed


def test_a_spreadsheet_gives_leases_with_a_manager(duebell):
    _, dry_run, *_ = follow(duebell, "lease-spreadsheet", complaint="CommandError: 1 row was rejected.\n")
    assert re.search(r"\b4\b.*31/06/2042", dry_run)
    manager = only(duebell, "/users", email="manager@example.com")
    assert len(duebell.api.get("/leases", params={"manager_id": manager["id"]}, expect=200)["results"]) == 3


def test_an_appointment_is_booked_sent_moved_and_cancelled(duebell):
    follow(duebell, "appointments")
    assert wait_for_email(duebell.mail, only(duebell, "/users", external_id="patient-17")).subject == "Dental check-up"
    duebell.api.get("/reminders/external/booking-204", expect=404)


def test_a_machine_is_lent_fenced_and_torn_down(duebell):
    follow(duebell, "lending-machines")
    machine = only(duebell, "/resources", type="gpu")
    assert only(duebell, "/leases", resource_id=machine["id"], status="expired")["fencing_token"] == 2


def test_an_inbox_is_read_and_preferences_are_obeyed(duebell):
    *_, link = follow(duebell, "inbox")
    person = only(duebell, "/users", external_id="member-8")
    assert [email.subject for email in emails_to(duebell.mail, person)] == ["New comment on task 12"]
    assert "Someone replies to you." in duebell.http.get(link.strip().removeprefix(duebell.url)).text
