from collections.abc import Collection
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.base import ModelState
from django.utils import timezone

from core.archive import models as archive_models  # noqa: F401  Django looks for models only here.
from core.fields import EncryptedBytesField, EncryptedJSONField, EncryptedTextField, new_id


class Plentiful(models.Model):
    """A model whose rows are read by the thousand. Loading one skips `__init__`, which would be most of the cost."""

    class Meta:
        abstract = True

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any]) -> Self:
        obj = cls.__new__(cls)
        obj.__dict__ = dict(zip(field_names, values, strict=True), _state=ModelState())
        obj._state.adding, obj._state.db = False, db
        return obj


class Record(Plentiful):
    """Something that callers create, may know by an id of their own, and delete softly."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    external_id = models.CharField(max_length=255, null=True, blank=True)  # noqa: DJ001  Keeps its index small.
    # Whose external id it is: empty for the organisation, "user:<id>" for a person, "source:<id>" for an import.
    id_space = models.CharField(max_length=64, default="", editable=False)
    revision = models.IntegerField(default=1, editable=False)  # Raised by each edit, and served as the ETag.
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    updated_at = models.DateTimeField(default=timezone.now, editable=False)
    deleted_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(
                fields=["external_id", "id_space"],
                condition=Q(external_id__isnull=False, deleted_at__isnull=True),
                name="%(class)s_external_id",
            )
        ]

    def assign(self, values: dict[str, Any]) -> list[str]:
        """Set these attributes, and return the names of those that were different."""
        changed = [name for name, value in values.items() if getattr(self, name) != value]
        for name in changed:
            setattr(self, name, values[name])
        return changed

    def revise(self) -> None:
        self.revision += 1
        self.updated_at = timezone.now()


class Scheduled(Plentiful):
    """A row that a sweep handles once `due_at` has come. See `core.batches`."""

    due_at = models.DateTimeField(null=True, editable=False)
    error = EncryptedTextField(editable=False)
    error_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="%(class)s_due"),
            models.Index(fields=["error_at"], condition=Q(error_at__isnull=False), name="%(class)s_stuck"),
        ]


class AuditEntry(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    at = models.DateTimeField("when")
    actor_kind = models.CharField("way in", max_length=16)
    actor_id = models.UUIDField(null=True)
    actor_name = models.CharField("who", max_length=200)
    action = models.CharField(max_length=64)
    object_type = models.CharField(max_length=64)
    object_id = models.UUIDField(null=True)
    request_id = models.CharField(max_length=64)
    ip = EncryptedTextField("from where")
    details = EncryptedJSONField(default=dict)

    class Meta:
        verbose_name_plural = "audit trail"
        indexes = [models.Index(fields=["object_id"], condition=Q(object_id__isnull=False), name="audit_object")]

    def __str__(self) -> str:
        return f"{self.actor_name}: {self.object_type} {self.action}"


class IdempotencyRecord(models.Model):
    key = models.CharField(primary_key=True, max_length=64)  # A hash of the caller and their key.
    request_hash = models.CharField(max_length=64)
    response = EncryptedJSONField(default=dict)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key


class KnownKey(models.Model):
    """The fingerprint of an encryption key that stored values may depend on."""

    fingerprint = models.CharField(primary_key=True, max_length=8)
    first_used_at = models.DateTimeField(default=timezone.now)
    in_use_at = models.DateTimeField(null=True)  # When a running process last said that it encrypts with it.

    def __str__(self) -> str:
        return self.fingerprint


class WrappedKey(models.Model):
    """A key for look-up hashes or signed links. It is itself encrypted, so rotation does not change it."""

    name = models.CharField(primary_key=True, max_length=32)
    secret = EncryptedTextField()

    def __str__(self) -> str:
        return self.name


class Heartbeat(models.Model):
    """When a duty last looked for work."""

    name = models.CharField(primary_key=True, max_length=64)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class MetricSeries(models.Model):
    name = models.CharField(max_length=100)
    labels = models.TextField()  # JSON, with sorted keys.
    value = models.FloatField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.name}{self.labels}"


class MetricTotal(MetricSeries):
    """What all processes have ever counted. See `core.metrics`."""

    pk = models.CompositePrimaryKey("name", "labels")


class MetricHour(MetricSeries):
    """What they counted in one hour."""

    pk = models.CompositePrimaryKey("name", "hour", "labels")
    hour = models.DateTimeField(db_index=True)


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
    """A piece of an uploaded file or of its rejected rows. Pieces keep each query and each decryption small."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    rejected = models.BooleanField()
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
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def id_space(self) -> str:
        return f"source:{self.id}"
