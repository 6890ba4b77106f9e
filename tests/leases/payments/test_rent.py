from datetime import date, timedelta
from io import StringIO

import pytest
from django.core.management import call_command

from leases.models import Lease, Payment, RentSchedule
from leases.payments.rent import write_due_rent
from tests.factories import ResourceFactory
from tests.leases.steps import subjects


@pytest.fixture
def let(api, clock):
    """Makes a lease on 4 January 2027. By default it is for that February to December, at 900.00 a month."""
    clock.set("2027-01-04T12:00:00Z")
    flat = ResourceFactory(name="Flat 3", exclusive=False)
    usual = {"resource_id": flat.id, "starts_at": "2027-02-01", "ends_at": "2027-12-31", "timezone": "UTC"}
    usual |= {"amount": "900", "currency": "EUR", "payment_period": "P1M"}
    return lambda expect=201, **values: api.post("/leases", usual | values, expect=expect)


@pytest.fixture
def go_to(clock, sweep):
    def move(day):
        clock.set(f"{day}T12:00:00Z")
        sweep("leases.write_rent")
        sweep()

    return move


def live(lease):
    return Payment.objects.filter(lease=lease["id"], deleted_at=None).order_by("due_date", "period_start")


def ledger(lease):
    return [f"{each.due_date} {each.amount}" for each in live(lease)]


def test_rent_is_written_six_weeks_ahead_and_only_with_a_payment_period(let, go_to):
    lease, plain = let(), let(payment_period=None)
    assert (lease["payment_period"], plain["payment_period"]) == ("P1M", None)
    go_to("2027-01-17")
    assert ledger(lease) == ["2027-02-01 900.00"]
    go_to("2027-01-18")
    assert ledger(lease) == ["2027-02-01 900.00", "2027-03-01 900.00"]
    assert ledger(plain) == []


def test_downtime_is_made_up_without_drift_and_a_last_short_period_costs_its_days(let, go_to):
    lease = let(starts_at="2027-01-31", ends_at="2027-05-09")
    go_to("2027-08-01")
    assert ledger(lease) == ["2027-01-31 900.00", "2027-02-28 900.00", "2027-03-31 900.00", "2027-04-30 290.32"]
    assert not RentSchedule.objects.exists()


def test_a_first_short_period_in_arrears(let, go_to):
    lease = let(starts_at="2027-02-15", ends_at="2027-03-31", periods_from="2027-01-01", payment_timing="arrears")
    go_to("2027-03-01")
    assert ledger(lease) == ["2027-02-28 450.00", "2027-03-31 900.00"]


def test_a_year_that_starts_in_the_afternoon_has_twelve_payments(let, go_to):
    lease = let(starts_at="2027-01-04T15:00:00Z", ends_at="2028-01-04T15:00:00Z")
    go_to("2028-02-01")
    assert [each.amount for each in live(lease)] == [900] * 12


def test_an_annual_rent_is_divided_exactly(let, go_to):
    lease = let(ends_at="2028-01-31", amount="10000.03", amount_period="P1Y", payment_period="P3M")
    go_to("2028-01-01")
    assert [str(each.amount) for each in live(lease)] == ["2500.00", "2500.01", "2500.01", "2500.01"]


def test_an_old_lease_gets_no_past_debts_and_no_past_increases(let, go_to, api):
    lease = let(starts_at="2015-03-01", increase_percent="2.5")
    assert (lease["first_increase_on"], lease["current_amount"]) == ("2027-03-01", "900.00")
    api.patch(f"/leases/{lease['id']}", {"starts_at": "2010-03-01"}, expect=200)
    go_to("2027-03-01")
    assert ledger(lease) == ["2027-02-01 900.00", "2027-03-01 922.50", "2027-04-01 922.50"]
    assert api.get(f"/leases/{lease['id']}", expect=200)["current_amount"] == "922.50"
    assert ledger(let(starts_at="2015-03-01", ends_at="2020-02-29")) == []


def test_correcting_the_timing_of_an_old_lease_bills_nothing_past(let, api):
    lease = let(starts_at="2015-03-01", payment_timing="arrears")
    assert ledger(lease) == ["2027-01-31 900.00"]
    api.patch(f"/leases/{lease['id']}", {"payment_timing": "advance"}, expect=200)
    assert ledger(lease) == ["2027-02-01 900.00"]


def test_steps_apply_from_their_day_and_may_be_rent_free(let, go_to, api):
    lease = let(
        amount="0", rent_steps=[{"date": "2027-04-16", "amount": "1200"}, {"date": "2027-03-01", "amount": 900}]
    )
    go_to("2027-04-01")
    assert ledger(lease) == ["2027-03-01 900.00", "2027-04-01 1050.00", "2027-05-01 1200.00"]
    assert "step" in api.patch(f"/leases/{lease['id']}", {"amount": "5"}, expect=400)["error"]["message"]
    shown = api.get(f"/leases/{lease['id']}", expect=200)
    assert api.put(f"/leases/{lease['id']}", shown, expect=200)["updated_at"] == shown["updated_at"]


def test_a_new_amount_leaves_what_is_overdue_paid_edited_or_deleted(let, go_to, api):
    lease = let(starts_at="2027-01-04", payment_period="P1W", amount="100")
    go_to("2027-01-05")
    _, paid, part, edited, deleted, *_ = (f"/payments/{each.id}" for each in live(lease))
    api.post(f"{paid}/pay", expect=200)
    api.post(f"{part}/pay", {"amount": "1"}, expect=200)
    api.patch(edited, {"amount": "80"}, expect=200)
    api.delete(deleted, expect=204)
    api.patch(f"/leases/{lease['id']}", {"amount": "110"}, expect=200)
    assert [each.amount for each in live(lease)] == [100, 100, 100, 80, 110, 110]


def test_an_early_end_and_an_extension_charge_each_day_once(let, go_to, api):
    lease = let()
    path = f"/leases/{lease['id']}"
    go_to("2027-01-20")
    api.patch(path, {"ends_at": "2027-02-14"}, expect=200)
    assert ledger(lease) == ["2027-02-01 450.00"]
    api.post(f"/payments/{live(lease)[0].id}/pay", expect=200)
    api.post(f"{path}/extend", {"ends_at": "2027-12-31"}, expect=200)
    assert ledger(lease) == ["2027-02-01 450.00", "2027-02-15 450.00", "2027-03-01 900.00"]


def test_an_end_in_the_past_cuts_the_unpaid_rent_for_days_after_it(let, go_to, api):
    lease = let()
    go_to("2027-03-10")
    api.patch(f"/leases/{lease['id']}", {"ends_at": "2027-02-14"}, expect=200)
    assert ledger(lease) == ["2027-02-01 450.00"]


def test_cancelling_keeps_debts_and_reinstating_skips_the_months_between(let, go_to, api):
    ahead, behind = let(), let(payment_timing="arrears")
    go_to("2027-02-07")
    for lease in (ahead, behind):
        api.post(f"/leases/{lease['id']}/cancel", expect=200)
    go_to("2027-06-10")
    assert (ledger(ahead), ledger(behind)) == (["2027-02-01 900.00"], ["2027-02-07 225.00"])
    api.post(f"/leases/{ahead['id']}/reinstate", expect=200)
    assert ledger(ahead) == ["2027-02-01 900.00", "2027-06-10 900.00", "2027-07-01 900.00"]


def test_taking_the_payment_period_away_removes_what_is_not_yet_due(let, go_to, api):
    lease = let()
    go_to("2027-02-01")
    api.patch(f"/leases/{lease['id']}", {"payment_period": None}, expect=200)
    go_to("2027-06-01")
    assert ledger(lease) == ["2027-02-01 900.00"]


def test_rent_follows_renewals_that_were_missed_in_downtime(let, go_to, policy_with):
    lease = let(ends_at="2027-02-28", payment_period="P4W", policy_id=policy_with(auto_renew_seconds=28 * 86_400).id)
    go_to("2027-05-01")
    assert ledger(lease) == [f"{date(2027, 2, 1) + timedelta(28 * n)} 900.00" for n in range(4)]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"amount": None}, ["payment_period", "amount"]),
        ({"starts_at": None}, ["payment_period", "periods_from"]),
        ({"amount_period": "P1W"}, ["payment_period", "amount_period"]),
        ({"payment_period": "monthly"}, ["payment_period"]),
        ({"increase_percent": "250"}, ["increase_percent"]),
        ({"first_increase_on": "2028-01-01"}, ["increase_percent"]),
        ({"rent_steps": [{"date": "2027-03-01", "amount": "1"}] * 2}, ["rent_steps"]),
        ({"rent_steps": [{"date": "2027-03-01", "amount": "1.001"}]}, ["rent_steps"]),
        ({"rent_steps": [{"date": "2027-03-01"}]}, ["amount"]),
    ],
)
def test_rent_that_cannot_be_worked_out_is_refused(let, values, named):
    error = str(let(expect=400, **values))
    assert all(name in error for name in named), error
    assert not Lease.objects.exists()


def test_the_sweep_takes_as_many_queries_for_many_leases_as_for_one(let, clock, django_assert_max_num_queries):
    for _ in range(12):
        let()
    clock.set("2027-01-18T00:00:00Z")
    with django_assert_max_num_queries(10):
        assert write_due_rent() == 12


def test_part_payments_add_up_and_notices_ask_for_the_rest(let, go_to, api, owner, policy_with, sweep, mailbox):
    policy = policy_with()
    lease = let(holder_id=owner.id, policy_id=policy.id, ends_at="2027-02-28")
    api.patch(f"/notice-policies/{policy.id}", {"payment_reminder_days": [0, 7]}, expect=200)
    path = f"/payments/{live(lease)[0].id}"

    def told_by(day):
        go_to(day)
        sweep("leases.chase_payments")
        sweep()
        return subjects(mailbox)

    assert told_by("2027-01-24") == []
    assert told_by("2027-01-25") == ["900.00 EUR for Flat 3 is due on 1 February 2027"]
    part = api.post(f"{path}/pay", {"amount": "400"}, expect=200)
    assert (part["status"], part["amount_paid"], part["outstanding"]) == ("pending", "400.00", "500.00")
    assert told_by("2027-02-01")[1:] == ["500.00 EUR for Flat 3 is due on 1 February 2027"]
    assert told_by("2027-02-02")[2:] == ["500.00 EUR for Flat 3 is overdue"]
    api.post(f"{path}/pay", {"amount": "100"}, expect=200)
    assert len(told_by("2027-02-03")) == 3
    assert "400.00 EUR" in api.post(f"{path}/pay", {"amount": "400.01"}, expect=400)["error"]["message"]
    api.patch(path, {"amount": "499"}, expect=400)
    assert api.post(f"{path}/pay", {"amount": "400"}, expect=200)["status"] == "paid"
    api.post(f"{path}/pay", expect=409)
    assert len(told_by("2027-02-20")) == 3
    assert api.patch(path, {"status": "pending"}, expect=200)["amount_paid"] == "500.00"


def test_what_is_owed_is_shown_by_age_and_currency(let, api, api_as, owner, outsider, console):
    lease = let(payment_period=None, holder_id=owner.id)
    for number, days in enumerate((0, 1, 30, 31, 60, 61, 90, 91)):
        day = date(2027, 1, 4) - timedelta(days)
        values = {"lease_id": lease["id"], "due_date": str(day), "amount": 2**number + 5, "amount_paid": 5}
        api.post("/payments", values, expect=201)
    api.post("/payments", {"lease_id": lease["id"], "due_date": "2027-01-01", "currency": "JPY"}, expect=201)
    euros, yen = api.get("/payments/owed", holder_id=owner.id, expect=200)["owed"]
    assert list(euros.values()) == ["EUR", "1.00", "6.00", "24.00", "96.00", "128.00", "255.00"]
    assert (yen["days_1_to_30"], yen["total"]) == ("900", "900")
    assert api_as(outsider).get("/payments/owed", expect=200) == {"owed": []}
    assert api.get(f"/leases/{lease['id']}/balance", expect=200)["balances"][0]["paid"] == "40.00"
    assert "<td>96.00</td>" in console.get("/admin/leases/payment/?age=days_61_to_90").text


def test_notice_for_a_break_stops_the_rent_and_taking_it_back_resumes_it(let, go_to, api):
    lease = let(breaks=[{"date": "2027-02-14", "notice_period": "P1W"}])
    go_to("2027-01-20")
    api.post(f"/leases/{lease['id']}/give-notice", expect=200)
    assert ledger(lease) == ["2027-02-01 450.00"]
    api.post(f"/leases/{lease['id']}/undo-decision", expect=200)
    assert ledger(lease) == ["2027-02-01 900.00", "2027-03-01 900.00"]


def test_rent_and_its_payments_come_back_from_the_archive(let, go_to, api):
    lease = let(ends_at="2027-02-28", increase_percent="2", rent_steps=[{"date": "2027-02-15", "amount": "1000"}])
    api.post(f"/payments/{live(lease)[0].id}/pay", expect=200)
    go_to("2027-03-02")
    go_to("2030-01-01")
    call_command("archive", stdout=StringIO())
    assert not Lease.objects.exists()
    api.post(f"/archive/leases/{lease['id']}/restore", expect=204)
    restored = api.get(f"/leases/{lease['id']}", expect=200)
    assert all(restored[name] == lease[name] for name in ("payment_period", "rent_steps", "first_increase_on"))
    assert [(each.amount_paid, each.period_end) for each in live(lease)] == [(950, date(2027, 2, 28))]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ([("02-01", "Deposit")], ["02-01", "03-01"]),
        ([("02-01", "")], ["02-01", "03-01"]),
        ([("03-01", "Mietkaution")], ["02-01", "03-01"]),
        ([("02-01", "Rent deposit"), ("03-01", "")], ["02-01"]),
        ([("02-01", "Rent, by direct deposit")], ["03-01"]),
        ([("02-01", ""), ("02-01", "")], ["03-01"]),
    ],
)
def test_a_deposit_that_equals_the_rent_is_owed_on_top_of_it(let, go_to, api, typed, written):
    lease = let(payment_period=None)
    for day, reference in typed:
        payment = {"lease_id": lease["id"], "due_date": f"2027-{day}", "amount": "900", "reference": reference}
        api.post("/payments", payment, expect=201)
    api.patch(f"/leases/{lease['id']}", {"payment_period": "P1M"}, expect=200)
    go_to("2027-01-18")
    assert ledger(lease) == sorted(f"2027-{day} 900.00" for day in [*written, *(day for day, _ in typed)])


def test_rent_that_was_typed_in_is_not_written_again_and_outlasts_the_billing(let, go_to, api):
    lease = let(payment_period=None)
    for day, amount in [("2027-02-03", "900"), ("2027-02-03", "75"), ("2027-03-29", "900"), ("2027-09-01", "900")]:
        api.post("/payments", {"lease_id": lease["id"], "due_date": day, "amount": amount}, expect=201)
    typed = set(ledger(lease))
    for period in ("P1M", None):
        api.patch(f"/leases/{lease['id']}", {"payment_period": period}, expect=200)
        assert sorted(ledger(lease)) == sorted(typed)
    api.patch(f"/leases/{lease['id']}", {"payment_period": "P1M"}, expect=200)
    go_to("2027-12-02")
    written = [each[5:7] for each in ledger(lease) if each not in typed]
    assert (written, len(ledger(lease))) == (["03", "05", "06", "07", "08", "10", "11", "12"], 12)
