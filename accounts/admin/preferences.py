from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from accounts.auth.scopes import Scope
from accounts.channels import Channel
from accounts.models import PreferenceSet, User
from accounts.preferences.choices import Preferences
from accounts.preferences.forms import StaffPreferencesForm
from accounts.selectors.search import search_users
from core.admin.base import ScopedAdmin, actor_of, never, render_page
from core.db.fields import as_id


@admin.register(PreferenceSet)
class PreferencesAdmin(ScopedAdmin[PreferenceSet]):
    """The list is of people who have chosen something. The page works for anyone, by their user id."""

    read_scope, write_scope = Scope.USER_READ, Scope.USER_WRITE
    has_add_permission = has_delete_permission = never  # Deleting would subscribe the person to everything again.
    list_display = ["user", "channels_off", "quiet_hours"]
    list_select_related = ["user"]
    search_fields = ["user__name"]
    search_help_text = "Part of a person's name, or their whole email address or phone number."
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[PreferenceSet]:
        return super().get_queryset(request).filter(user__deleted_at=None)

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[PreferenceSet], search_term: str) -> Any:
        return queryset.filter(
            user__in=search_users(User.objects.all(), search_term)
        ) if search_term else queryset, False

    def channels_off(self, row: PreferenceSet) -> str:
        chosen = Preferences(**row.choices)
        return ", ".join(channel.label for channel in Channel if not chosen.uses(channel))

    def quiet_hours(self, row: PreferenceSet) -> str:
        hours = Preferences(**row.choices).quiet_hours
        return f"{hours['start']} to {hours['end']}, {row.user.zone_name}" if hours else ""

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        editable, posting = self.has_change_permission(request), request.method == "POST"
        if not self.has_view_permission(request) or (posting and not editable):
            raise PermissionDenied
        user = get_object_or_404(User, id=as_id(object_id), deleted_at=None)
        form = StaffPreferencesForm(user, request.POST if posting else None, actor_of(request))
        if posting and form.save(actor_of(request)):
            self.message_user(request, f"The choices of {user} were saved.", messages.SUCCESS)
            return redirect(user)
        context = {
            "title": f"Choices of {user}",
            "opts": User._meta,
            "person": user,
            "form": form,
            "editable": editable,
        }
        return render_page(request, "admin/accounts/preferenceset/person.html", context)
