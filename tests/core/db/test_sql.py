"""Hand-written SELECTs give what the ORM gives."""

from contextlib import closing

import pytest
from django.db import NotSupportedError, connection, transaction
from django.utils.connection import ConnectionDoesNotExist

from accounts.models import ApiKey, User
from core.db import bulk, sql
from leases.models import Lease
from reminders.models import Reminder
from tests.factories import LeaseFactory, UserFactory


def as_values(objects):
    return [{name: (type(value), value) for name, value in vars(obj).items() if name != "_state"} for obj in objects]


def test_objects_are_those_of_the_orm(api, owner, clock):
    body = {"user_id": owner.id, "title": "100% 'odd' %s", "trigger_time": clock.ahead(hours=1), "metadata": {"a": 1}}
    api.post("/reminders", body | {"channels": ["email"]}, expect=201)
    LeaseFactory(notes="Keys at the desk")
    for model in (User, Reminder, Lease):
        found = sql.select(model, "TRUE ORDER BY id")
        assert found
        assert as_values(found) == as_values(model.objects.order_by("id"))
        assert (found[0]._state.db, found[0]._state.adding) == ("default", False)


def test_values_can_come_from_a_row_that_may_be_missing(owner):
    ApiKey.objects.create(name="a", secret_hash="a", scopes=["user:read"], owner=owner)
    ApiKey.objects.create(name="b", secret_hash="b", scopes=[])
    names = ("name", "scopes", "owner__id", "owner__email", "owner__is_active")
    expected = [list(row) for row in ApiKey.objects.order_by("name").values_list(*names)]
    assert sql.select_values(ApiKey, names, "TRUE ORDER BY t.name") == expected


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_set_of_ids_finds_those_rows(db, count):
    ids = {user.id for user in UserFactory.create_batch(3)[:count]}
    assert {user.id for user in sql.select(User, "id = ANY(%s)", ids)} == ids


def test_a_value_is_never_part_of_the_statement(owner):
    assert sql.select(User, "external_id = %s", "' OR TRUE --") == []


class Elsewhere:
    def db_for_read(self, model, **hints):
        return "replica"

    def db_for_write(self, model, **hints):
        return "primary"


@pytest.mark.parametrize(
    ("alias", "step"),
    [
        ("replica", lambda: sql.select(User, "TRUE")),
        ("primary", lambda: sql.select(User, "TRUE", lock="FOR UPDATE")),
        ("primary", lambda: bulk.insert([bulk.build(User)])),
        ("primary", lambda: bulk.update([bulk.build(User)], ["name"])),
    ],
)
def test_the_router_picks_the_database(settings, alias, step):
    settings.DATABASE_ROUTERS = [Elsewhere()]
    with pytest.raises(ConnectionDoesNotExist, match=alias):
        step()


@pytest.mark.postgresql
def test_a_repeated_look_up_is_prepared_and_survives_a_rollback(owner):
    def prepared_after_look_ups():
        for _ in range(4):
            assert sql.select(User, "id = ANY(%s) AND is_active", {owner.id}) == [owner]
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE '%$1 AND is_active '")
            return cursor.fetchone()[0]

    with transaction.atomic():
        assert prepared_after_look_ups()
        transaction.set_rollback(True)
    assert prepared_after_look_ups()


@pytest.mark.postgresql
def test_a_plan_for_a_small_table_is_dropped_once_it_may_have_grown(db, monkeypatch):
    def scans_for_look_ups():
        count = "SELECT pg_stat_get_xact_numscans('growing'::regclass)"
        [(before,)] = connection.run_prepared(count, [])
        for _ in range(10):
            assert connection.run_prepared("SELECT id FROM growing WHERE id = %s", [1]) == [(1,)]
        return connection.run_prepared(count, [])[0][0] - before

    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE growing (id int PRIMARY KEY); INSERT INTO growing VALUES (1); ANALYZE growing")
        assert scans_for_look_ups() == 10
        cursor.execute("INSERT INTO growing SELECT generate_series(2, 5000)")
    monkeypatch.setattr("core.db.postgresql.prepared.PLANS_LAST", 0)
    assert scans_for_look_ups() == 0


@pytest.mark.postgresql
def test_a_connection_is_replaced_once_a_migration_has_changed_what_it_prepared(db):
    other = connection.copy()
    with closing(other), other.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE changing (name varchar(5))")
        for _ in range(4):
            other.run_prepared("SELECT name FROM changing", [])
        cursor.execute("DO 'BEGIN ALTER TABLE changing ALTER name TYPE text; END'")  # Unseen by the driver.
        with pytest.raises(NotSupportedError):
            other.run_prepared("SELECT name FROM changing", [])
        other.close_if_unusable_or_obsolete()
        assert other.connection is None
