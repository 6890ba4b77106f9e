"""What a batch of the sweep costs the database."""

from dataclasses import replace
from uuid import UUID

import pytest
from django.db import connection, transaction

from leases.scheduling.expiry import expire_due_leases
from notifications import outbox
from tests.factories import ResourceFactory, UserFactory


def messages_walked():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_get_xact_tuples_returned('notifications_notification_pkey'::regclass)")
        return cursor.fetchone()[0]


@pytest.mark.postgresql
def test_a_renewal_reads_no_messages_about_other_things(api, clock):
    clock.set("2027-01-04T12:00:00Z")
    user, terms = UserFactory(), {"starts_at": "2027-01-01", "term": "P1Y", "renewal_term": "P1Y"}
    items = [{"resource_id": each.id, "manager_id": user.id, **terms} for each in ResourceFactory.create_batch(20)]
    first = api.post("/leases/bulk", {"items": items}, expect=200)["results"][0]["id"]
    hello = outbox.Draft(user_id=user.id, channels=["in_app"], wording={"text": "Hello"})
    outbox.enqueue([*[hello] * 200, replace(hello, source_id=UUID(first))])
    clock.set("2027-12-31T12:00:00Z")
    with transaction.atomic():
        before = messages_walked()
        assert expire_due_leases() == 20
        assert messages_walked() - before < 10
