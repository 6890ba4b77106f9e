"""Links that keep working while a record moves into the archive and back."""

from uuid import UUID

from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from core.archive.kinds import kind_of
from core.db.fields import as_id
from core.models.archive import ArchivedRecord


def archived_url(record_id: UUID) -> str:
    return reverse("admin:core_archivedrecord_change", args=[record_id])


def to_archive(model: type[Model], object_id: object) -> HttpResponse | None:
    """A redirect to the record's page in the archive, if that is where it is."""
    key = as_id(object_id)
    if key and kind_of(model) and ArchivedRecord.objects.filter(id=key).exists():
        return redirect(archived_url(key))
    return None
