"""The admin pages of core's own models."""

from typing import Any

from django.contrib import admin
from django_celery_beat import models as beat

from core.admin.actions import delete_selected
from core.admin.base import ScopedAdmin
from core.admin.pages.archive import ArchiveAdmin
from core.admin.pages.audit import AuditEntryAdmin
from core.admin.pages.uploads import UploadAdmin
from core.models import AuditEntry, Upload
from core.models.archive import ArchivedRecord


class PeriodicTaskAdmin(ScopedAdmin[Any]):
    read_scope = "health:read"
    list_display = ["name", "description", "interval", "enabled"]
    list_display_links = None
    list_select_related = ["interval"]
    fields = ["name", "description", "enabled"]
    ordering = ["name"]


def register_pages(site: admin.AdminSite) -> None:
    """Call this after `admin.autodiscover()`, as it replaces the pages of django-celery-beat."""
    # Duebell installs its own beat entries at each migration, and all of them are plain intervals.
    schedules = [beat.IntervalSchedule, beat.CrontabSchedule, beat.SolarSchedule, beat.ClockedSchedule]
    site.unregister([beat.PeriodicTask, *schedules])
    site.register(beat.PeriodicTask, PeriodicTaskAdmin)
    site.register(ArchivedRecord, ArchiveAdmin)
    site.register(AuditEntry, AuditEntryAdmin)
    site.register(Upload, UploadAdmin)
    site.add_action(delete_selected)
