from typing import Any

from django.db import migrations


def mark_awaited(apps: Any, schema_editor: Any) -> None:
    """Only a message with this mark has its reminder looked at again when it is sent or refused."""
    alias = schema_editor.connection.alias
    awaiting = apps.get_model("reminders", "Reminder").objects.using(alias).filter(awaited_id__isnull=False)
    messages = apps.get_model("notifications", "Notification").objects.using(alias).only("content")
    for key, user_id, awaited_id in awaiting.values_list("id", "user", "awaited_id").iterator():
        for row in messages.filter(source_id=key, user=user_id, event_id=str(awaited_id)):
            if row.content:
                row.content["awaited"] = True
                row.save(update_fields=["content"])


class Migration(migrations.Migration):
    dependencies = [("reminders", "0001_squashed_0011"), ("notifications", "0001_squashed_0013")]

    operations = [migrations.RunPython(mark_awaited, migrations.RunPython.noop, elidable=True)]
