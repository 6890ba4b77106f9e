"""What the apps build their models on."""

from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.db.comparing import assign
from core.db.fields import EncryptedTextField, new_id


class Record(models.Model):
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
        return assign(self, values)

    def revise(self) -> None:
        self.revision += 1
        self.updated_at = timezone.now()


class Scheduled(models.Model):
    """A row that a sweep handles once `due_at` has come. See `core.jobs.batches`."""

    due_at = models.DateTimeField(null=True, editable=False)
    error = EncryptedTextField(editable=False)
    error_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="%(class)s_due"),
            models.Index(fields=["error_at"], condition=Q(error_at__isnull=False), name="%(class)s_stuck"),
        ]
