from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.scopes import Scope
from core.admin_base import ScopedAdmin, actor_of, form_values
from notifications.models import MessageTemplate
from notifications.templating import editing


@admin.register(MessageTemplate)
class TemplateAdmin(ScopedAdmin[MessageTemplate]):
    read_scope, write_scope = Scope.NOTIFICATION_READ, Scope.NOTIFICATION_ADMIN
    list_display = ["name", "channel", "description", "updated_at"]
    list_filter = ["channel"]
    search_fields = ["name", "description"]
    ordering = ["name", "channel"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[MessageTemplate]:
        return editing.live_templates().order_by(*self.ordering)

    def save_model(self, request: HttpRequest, obj: MessageTemplate, form: Any, change: bool) -> None:
        values = form_values(form, changed_only=change)
        if change:
            editing.update_template(obj.id, values, actor=actor_of(request))
        else:
            obj.id = editing.create_template(values, actor=actor_of(request)).id

    def delete_model(self, request: HttpRequest, obj: MessageTemplate) -> None:
        editing.delete_template(obj.id, actor=actor_of(request))
