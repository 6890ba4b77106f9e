from django.contrib import admin

from core.admin_base import ScopedAdmin
from core.models import AuditEntry


@admin.register(AuditEntry)
class AuditEntryAdmin(ScopedAdmin[AuditEntry]):
    read_scope = "audit:read"
    list_display = ["at", "actor_name", "actor_kind", "action", "object_type", "object_id", "ip", "request_id"]
    ordering = ["-id"]
