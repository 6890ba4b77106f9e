"""Rows that are known to change nothing are passed over, and the result is the same as if they had been applied."""

from functools import partial

import pytest
from django.db import transaction

from accounts.models import User
from core.models import ImportFingerprints
from core.transfer.imports import importer_named
from leases.models import Lease
from tests.support.commands import output_of

FILE = """Lease Number,Property,Tenant,Tenant Email,Manager Email,Start Date,End Date,Rent,City
1,Flat 1,Ann Lee,ann@example.com,max@example.com,2026-01-01,2027-02-03,10.50,Leeds
2,Flat 2,Bob Ray,,,2026-01-01,2027-06-30,20,York
3,Flat 2,Bob Ray,,,2026-07-01,2028-06-30,30,York
4,Flat 4,,,,2020-01-01,2020-12-31,40,Hull
"""


@pytest.fixture
def applied(monkeypatch):
    """The ids of the rows that have reached an importer."""
    seen = []
    for kind in map(importer_named, ("leases", "users")):

        def apply(importer, items, apply=kind.apply):
            seen.extend(item.external_id for item in items)
            return apply(importer, items)

        monkeypatch.setattr(kind, "apply", apply)
    return seen


@pytest.fixture
def again(run, applied):
    """Imports a file, and checks that its summary and the leases are those of an import that applies every row."""

    def outcome(kind, *arguments):
        summary = run(kind, *arguments)
        columns = ("external_id", "revision", "state", "ends_at", "amount_minor", "metadata", "holder__name", "policy")
        changes = [change["fields"] for change in summary.pop("changes")]
        return summary, changes, list(Lease.objects.order_by("id").values_list(*columns))

    def again(*arguments, kind="leases"):
        with transaction.atomic():
            ImportFingerprints.objects.all().delete()
            expected = outcome(kind, *arguments)
            transaction.set_rollback(True)
        applied.clear()
        assert outcome(kind, *arguments) == expected
        return expected[0]

    return again


def lease(number):
    return Lease.objects.get(external_id=str(number))


def test_only_the_rows_that_differ_are_applied(leases, again, applied, small_batches):
    leases(FILE)
    assert (again(FILE).counts, applied) == ({"unchanged": 4}, [])
    edition = FILE.replace("30,York", "35,York").replace("Hull", "Bath")
    assert (again(edition, "--dry-run").counts, applied) == ({"updated": 1, "unchanged": 3}, ["3", "4"])
    assert (again(edition).counts, applied) == ({"updated": 1, "unchanged": 3}, ["3", "4"])
    assert again(FILE).counts == {"updated": 1, "unchanged": 3}
    assert again(FILE + "2,Flat 2,Bob Ray,,,2026-01-01,2027-06-30,21,York\n").counts == {"unchanged": 3, "rejected": 2}
    assert again(FILE + FILE.splitlines()[1]).counts == {"unchanged": 4, "duplicates": 1}


@pytest.mark.parametrize(
    ("method", "path", "body", "rows"),
    [
        ("PATCH", "/leases/{0.id}", {"amount": "99"}, ["1"]),
        ("PATCH", "/leases/{0.id}", {"metadata": {}}, ["1"]),
        ("POST", "/leases/{0.id}/cancel", {}, ["1"]),
        ("DELETE", "/leases/{0.id}", None, ["1"]),
        ("PATCH", "/resources/{0.resource_id}", {"name": "Loft"}, ["1"]),
        ("PATCH", "/users/{0.holder_id}", {"is_active": False}, ["1"]),
        ("PATCH", "/users/{0.manager_id}", {"email": "moved@example.com"}, ["1"]),
        ("POST", "/users/{0.manager_id}/erase", {}, ["1"]),
    ],
)
def test_a_row_is_applied_once_its_lease_or_what_it_names_has_changed(
    leases, again, applied, api, method, path, body, rows
):
    leases(FILE)
    assert api.call(method, path.format(lease(1)), body).status_code < 300
    again(FILE)
    assert applied == rows


@pytest.mark.parametrize(
    "options",
    [("--timezone", "Asia/Tokyo"), ("--manager", "new@example.com"), ("--map", "notes=City"), ("--exclusive",)],
)
def test_other_options_apply_every_row(leases, again, applied, options):
    leases(FILE)
    assert again(FILE, *options)["updated"]
    assert applied == ["1", "2", "3", "4"]
    again(FILE, *options)
    again(FILE, *options)


def test_the_forecast_counts_rows_that_are_passed_over_and_time_moves_on(leases, again, clock, sweep, mailbox):
    assert leases(FILE)["will_tell_nobody"] == again(FILE)["will_tell_nobody"] == 2
    clock.advance(seconds=(lease(1).due_at - clock.ahead(seconds=0)).total_seconds() - 1)
    assert again(FILE)["messages_today"] > 0
    clock.advance(days=200)
    assert again(FILE)["will_tell_nobody"] == 1
    sweep()
    again(FILE)
    clock.advance(days=40)
    output_of("archive")
    assert again(FILE).counts == {"unchanged": 4}
    assert Lease.objects.count() == 1


def test_a_row_that_the_summary_speaks_of_is_always_applied(leases, again, api):
    api.post("/users", {"name": "Lee, Ann", "email": "ann@example.com"}, expect=201)
    api.post("/users", {"email": "max@example.com", "is_active": False}, expect=201)
    for file, words in ((FILE, "is not active"), (FILE.replace("max@", "mia@"), "is not applied")):
        leases(file, "--source", words)
        for _ in range(2):
            assert words in " ".join(again(file, "--source", words)["warnings"])


def test_users_are_passed_over_too(run, again, applied, api):
    file, again = "Employee ID,Name,Email\n1,Ann,ann@example.com\n2,Bob,bob@example.com\n", partial(again, kind="users")
    run("users", file)
    assert (again(file).counts, applied) == ({"unchanged": 2}, [])
    api.patch(f"/users/{User.objects.get(external_id='2').id}", {"name": "Rob"}, expect=200)
    assert (again(file).counts, applied) == ({"updated": 1, "unchanged": 1}, ["2"])
