from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection, transaction

from notifications.delivery.claiming import claim
from notifications.models import Notification
from reminders.models import Reminder
from tests.factories import UserFactory
from tests.support.servers import wait_until


@pytest.mark.postgresql
@pytest.mark.django_db(transaction=True)
def test_a_refusal_neither_waits_for_a_locked_reminder_nor_is_lost_on_it(remind, fire, outsider):
    remind(user_id=UserFactory(email="").id, repeat_minutes=10, escalate_to_id=outsider.id)
    fire(hours=1)

    def decide():
        try:
            claim("email", 10)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            Reminder.objects.select_for_update().get()
            deciding = pool.submit(decide)
            wait_until(Notification.objects.filter(status="skipped").exists)
        deciding.result()
    assert {message.user_id for message in fire()} == {outsider.id}


def test_a_message_that_waited_through_an_upgrade_escalates_as_soon_as_it_is_refused(remind, fire, outsider):
    remind(user_id=UserFactory(email="").id, repeat_minutes=10, escalate_to_id=outsider.id)
    fire(hours=1)
    for row in Notification.objects.all():
        del row.content["awaited"]
        row.save()

    migration = import_module("reminders.migrations.0012_mark_awaited_messages")
    migration.mark_awaited(apps, SimpleNamespace(connection=connection))
    claim("email", 10)

    assert {message.user_id for message in fire()} == {outsider.id}
