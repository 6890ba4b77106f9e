from typing import Any

from django.db import migrations, models


def count_dated(apps: Any, schema_editor: Any) -> None:
    for pool in apps.get_model("leases", "Pool").objects.using(schema_editor.connection.alias).filter(waiting__gt=0):
        pool.waiting_dated = pool.requests.filter(closed_at=None, starts_at__isnull=False).count()
        pool.save(update_fields=["waiting_dated"])


class Migration(migrations.Migration):
    dependencies = [("leases", "0016_former_renewals")]

    operations = [
        migrations.AddField(model_name="pool", name="waiting_dated", field=models.IntegerField(default=0)),
        migrations.RunPython(count_dated, migrations.RunPython.noop),
    ]
