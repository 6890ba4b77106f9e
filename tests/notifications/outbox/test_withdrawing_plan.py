"""The look-up before a withdrawal is prepared, so one plan has to serve every source."""

from uuid import uuid4

import pytest
from django.db import connection

from core.db import bulk
from notifications import outbox
from notifications.models import Notification


@pytest.mark.postgresql
def test_withdrawing_reads_no_other_messages_where_a_few_sources_have_nearly_all(owner):
    sent = {"user_id": owner.id, "channel": "email", "status": "sent", "source_id": uuid4()}
    bulk.insert([bulk.build(Notification, **sent) for _ in range(5000)])
    read = "SELECT pg_stat_get_xact_tuples_returned('notifications_notification'::regclass)"
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE notifications_notification")
        cursor.execute(read)
        before = cursor.fetchone()

        for _ in range(12):  # PostgreSQL may settle on a plan after five runs.
            outbox.withdraw([uuid4()], "It has moved.")

        cursor.execute(read)
        assert cursor.fetchone() == before
