from datetime import date
from importlib import import_module
from io import StringIO

import pytest
from django.apps import apps
from django.core.management import call_command

from core.jobs import stopping
from core.models import ImportSource
from leases.models import Lease, Payment
from tests.core.transfer.imports.test_page import Import

REGISTER = """\
Ref,Property,Start date,Term (months),Auto-renew,Notice period,Break date,Billing,Annual rent,Annual increase
A,Office,01/03/2027,36,Yes,3 months,"29/02/2028, 28/02/2029",Quarterly,"14,400.01",2.5%
B,Depot,15/01/2019,3 years,12 months,90 days,,Monthly in arrears,6000,RPI
C,Yard,01/01/2026,24,No,,,,900,
"""


@pytest.fixture(autouse=True)
def _today(clock):
    clock.set("2027-01-04T12:00:00Z")


def one_row(**cells):
    cells = {"Ref": "A", "Start": "2027-02-01", "End": "2030-01-31"} | cells
    return "\n".join(",".join(f'"{cell}"' for cell in row) for row in (cells, cells.values())) + "\n"


def test_a_contract_register_comes_in_whole_and_again_unchanged(leases, clock, sweep):
    result = leases(REGISTER, "--currency", "EUR")
    assert result.counts == {"created": 3}
    assert any("row 3 is no fixed percentage" in warning for warning in result["warnings"])
    office, depot, yard = Lease.objects.order_by("external_id")
    assert (office.last_day, office.renewal_term, office.cancel_by) == (date(2030, 2, 28), "P36M", date(2027, 11, 30))
    assert [each["date"] for each in office.breaks] == ["2028-02-29", "2029-02-28"]
    assert (depot.last_day, depot.payment_timing) == (date(2028, 1, 14), "arrears")
    assert (yard.last_day, yard.auto_renew, yard.payment_period) == (date(2027, 12, 31), False, "")
    assert [(each.due_date, each.amount) for each in Payment.objects.order_by("due_date")] == [
        (date(2027, 1, 14), 500),
        (date(2027, 2, 14), 500),
    ]
    clock.set("2028-04-01T12:00:00Z")
    sweep()
    assert leases(REGISTER).counts == {"unchanged": 3}


def test_an_export_imports_again_unchanged(leases, api, tmp_path):
    leases(REGISTER, "--currency", "KWD")
    office = Lease.objects.get(external_id="A")
    breaks = [{"date": "2028-02-29", "notice_period": "P6M"}, {"date": "2029-02-28"}]
    steps = [{"date": "2028-01-01", "amount": "1.234"}, {"date": "2029-01-01", "amount": "0"}]
    changes = {"breaks": breaks, "rent_steps": steps, "periods_from": "2027-01-01", "amount_period": None}
    api.patch(f"/leases/{office.id}", changes | {"increase_percent": "0.1"}, expect=200)
    api.post(f"/leases/{office.id}/give-notice", expect=200)
    call_command("export_leases", "--output", str(tmp_path / "out.csv"), stdout=StringIO())
    assert leases(tmp_path / "out.csv").counts == {"unchanged": 3}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"Notice (days)": "90"}, {"notice_period": "P90D"}),
        ({"Notice (days)": "3 months' notice"}, {"notice_period": "P3M"}),
        ({"Notice period": "None"}, {"notice_period": ""}),
        ({"End": "", "Lease term (yrs)": "1.5"}, {"last_day": date(2028, 7, 31)}),
        ({"End": "", "Term": "Month to month"}, {"ends_at": None}),
        ({"Term": "1 year"}, {"last_day": date(2030, 1, 31), "term": ""}),
        ({"Renews automatically": "✓", "Renewal term (months)": "12"}, {"renewal_term": "P12M"}),
        ({"Auto-renew (Y/N)": "N", "Renewal term": "1 year"}, {"renewal_term": "", "auto_renew": False}),
        ({"Auto renewal": "annually"}, {"renewal_term": "P1Y"}),
        (
            {"Break 1": "31 Jan 2028", "2nd break date": "2029-01-31", "Break notice (months)": "6"},
            {"breaks": [{"date": day, "notice_period": "P6M"} for day in ("2028-01-31", "2029-01-31")]},
        ),
        ({"Rent p.a.": "1200", "Frequency": "Half-yearly"}, {"amount_period": "P1Y", "payment_period": "P6M"}),
        ({"Rent (£ pcm)": "100", "Billing": "Quarterly (in advance)"}, {"amount_period": "P1M"}),
        ({"Rent": "100", "Rent basis": "per annum", "Billing": "monthly"}, {"amount_period": "P1Y"}),
        ({"Rent": "100", "Billing": "One-off", "Uplift %": "3"}, {"payment_period": "", "increase_percent": "3"}),
        ({"Annual rent": "", "Billing": "monthly"}, {"payment_period": ""}),
    ],
)
def test_columns_are_read_as_people_write_them(leases, cells, expected):
    result = leases(one_row(**cells))
    assert result.counts == {"created": 1}, result
    assert {name: getattr(Lease.objects.get(), name) for name in expected} == expected


@pytest.mark.parametrize(
    "cells", [{"Notice": "soon"}, {"Auto-renew": "perhaps"}, {"Uplift": "50"}, {"Advance or arrears": "late"}]
)
def test_a_cell_that_cannot_be_read_rejects_its_row_and_names_its_column(leases, cells):
    assert f'"{next(iter(cells))}"' in leases(one_row(**cells)).causes[2]


@pytest.mark.parametrize("end", ["", "2030-01-31"])
def test_a_start_at_the_end_of_the_calendar_rejects_only_its_row(leases, end):
    result = leases(one_row(Start="9999-12-31", End=end, Term="3 years") + "B,2027-02-01,,3 years\n")
    assert result.counts == {"created": 1, "rejected": 1}
    assert "9999" in result.causes[2]


OPEN = one_row(End="", Term="36", Notice="90", Rent="1200", Billing="quarterly")
ANSWERS = {"term_unit": "months", "notice_unit": "days", "amount_per": "year"}


def assert_read_as_answered():
    lease = Lease.objects.get()
    assert (lease.term, lease.notice_period, Payment.objects.get().amount) == ("P36M", "P90D", 300)


def test_the_command_asks_what_the_file_leaves_open_and_the_source_remembers(leases):
    error = leases(OPEN)["error"]
    options = [f"--{name.replace('_', '-')}={answer}" for name, answer in ANSWERS.items()]
    assert all(option.partition("=")[0] in error["message"] for option in options)
    assert not Lease.objects.exists()
    assert leases(OPEN, *options).counts == {"created": 1}
    assert leases(OPEN).counts == {"unchanged": 1}
    assert_read_as_answered()


def test_a_renewal_of_no_stated_length_is_asked_about(leases):
    file = one_row(**{"Auto-renew": "yes"})
    assert "--renews-by" in leases(file)["error"]["message"]
    leases(file, "--renews-by", "year")
    assert Lease.objects.get().renewal_term == "P1Y"


@pytest.mark.parametrize(("answer", "percent"), [("fraction", "20"), ("percent", "0.2")])
def test_an_increase_that_may_be_a_fraction_is_asked_about(leases, answer, percent):
    file = one_row(**{"Rent": "100", "Annual increase": "0.2"})
    assert "--increase-unit" in leases(file)["error"]["message"]
    leases(file, "--increase-unit", answer)
    assert leases(file).counts == {"unchanged": 1}
    assert Lease.objects.get().increase_percent == percent


def test_the_page_asks_the_same(console, sweep):
    stopping.clear()
    page = Import(console, sweep, OPEN.replace('"End",', "").replace('"",', ""), "leases").preview()
    assert [field.name for field in page.page.context["form"].groups["asked"]] == list(ANSWERS)
    page.preview(**ANSWERS).confirm()
    assert_read_as_answered()


def test_a_list_from_before_these_columns_keeps_its_meaning_until_they_are_mapped(leases):
    file = one_row(**{"Annual rent": "1200", "Billing": "monthly"})
    leases(file, "--map", "payment_period=")
    source = ImportSource.objects.get()
    del source.mapping["payment_period"]
    source.save()
    import_module("leases.migrations.0012_keep_import_mappings").keep_sources_as_they_were(apps, None)

    again = leases(file)
    assert (again.counts, Payment.objects.count()) == ({"unchanged": 1}, 0)
    assert any('--map "payment_period=Billing"' in note for note in again["notes"])
    leases(file, "--map", "payment_period=Billing")
    assert Payment.objects.get().amount == 100
