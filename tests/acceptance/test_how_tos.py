"""Pastes the shell blocks of the README and the how-tos into a shell, and compares the output that the pages show."""

import re

import pytest

from tests.acceptance.steps import emails_to, wait_for_email
from tests.support.how_tos import blocks_of, follow, only, paste, readers_installation

pytestmark = pytest.mark.acceptance


@pytest.fixture(scope="module")
def duebell(program):
    with readers_installation("docs/how-to", program) as installation:
        yield installation


def test_the_readme_makes_a_reminder_and_shows_a_reason(duebell):
    example = [(block, shown) for block, shown in blocks_of("README.md") if "api()" in block]
    [printed] = paste(duebell, example, duebell.prelude)
    assert '"next_trigger_time": "2035-01-31T09:00:00Z"' in printed
    assert '"reason": "no_address"' in printed


def test_a_spreadsheet_gives_leases_with_a_manager_and_a_policy(duebell):
    _, dry_run, *_ = follow(duebell, "lease-spreadsheet", complaint="CommandError: 1 row was rejected.\n")
    assert re.search(r"\b4\b.*31/06/2042", dry_run)
    manager = only(duebell, "/users", email="manager@example.com")
    policy = only(duebell, "/notice-policies", name="Flats")
    leases = duebell.api.get("/leases", params={"manager_id": manager["id"]}, expect=200)["results"]
    assert [(lease["policy_id"], lease["timezone"]) for lease in leases] == [(policy["id"], "Europe/London")] * 3


def test_a_contract_register_leads_to_a_deadline_notice(duebell):
    notice = follow(duebell, "contracts")[3]
    assert "Copier" in notice
    assert re.search(r"Renews for 12 months at 2,400.00 EUR.* unless cancelled by", notice)


def test_an_appointment_is_imported_confirmed_moved_and_cancelled(duebell):
    follow(duebell, "appointments")
    email = wait_for_email(duebell.mail, only(duebell, "/users", email="di@example.com"))
    assert email.subject == "Dental check-up"
    assert "Yes, I will come" in email.text


def test_a_machine_is_lent_wiped_and_handed_to_a_queued_job(duebell):
    *_, link = follow(duebell, "lending-machines")
    job = only(duebell, "/leases", holder_id="external:jun")
    assert (job["status"], job["fencing_token"]) == ("cancelled", 2)
    assert "sample-gpu-1" in duebell.http.get(link.strip().removeprefix(duebell.url)).text


def test_an_inbox_is_read_and_preferences_are_obeyed(duebell):
    *_, link = follow(duebell, "inbox")
    person = only(duebell, "/users", external_id="member-8")
    assert [email.subject for email in emails_to(duebell.mail, person)] == ["New comment on task 12"]
    assert "Someone replies to you." in duebell.http.get(link.strip().removeprefix(duebell.url)).text
