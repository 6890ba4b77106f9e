import os
import socket
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.db.models.functions import Length

from core.db import bulk, sql
from core.jobs.batches import DATABASE_TROUBLE
from leases.models import Lease, Resource
from tests.factories import LeaseFactory, ResourceFactory


def test_both_passes_of_a_repeated_hour_are_stored_as_their_own_instants(db):
    leases = LeaseFactory.create_batch(2)
    for fold, lease in enumerate(leases):
        lease.last_notice_at = datetime(2027, 10, 31, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=fold)
    bulk.update(leases, ["last_notice_at"])
    stored = [Lease.objects.get(id=lease.id).last_notice_at for lease in leases]
    assert stored == [datetime(2027, 10, 31, hour, 30, tzinfo=UTC) for hour in (0, 1)]


@pytest.mark.parametrize("zone", [UTC, ZoneInfo("Europe/Berlin")])
def test_times_days_and_numbers_that_differ_by_row_are_stored_exactly(db, zone):
    leases, at = LeaseFactory.create_batch(3), datetime(1850, 1, 1, 0, 0, 0, 7, tzinfo=zone)
    rows = [(at, at.date(), 2**63 - 1), (None, None, None), (at.replace(9000), at.date().replace(9000), -1)]
    names = ["last_notice_at", "cancel_by", "fencing_token"]
    for lease, row in zip(leases, rows, strict=True):
        lease.assign(dict(zip(names, row, strict=True)))
    bulk.update(leases, names)
    assert list(Lease.objects.order_by("id").values_list(*names)) == rows


@pytest.mark.parametrize("odd_one", [0, bulk.MANY])
def test_a_column_that_is_blank_in_all_rows_but_one_keeps_that_value(db, odd_one):
    filled = {"type": "it's 100%s", "notes": "Hi", "amount_minor": 5, "auto_renewals": 2, "whole_days": True}
    resource = ResourceFactory(exclusive=False)
    leases = [
        bulk.build(Lease, resource_id=resource.id, **(filled if n == odd_one else {})) for n in range(bulk.MANY + 1)
    ]
    bulk.insert(leases)
    names = [field.attname for field in Lease._meta.concrete_fields]
    assert list(Lease.objects.order_by("id").values(*names)) == [
        {name: getattr(lease, name) for name in names} for lease in leases
    ]


def test_none_in_an_encrypted_column_is_stored_as_empty(db):
    bulk.insert([bulk.build(Lease, resource_id=ResourceFactory().id, metadata=None)])
    assert Lease.objects.get().metadata == {}


def test_a_field_that_does_not_exist_is_refused():
    with pytest.raises(TypeError, match="Lease has no field named nots"):
        bulk.build(Lease, nots="Keys at the desk")
    with pytest.raises(TypeError, match="Lease has no field named nots"):
        bulk.insert_columns(Lease, {"id": []}, nots="")


@pytest.mark.parametrize("texts", [["null", "NULL", None, "", " {a, b} ", "é'"], ['"a"', "a\\b", "a\nb", None]])
def test_texts_that_mean_something_in_an_array_are_stored_and_found_as_they_are(db, texts):
    leases = LeaseFactory.create_batch(len(texts))
    for lease, text in zip(leases, texts, strict=True):
        lease.external_id = text
    bulk.update(leases, ["external_id"])
    assert list(Lease.objects.order_by("id").values_list("external_id", flat=True)) == texts
    assert Lease.objects.filter(external_id__any=texts).count() == len(texts) - 1


def test_encrypted_values_that_differ_by_row_are_stored_exactly(db):
    notes = ["A note", "", "Another"]
    leases = LeaseFactory.create_batch(len(notes), notes="Old")
    for lease, note in zip(leases, notes, strict=True):
        lease.notes = note
    bulk.update(leases, ["notes"])
    assert list(Lease.objects.order_by("id").values_list("notes", flat=True)) == notes


def test_long_json_is_stored_compressed_and_still_opens_where_it_was_stored_whole(db, monkeypatch):
    metadata = {"html": "<td>A cell</td>" * 1000}
    LeaseFactory(metadata=metadata)
    monkeypatch.setattr("core.db.fields.COMPRESS_ABOVE", 10**6)
    LeaseFactory(metadata=metadata)
    (new, small), (old, large) = Lease.objects.order_by("id").values_list("metadata", Length("metadata"))
    assert new == old == metadata
    assert small < 1000 < 15_000 < large


def new_resources(count=bulk.MANY):
    return [bulk.build(Resource, name=f"Van {n}") for n in range(count)]


def test_writes_that_are_not_waited_for_are_seen_by_the_next_statement(db):
    resources = new_resources(bulk.COPY_ROWS + 1)
    with sql.writing_behind():
        bulk.insert(resources)
        assert len(sql.select(Resource, "name <> %s", "")) == len(resources)
        for resource in resources:
            resource.location = resource.name
        bulk.update(resources, ["location"])
        assert Resource.objects.filter(location=F("name")).count() == len(resources)


def write_behind(*steps):
    """Insert some resources, and take these steps with them before the database has answered."""
    resources = new_resources()
    with sql.writing_behind():
        for step in (bulk.insert, *steps):
            step(resources)


def drop_a_name(resources):
    resources[0].name = None
    bulk.update(resources, ["name"])


@pytest.mark.parametrize("then", [len, lambda _: Resource.objects.count()], ids=["end", "query"])
@pytest.mark.parametrize("failing", [bulk.insert, drop_a_name])
def test_a_write_that_fails_after_its_caller_went_on_still_raises(db, failing, then):
    with pytest.raises(IntegrityError), transaction.atomic():
        write_behind(failing, then)
    assert not Resource.objects.exists()


def test_an_error_in_python_undoes_the_write_that_is_under_way(db):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        write_behind(lambda _: 1 / 0)
    assert not Resource.objects.exists()


@pytest.mark.postgresql
def test_a_connection_that_is_lost_during_a_write_is_database_trouble(transactional_db):
    def hang_up(_):
        with socket.socket(fileno=os.dup(connection.connection.fileno())) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)  # As the watchdog does to a frozen server.

    with pytest.raises(DATABASE_TROUBLE):
        write_behind(hang_up)
    connection.close()
    assert not Resource.objects.exists()
