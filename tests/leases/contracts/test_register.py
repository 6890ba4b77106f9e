"""An imported register over the years, with renewals, rent, notice and a hand-over acting on each other."""

from datetime import date
from io import StringIO

import pytest
from django.core.management import call_command

from leases.models import Lease, NoticePolicy, Payment
from tests.core.transfer.imports.conftest import leases, run  # noqa: F401
from tests.factories import UserFactory

REGISTER = """\
Ref,Property,Manager email,Start,End,Auto-renew,Notice period,Billing,Annual rent,Currency,Step date,Step amount
A,Office,mia@example.com,2027-02-01,{end},{renews},3 months,Quarterly,14400,EUR,2028-02-01,16000
"""
UNCHANGED = {"unchanged": 1}


@pytest.fixture
def load(leases, manager):  # noqa: F811
    return lambda end="2028-01-31", renews="12 months": leases(REGISTER.format(end=end, renews=renews)).counts


@pytest.fixture
def go_to(run_to, sweep):
    def move(day):
        run_to(f"{day}T12:00:00")
        sweep("leases.write_rent")

    return move


def rent():
    return [each.amount for each in Payment.objects.filter(deleted_at=None).order_by("due_date")]


def test_a_contract_goes_from_the_register_to_the_archive_and_back(api, load, go_to, manager, mailbox):
    assert load() == {"created": 1}
    path, successor = f"/leases/{Lease.objects.get().id}", UserFactory(email="noor@example.com")
    go_to("2028-01-10")
    assert (api.get(path, expect=200)["last_day"], rent()) == ("2029-01-31", [3600] * 4 + [4000])
    assert any("16,000.00" in each.text and "31 October 2027" in each.text for each in mailbox.messages)

    assert api.post(f"{path}/give-notice", {"given_on": "2027-10-30"}, expect=200)["last_day"] == "2028-01-31"
    assert (load(), rent()) == (UNCHANGED, [3600] * 4)
    assert api.post(f"{path}/undo-decision", expect=200)["cancel_by"] == "2028-10-31"
    api.post(f"/users/{manager.id}/hand-over", {"to_id": successor.id}, expect=200)
    assert (load(), rent()) == (UNCHANGED, [3600] * 4 + [4000])

    go_to("2028-10-31")
    api.post(f"{path}/give-notice", expect=200)
    go_to("2029-02-02")
    assert (load(), rent()) == (UNCHANGED, [3600] * 4 + [4000] * 4)
    for payment in Payment.objects.filter(deleted_at=None):
        api.post(f"/payments/{payment.id}/pay", expect=200)
    before = api.get(path, expect=200)
    assert (before["status"], before["manager_id"]) == ("expired", str(successor.id))

    go_to("2033-01-01")
    call_command("archive", stdout=StringIO())
    assert not Lease.objects.exists()
    load()
    assert not Lease.objects.exists()
    api.post(f"/archive{path}/restore", expect=204)
    after = api.get(path, expect=200)
    assert all(after[name] == before[name] for name in ("status", "last_day", "decision", "manager_id", "rent_steps"))
    assert (load(), rent()) == (UNCHANGED, [3600] * 4 + [4000] * 4)


def test_an_end_from_between_two_renewals_does_not_cut_a_notice_short(api, load, go_to):
    load()
    go_to("2029-03-01")
    api.post(f"/leases/{Lease.objects.get().id}/give-notice", expect=200)
    assert load(end="2029-01-31") == UNCHANGED
    assert Lease.objects.get().last_day == date(2030, 1, 31)


def test_a_register_that_stops_the_renewals_keeps_the_present_term(load, go_to):
    load()
    go_to("2028-03-01")
    assert [load(renews="No"), load(renews="No")] == [{"updated": 1}, UNCHANGED]
    assert Lease.objects.get().last_day == date(2029, 1, 31)


@pytest.mark.parametrize("stale_end", ["2028-01-31", "2029-01-31"])
def test_a_stale_register_moves_no_end_once_the_renewal_term_has_changed(load, go_to, stale_end):
    load()
    go_to("2029-03-01")
    assert [load(stale_end, "7 months"), load(stale_end, "7 months")] == [{"updated": 1}, UNCHANGED]
    assert Lease.objects.get().last_day == date(2030, 1, 31)
    go_to("2029-12-01")
    assert [load(stale_end, "5 years"), load(stale_end, "5 years")] == [{"updated": 1}, UNCHANGED]
    assert Lease.objects.get().last_day == date(2030, 8, 31)


def test_a_register_can_still_set_another_end_after_the_renewal_term_has_changed(api, load, go_to):
    load()
    go_to("2028-03-01")
    api.patch(f"/leases/{Lease.objects.get().id}", {"renewal_term": "P7M"}, expect=200)
    assert [load(renews="7 months"), load("2028-10-31", "7 months")] == [UNCHANGED, {"updated": 1}]
    assert Lease.objects.get().last_day == date(2028, 10, 31)


def test_a_stale_register_moves_no_end_once_the_policy_has_another_renewal_term(api, load, go_to):
    policy = f"/notice-policies/{NoticePolicy.objects.get(is_default=True).id}"
    api.patch(policy, {"renewal_term": "P1Y"}, expect=200)
    load(renews="")
    go_to("2029-03-01")
    api.patch(policy, {"renewal_term": "P7M"}, expect=200)
    assert [load(end, "") for end in ("2028-01-31", "2029-01-31")] == [UNCHANGED, UNCHANGED]
    assert Lease.objects.get().last_day == date(2030, 1, 31)
