from django.conf import settings
from django.db import models
from django.utils import timezone

from core.db.fields import EncryptedBytesField, EncryptedJSONField, EncryptedTextField, new_id


class Upload(models.Model):
    """A file on its way through the import page. `due_at` is set while it has work for the background duty."""

    class State(models.TextChoices):
        READING = "reading", "Being read"
        CHOOSING = "choosing", "Waiting for your choices"
        PREVIEWING = "previewing", "Being previewed"
        PREVIEWED = "previewed", "Waiting for you to confirm"
        IMPORTING = "importing", "Being imported"
        DONE = "done", "Imported"
        STOPPED = "stopped", "Stopped"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    kind = models.CharField(max_length=32)  # The name of its importer.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.DO_NOTHING, db_constraint=False, related_name="+")
    ip = EncryptedTextField()
    name = EncryptedTextField()
    state = models.CharField(max_length=10, choices=State, default=State.READING.value)
    survey = EncryptedJSONField(default=dict)  # Its columns, its first rows, and what is proposed for it.
    answers = EncryptedJSONField(default=dict)  # The form, as it was last filled in.
    options = EncryptedJSONField(default=dict)  # What those answers mean to the engine.
    problem = EncryptedJSONField(default=dict)
    result = EncryptedJSONField(default=dict)
    rows_done = models.IntegerField(default=0)
    due_at = models.DateTimeField(null=True, db_index=True)  # While it is being worked on, when the claim lapses.
    claims = models.IntegerField(default=0)  # Only the holder of the latest claim may go on.
    attempts = models.IntegerField(default=0)  # At this step, by processes that did not say that they had stopped.
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "import"

    def __str__(self) -> str:
        return self.name


class UploadPart(models.Model):
    """A piece of an uploaded file or of a list that its import made. Pieces keep each query and decryption small."""

    class Of(models.TextChoices):
        FILE = "file"
        REJECTED = "rejected"
        MISSING = "missing"
        CHANGES = "changes"

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    of = models.CharField(max_length=8, choices=Of)
    data = EncryptedBytesField()

    def __str__(self) -> str:
        return f"Part {self.pk}"


class ImportSource(models.Model):
    """A list that is imported again and again. Its rows' ids are apart from all others."""

    id = models.UUIDField(primary_key=True, editable=False)
    kind = models.CharField(max_length=32, editable=False)  # The name of its importer.
    name = models.CharField(max_length=100)
    signature = models.CharField(max_length=64, editable=False)  # A hash of the column names of its latest file.
    mapping = EncryptedJSONField(default=dict, blank=True)
    settings = EncryptedJSONField(default=dict, blank=True)
    # The ids of records that were added by hand or through the API, and that rows of this list stand for.
    adopted = models.JSONField(default=list, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def id_space(self) -> str:
        return f"source:{self.id}"


class ImportFingerprints(models.Model):
    """Which rows of a list's latest import would change nothing. See `core.transfer.imports.unchanged`."""

    source = models.OneToOneField(ImportSource, models.CASCADE, related_name="+")
    data = EncryptedBytesField()

    def __str__(self) -> str:
        return f"Fingerprints of {self.source_id}"
