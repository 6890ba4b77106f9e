from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest

from core.errors import Problem
from leases.models import Lease
from leases.scheduling.expiry import expire_due_leases
from leases.scheduling.journal import PART
from leases.services.creating import create_leases
from leases.services.resources import create_resources
from leases.services.updating import update_leases
from notifications.models import Notification
from tests.factories import SETUP, LeaseFactory, ResourceFactory
from tests.leases.steps import history


def test_each_item_of_a_batch_has_its_own_result():
    (van,) = create_resources([{"name": "Van"}], actor=SETUP)
    week = {"resource_id": van.id, "starts_at": date(2027, 3, 22), "ends_at": date(2027, 3, 28)}
    items = [
        week | {"timezone": "Europe/Berlin", "amount": Decimal("12.50"), "external_id": "a"},
        week,
        week | {"external_id": "a"},
        week | {"ends_at": date(2027, 3, 1)},
        week | {"type": "x" * 65},
    ]
    lease, *refused = create_leases(items, actor=SETUP, id_space="source:1")
    assert (lease.ends_at, lease.amount_minor) == (datetime(2027, 3, 28, 22, tzinfo=UTC), 1250)
    assert [problem.code for problem in refused] == ["resource_taken", "external_id_taken", "invalid", "invalid"]
    assert Lease.objects.get().id_space == "source:1"


def test_an_expired_lease_that_now_ends_later_is_reinstated_only_on_request(clock, sweep):
    lease = LeaseFactory(starts_at=None, ends_at=date(2020, 1, 1))
    assert (lease.state, lease.ended_at, lease.fencing_token) == ("expired", lease.ends_at, None)
    item = (lease.id, {"ends_at": date(2030, 1, 1)})
    assert isinstance(update_leases([item], actor=SETUP)[0], Problem)
    (updated,) = update_leases([item], actor=SETUP, reinstate=True)
    lease.refresh_from_db()
    assert (updated.changed, lease.state, lease.ended_at, lease.fencing_token) == (["ends_at"], "active", None, 1)
    assert history(lease) == ["created", "reinstated", "started"]
    assert not Notification.objects.exists()
    clock.set(lease.ends_at)
    sweep("leases.expire")
    assert [row.content.get("subject") for row in Notification.objects.all()] == [
        f"Your lease of {lease.resource} has expired"
    ] * 2


def test_metadata_is_refreshed_quietly():
    lease = LeaseFactory(resource=ResourceFactory(exclusive=False), starts_at=date(2020, 1, 1), ends_at=None)
    values = {"starts_at": date(2020, 1, 1), "ends_at": None, "metadata": {"floor": 2}}
    assert update_leases([(lease.id, values)], actor=SETUP)[0].changed == ["metadata"]
    assert update_leases([(lease.id, values)], actor=SETUP)[0].changed == []
    assert (Lease.objects.get().metadata, history(lease)) == ({"floor": 2}, ["created"])


@pytest.mark.parametrize("exclusive", [True, False])
def test_a_batch_costs_the_same_queries_at_any_size(exclusive, clock, owner, django_assert_max_num_queries):
    resources = create_resources([{"name": f"Van {n}", "exclusive": exclusive} for n in range(60)], actor=SETUP)
    items = [{"resource_id": van.id, "holder_id": owner.id, "duration_seconds": 30} for van in resources]
    with django_assert_max_num_queries(11):
        leases = create_leases(items, actor=SETUP)
    with django_assert_max_num_queries(14):
        update_leases([(lease.id, {"duration_seconds": 60}) for lease in leases], actor=SETUP)
    clock.advance(seconds=60)
    with django_assert_max_num_queries(14):
        assert expire_due_leases() == 60
    assert Notification.objects.count() == 120


def test_one_batch_can_move_a_lease_out_of_the_way_of_another(clock):
    first = LeaseFactory()
    second = LeaseFactory(resource=first.resource, starts_at=first.ends_at)
    later = {"starts_at": clock.ahead(hours=2), "ends_at": clock.ahead(hours=3)}
    results = update_leases([(second.id, later), (first.id, {"ends_at": clock.ahead(hours=2)})], actor=SETUP)
    assert [result.changed for result in results] == [["starts_at", "ends_at"], ["ends_at"]]


def test_a_batch_that_is_stored_in_parts_keeps_its_order_and_loses_nothing(api, clock, owner, sweep):
    vans = create_resources([{"name": f"Van {n}"} for n in range(PART + 1)], actor=SETUP)
    items = [{"resource_id": van.id, "holder_id": owner.id, "duration_seconds": 30} for van in [*vans, vans[0]]]
    *made, clash = api.post("/leases/bulk", {"items": items}, expect=200)["results"]
    assert clash["error"]["code"] == "resource_taken"
    stored = Lease.objects.order_by("id").values_list("id", "resource", "fencing_token", "resource__last_fencing_token")
    assert list(stored) == [(UUID(each["id"]), van.id, 1, 1) for each, van in zip(made, vans, strict=True)]
    clock.advance(seconds=30)
    sweep("leases.expire")
    assert history(Lease.objects.latest("id")) == ["created", "started", "expired"]
    assert Counter(Notification.objects.values_list("source_id", flat=True)) == {UUID(each["id"]): 2 for each in made}
