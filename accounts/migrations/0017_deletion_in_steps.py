from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0016_erasure_in_steps"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="deleting_since",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                condition=models.Q(("deleting_since__isnull", False)), fields=["deleting_since"], name="user_deleting"
            ),
        ),
    ]
