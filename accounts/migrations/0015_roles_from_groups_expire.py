from datetime import timedelta
from typing import Any

from django.db import migrations, models
from django.utils import timezone


def start_counting(apps: Any, schema_editor: Any) -> None:
    from_groups = apps.get_model("accounts", "Identity").objects.filter(role_from_groups=True)
    from_groups.update(role_expires_at=timezone.now() + timedelta(days=30))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0014_signed_requests")]

    operations = [
        migrations.AddField("identity", "role_expires_at", models.DateTimeField(null=True)),
        migrations.AddField("identity", "role_expiry_announced", models.BooleanField(default=False)),
        migrations.RunPython(start_counting, migrations.RunPython.noop),
        migrations.RemoveField("identity", "role_from_groups"),
    ]
