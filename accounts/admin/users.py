from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts import services
from accounts.addresses import address_hash
from accounts.models import User
from accounts.scopes import Scope
from core.admin_base import ScopedAdmin, actor_of, form_values

admin.site.unregister(Group)  # Roles take the place of groups.


@admin.register(User)
class UserAdmin(ScopedAdmin[User]):
    read_scope, write_scope = Scope.USER_READ, Scope.USER_WRITE
    list_display = ["__str__", "email", "phone", "external_id", "role", "is_active"]
    list_filter = ["role", "is_active"]
    search_fields = ["name", "external_id__exact"]
    ordering = ["-id"]
    fields = ["name", "email", "phone", "timezone", "external_id", "metadata", "is_active", "username", "role"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).filter(deleted_at=None)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if "@" in search_term:
            return queryset.filter(email_hash=address_hash(search_term.strip())), False
        return super().get_search_results(request, queryset, search_term)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        values = form_values(form, changed_only=change)
        if change:
            services.update_user(obj.id, values, actor=actor_of(request))
        else:
            obj.id = services.create_user(values, actor=actor_of(request)).id

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        services.delete_user(obj.id, actor=actor_of(request))
