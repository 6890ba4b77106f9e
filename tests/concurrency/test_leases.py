from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
from django.db import IntegrityError, transaction

from leases.models import Lease, LeaseEvent
from leases.scheduling import expiry
from leases.services.creating import create_leases
from leases.services.lifecycle import extend_lease
from leases.services.resources import create_resources, update_resource
from leases.services.updating import update_leases
from notifications.models import Notification
from tests.factories import SETUP, LeaseFactory, ResourceFactory
from tests.support.api import Api
from tests.support.servers import wait_until
from tests.support.threads import at_once, is_blocking

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]


def drain():
    while expiry.expire_due_leases():
        pass


def test_new_leases_of_a_shared_resource_do_not_wait_for_each_other(api):
    hall = ResourceFactory(exclusive=False)
    with transaction.atomic():
        LeaseFactory(resource=hall)
        (answer,) = at_once(partial(api.post, "/leases", {"resource_id": hall.id, "duration_seconds": 600}))
    assert answer.status_code == 201


@pytest.mark.parametrize(("change", "status"), [({"exclusive": True}, 201), ({"in_service": False}, 409)])
def test_a_new_lease_of_a_shared_resource_waits_for_a_change_to_it_and_goes_by_that(api, change, status):
    hall = ResourceFactory(exclusive=False)
    create = partial(api.post, "/leases", {"resource_id": hall.id, "duration_seconds": 600})
    with ThreadPoolExecutor(1) as threads, transaction.atomic():
        update_resource(hall.id, change, actor=SETUP)
        answer = threads.submit(at_once, create)
        wait_until(is_blocking)
    assert answer.result()[0].status_code == status
    assert not Lease.objects.filter(exclusive=False).exists()


def test_making_a_resource_exclusive_waits_for_the_leases_that_are_being_made(api):
    hall = LeaseFactory(resource=ResourceFactory(exclusive=False)).resource
    with ThreadPoolExecutor(1) as threads, transaction.atomic():
        LeaseFactory(resource=hall)
        answer = threads.submit(at_once, partial(api.patch, f"/resources/{hall.id}", {"exclusive": True}))
        wait_until(is_blocking)
    assert answer.result()[0].status_code == 409


def test_of_50_parallel_creates_on_an_exclusive_resource_one_succeeds(api):
    body = {"resource_id": ResourceFactory().id, "duration_seconds": 600}
    responses = at_once(*(partial(Api(api.secret).post, "/leases", body) for _ in range(50)))
    assert Counter(response.status_code for response in responses) == {201: 1, 409: 49}
    assert Lease.objects.get().fencing_token == 1


def test_parallel_extensions_all_count(clock):
    lease = LeaseFactory()
    at_once(*[partial(extend_lease, lease.id, seconds=60, actor=SETUP)] * 10)
    assert Lease.objects.get().ends_at == lease.ends_at + timedelta(minutes=10)


def test_an_extension_that_commits_after_the_sweep_has_seen_the_lease_due_stands(clock):
    lease = LeaseFactory(duration_seconds=5)
    with transaction.atomic():
        extend_lease(lease.id, seconds=60, actor=SETUP)
        clock.advance(seconds=6)
        assert at_once(lambda: (Lease.objects.filter(due_at__lte=clock.now).count(), expiry.expire_due_leases())) == [
            (1, 0)
        ]
    drain()
    assert Lease.objects.get().state == "active"
    assert not Notification.objects.exists()


def test_four_sweeps_at_once_expire_each_lease_once(clock, owner):
    rooms = create_resources([{"name": f"Room {n}", "exclusive": False} for n in range(400)], actor=SETUP)
    create_leases([{"resource_id": r.id, "holder_id": owner.id, "duration_seconds": 5} for r in rooms * 3], actor=SETUP)
    clock.advance(seconds=5)
    at_once(drain, drain, drain, drain)
    assert LeaseEvent.objects.filter(type="expired").count() == 1200
    assert Counter(Counter(Notification.objects.values_list("source_id", flat=True)).values()) == {2: 1200}


def test_batches_in_opposite_orders_do_not_deadlock(clock):
    leases = LeaseFactory.create_batch(20)
    changes = [[(lease.id, {"duration_seconds": 100 + n}) for lease in leases[:: (-1) ** n]] for n in range(6)]
    at_once(*(partial(update_leases, items, actor=SETUP) for items in changes))
    assert len(set(Lease.objects.values_list("ends_at", "revision"))) == 1


def test_the_database_itself_refuses_a_double_booking():
    first = LeaseFactory()
    second = LeaseFactory(resource=first.resource, starts_at=first.ends_at)
    with pytest.raises(IntegrityError, match="lease_no_double_booking"):
        Lease.objects.filter(id=second.id).update(starts_at=first.starts_at)
