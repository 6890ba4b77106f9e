import django.utils.timezone
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyRecord",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("request_hash", models.CharField(max_length=64)),
                ("response", core.fields.EncryptedJSONField(default=dict)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="ImportSource",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("kind", models.CharField(editable=False, max_length=32)),
                ("name", models.CharField(max_length=100)),
                ("signature", models.CharField(editable=False, max_length=64)),
                ("mapping", core.fields.EncryptedJSONField(blank=True, default=dict)),
                ("settings", core.fields.EncryptedJSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="KnownKey",
            fields=[
                ("fingerprint", models.CharField(max_length=8, primary_key=True, serialize=False)),
                ("first_used_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="MetricHour",
            fields=[
                ("name", models.CharField(max_length=100)),
                ("labels", models.TextField()),
                ("value", models.FloatField()),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "name", "hour", "labels", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("hour", models.DateTimeField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="MetricTotal",
            fields=[
                ("name", models.CharField(max_length=100)),
                ("labels", models.TextField()),
                ("value", models.FloatField()),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "name", "labels", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="WrappedKey",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("secret", core.fields.EncryptedTextField()),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.UUIDField(default=core.fields.new_id, editable=False, primary_key=True, serialize=False)),
                ("at", models.DateTimeField(verbose_name="when")),
                ("actor_kind", models.CharField(max_length=16, verbose_name="way in")),
                ("actor_id", models.UUIDField(null=True)),
                ("actor_name", models.CharField(max_length=200, verbose_name="who")),
                ("action", models.CharField(max_length=64)),
                ("object_type", models.CharField(max_length=64)),
                ("object_id", models.UUIDField(null=True)),
                ("request_id", models.CharField(max_length=64)),
                ("ip", core.fields.EncryptedTextField(verbose_name="from where")),
                ("details", core.fields.EncryptedJSONField(default=dict)),
            ],
            options={
                "verbose_name_plural": "audit trail",
                "indexes": [
                    models.Index(
                        condition=models.Q(("object_id__isnull", False)), fields=["object_id"], name="audit_object"
                    )
                ],
            },
        ),
    ]
