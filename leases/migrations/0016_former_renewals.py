from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leases", "0001_squashed_0015"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="lease",
            name="lease_booked",
        ),
        migrations.AddField(
            model_name="lease",
            name="former_renewals",
            field=models.JSONField(editable=False, null=True),
        ),
        migrations.AddIndex(
            model_name="lease",
            index=models.Index(
                condition=models.Q(("ended_at", None), ("exclusive", True)),
                fields=["resource", "ends_at"],
                name="lease_booked",
            ),
        ),
    ]
