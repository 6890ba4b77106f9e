from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection, transaction

from core.transfer.imports import Options, run_import
from leases.integrations.imports import importer
from leases.models import Lease, LeaseRequest
from leases.pools.granting import SERVE
from leases.pools.locks import lock_pools, try_lock_resources
from leases.pools.members.access import issue_member_link
from leases.pools.requests import create_request
from leases.services.lifecycle import cancel_lease
from leases.services.locks import lock_resources
from leases.services.policies import create_policy
from tests.factories import SETUP, ResourceFactory, UserFactory
from tests.support.api import Api
from tests.support.servers import wait_until
from tests.support.threads import at_once, is_blocking

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]


def ask(holder):
    return create_request({"resource_type": "gpu", "holder_id": holder.id, "duration_seconds": 600}, actor=SETUP)


def granted():
    return list(LeaseRequest.objects.filter(state="granted").order_by("number").values_list("number", flat=True))


def test_parallel_requests_and_releases_serve_the_queue_in_order_and_leave_nothing_free(clock):
    ResourceFactory.create_batch(4, type="gpu")
    at_once(*(partial(ask, holder) for holder in UserFactory.create_batch(12)))
    assert granted() == [1, 2, 3, 4]
    releases = [partial(cancel_lease, lease.id, actor=SETUP) for lease in Lease.objects.all()]
    at_once(*releases, *(partial(ask, holder) for holder in UserFactory.create_batch(4)))
    assert granted() == list(range(1, 9))


def test_parallel_bookings_and_requests_of_one_holder_keep_to_the_quota(api, owner, clock, sweep):
    policy = create_policy({"name": "Lab", "max_leases_per_holder": 2}, actor=SETUP)
    machines = ResourceFactory.create_batch(8, type="gpu", policy_id=policy.id)
    bodies = [{"resource_id": each.id, "holder_id": owner.id, "duration_seconds": 600} for each in machines]
    answers = at_once(*(partial(Api(api.secret).post, "/leases", body) for body in bodies), *[partial(ask, owner)] * 3)
    assert set(Counter(answer.status_code for answer in answers[:8])) <= {201, 409}
    clock.advance(seconds=1)
    sweep(SERVE)
    assert Lease.objects.count() == 2


def test_a_resource_that_was_locked_for_something_else_is_granted_by_the_sweep(owner, clock, sweep):
    machine = ResourceFactory(type="gpu")
    with transaction.atomic():
        lock_resources([machine.id])
        assert at_once(partial(ask, owner))[0].state == "waiting"
    clock.advance(milliseconds=20)
    sweep(SERVE)
    assert granted() == [1]


def release_call(api, lease_id):
    return partial(Api(api.secret).post, f"/leases/{lease_id}/cancel")


def start_release(threads, call):
    """Release in another transaction, which has got as far as waiting for `lock_pools` when this returns."""
    lock_pools()
    release = threads.submit(at_once, call)
    wait_until(is_blocking)
    return release


def test_a_release_frees_its_quota_when_it_commits_and_its_holder_is_served_then(api, owner):
    policy = create_policy({"name": "Lab", "max_leases_per_holder": 1}, actor=SETUP)
    ResourceFactory.create_batch(2, type="gpu", policy_id=policy.id)
    own, other, early, late = map(ask, [owner, UserFactory(), owner, UserFactory()])
    with ThreadPoolExecutor(1) as threads, transaction.atomic():
        start_release(threads, release_call(api, own.lease_id))
        cancel_lease(other.lease_id, actor=SETUP)
        assert granted() == [own.number, other.number, late.number]
    assert granted() == [own.number, other.number, early.number, late.number]


@pytest.mark.parametrize("by_link", [False, True])
def test_a_deadlock_with_a_transaction_of_several_steps_is_not_seen_by_the_one_who_releases(api, client, by_link):
    policy = create_policy({"name": "Lab", "holder_can_release": True}, actor=SETUP)
    machine = ResourceFactory(type="gpu", policy_id=policy.id)
    first, _, _ = map(ask, UserFactory.create_batch(3))
    link = issue_member_link(first.holder_id, actor=SETUP)
    page = partial(client.post, link.url, {"do": "release", "id": first.lease_id})
    with ThreadPoolExecutor(1) as threads, transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL deadlock_timeout = '1min'")  # So that the release is the one that is ended.
        release = start_release(threads, page if by_link else release_call(api, first.lease_id))
        lock_resources([machine.id])
    assert release.result()[0].status_code == (302 if by_link else 200)
    assert granted() == [1, 2]
    assert Lease.objects.filter(ended_at=None).count() == 1


def test_an_import_holds_all_its_resources_before_any_step_can_take_the_pools(owner, monkeypatch):
    machines = [ResourceFactory(name=name, type="gpu") for name in ("GPU 1", "GPU 2")]
    ask(owner)
    update, unlocked = importer.update_leases, []

    def look_first(*args, **kwargs):
        unlocked.extend(at_once(transaction.atomic(lambda: try_lock_resources(each.id for each in machines))))
        return update(*args, **kwargs)

    monkeypatch.setattr(importer, "update_leases", look_first)
    rows = b"Ref,Unit,Start,End\n1,GPU 1,2040-01-01,2040-01-31\n2,GPU 2,2040-01-01,2040-01-31\n"
    assert run_import("leases", rows, Options(source="lab"), SETUP).created == 2
    assert unlocked[0] == {}
