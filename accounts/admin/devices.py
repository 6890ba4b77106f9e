from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from accounts.admin.filters import EndedFilter
from accounts.auth.scopes import Scope
from accounts.models import Device, User
from accounts.selectors.search import search_users
from accounts.services.devices import remove_device
from core.admin.base import ScopedAdmin, actor_of, never
from core.admin.display import badge, link, local_time


@admin.register(Device)
class DeviceAdmin(ScopedAdmin[Device]):
    """Apps and browsers register themselves through the API, so devices are only shown and removed here."""

    read_scope, write_scope = Scope.USER_READ, Scope.USER_WRITE
    has_add_permission = has_change_permission = never
    list_display = ["device", "person", "platform", "registered_at", "state"]
    list_filter = ["platform", ("retired_at", EndedFilter)]
    list_select_related = ["user"]
    fields = ["device", "person", "platform", "registered_at", "state"]
    search_fields = ["name"]
    search_help_text = "A person's name, email address, phone number or external id."
    ordering = ["-id"]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Device], search_term: str) -> Any:
        if not search_term:
            return queryset, False
        return queryset.filter(user__in=search_users(User.objects.all(), search_term)), False

    def device(self, device: Device) -> str:
        return str(device)

    def person(self, device: Device) -> str:
        return link(device.user)

    def state(self, device: Device) -> str:
        if device.retired_at:
            return format_html("{} since {}", badge("Retired"), local_time(device.retired_at))
        return badge("In use", "good")

    def delete_model(self, request: HttpRequest, obj: Device) -> None:
        remove_device(obj.user_id, obj.id, actor=actor_of(request))
