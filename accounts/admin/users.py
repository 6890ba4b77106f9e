import re
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path

from accounts.addresses.cleaning import MAX_PHONE_TEXT, shown_slack, strip_invisible
from accounts.admin.access import change_access, invite_view, tie_view
from accounts.admin.calendar_links import change_link
from accounts.admin.group_actions import GroupFilter, add_to_group, remove_from_group, write_to
from accounts.admin.groups import OwnPageList
from accounts.admin.hand_over import hand_over_view, offer_hand_over
from accounts.admin.person import person_page
from accounts.admin.privacy import DeletedFilter, PrivacyActions
from accounts.auth.identity_provider import logs_in_by_external_id
from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.selectors.search import search_users
from accounts.selectors.users import count_reminders, left_behind
from accounts.services.users import ADDRESS_FIELDS, create_user, delete_user, update_user
from core.admin.actions import MAX_SELECTED, call_for_row, confirm, unless_already
from core.admin.base import Writes, actor_of, holds
from core.admin.display import badge
from core.admin.fields import LocaleSelect, TimeZoneInput
from core.admin.forms import checked
from core.api.fields import check_metadata

admin.site.unregister(Group)  # Django's own, for permissions. Roles take their place.

IMPORT_KEY = re.compile(r"(row-)?[0-9a-f]{32}")  # What an import knows someone by when its file gives them no id.
KNOWN_BY = ("name", "username", *ADDRESS_FIELDS)


class UserForm(forms.ModelForm[User]):
    phone = forms.CharField(
        required=False,
        max_length=MAX_PHONE_TEXT,
        widget=forms.TelInput({"class": "vTextField"}),
        help_text="With its country code, as in +44 20 7946 0018, unless it is in your organisation's country.",
    )
    move_reminders = forms.BooleanField(
        label="Move their reminders to the new time zone",
        required=False,
        help_text="If you change the time zone, a reminder at 09:00 then comes at 09:00 in the new one.",
    )
    new_password = forms.CharField(
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="At least 10 characters. It ends their logins elsewhere. Leave it empty to change nothing.",
    )

    class Meta:
        labels = {"metadata": "Other details"}
        widgets = {"timezone": TimeZoneInput(prefill=True), "locale": LocaleSelect("The organisation's")}
        help_texts = {"external_id": "What your own systems call this person, such as a customer number."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["slack"] = shown_slack(self.instance.slack)
        if "username" in self.fields:
            self.fields["username"].widget.attrs["autocomplete"] = "off"  # Or browsers fill in the operator's own.

    def clean(self) -> None:
        super().clean()
        # A user whom a program made with only an external id can still be deactivated, or given a time zone.
        if self.instance._state.adding or not set(KNOWN_BY).isdisjoint(self.changed_data):
            given = (self.cleaned_data.get(name, getattr(self.instance, name)) for name in KNOWN_BY)
            if not self.errors and not any(strip_invisible(text or "") for text in given):
                raise forms.ValidationError(
                    "Give this person a name, an email address, a phone number or a login name."
                )

    def clean_metadata(self) -> Any:
        metadata = self.cleaned_data["metadata"] or {}
        return checked(check_metadata, metadata) if "metadata" in self.changed_data else metadata


@admin.register(User)
class UserAdmin(PrivacyActions):
    read_scope, write_scope = Scope.USER_READ, Scope.USER_WRITE
    form = UserForm
    writes = Writes(create_user, update_user, delete_user)
    list_display = ["person", "email", "phone", "given_id", "role", "state"]
    list_filter = ["role", "is_active", GroupFilter]
    sortable_by = ()  # Addresses are encrypted, and have no order.
    search_fields = ["name"]
    search_help_text = "Part of a name, or a whole email address, phone number, login name, id or external id."
    ordering = ["-id"]
    actions = [write_to, add_to_group, remove_from_group, "deactivate", "activate", "export_data", "erase"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        """Those who may export and erase also reach deleted users, but no form offers one as a choice."""
        users = super().get_queryset(request)
        page = str(request.resolver_match and request.resolver_match.url_name)
        is_own_page = page == "person" or page.startswith("accounts_user_")
        reaches_deleted = is_own_page and self.has_privacy_permission(request)
        return users.filter(erased_at=None) if reaches_deleted else users.filter(deleted_at=None)

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [*self.list_filter, *([DeletedFilter] if self.has_privacy_permission(request) else [])]

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        return search_users(queryset, search_term, deleted=DeletedFilter.parameter_name in request.GET), False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> Any:
        return OwnPageList

    def get_urls(self) -> list[URLPattern]:
        return [
            path("<uuid:key>/", self.guarded(self.person_view, self.read_scope), name="person"),
            path("<uuid:user_id>/calendar-link/", self.guarded(change_link, self.write_scope), name="calendar_link"),
            path("<uuid:key>/hand-over/", self.guarded(hand_over_view, Scope.LEASE_WRITE), name="hand_over"),
            path("<uuid:user_id>/access/", self.guarded(change_access, Scope.USER_ADMIN), name="person_access"),
            path("<uuid:user_id>/identity/", self.guarded(tie_view, Scope.USER_ADMIN), name="tie_identity"),
            path("invite/", self.guarded(invite_view, Scope.USER_ADMIN), name="invite"),
            *super().get_urls(),
        ]

    def person_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        person = get_object_or_404(self.get_queryset(request), id=key)
        return person_page(request, person, may_edit=self.has_change_permission(request, person))

    def response_post_save_add(self, request: HttpRequest, obj: User) -> HttpResponseRedirect:
        return HttpResponseRedirect(obj.get_absolute_url())

    def response_post_save_change(self, request: HttpRequest, obj: User) -> HttpResponseRedirect:
        if obj._state.adding:  # A refused deletion comes here with a blank user.
            return super().response_post_save_change(request, obj)
        return HttpResponseRedirect(obj.get_absolute_url())

    def has_send_permission(self, request: HttpRequest) -> bool:
        return holds(request, Scope.NOTIFICATION_SEND)

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        if obj and (obj.deleted_at or not actor_of(request).covers(obj.scopes)):
            return False
        return super().has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return self.has_change_permission(request, obj) and obj != request.user

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        editable = self.has_change_permission(request, obj)
        access = ["is_active", "username", "role"]
        access += ["new_password"] if editable and holds(request, Scope.USER_ADMIN) else []
        may_move = obj and editable and (obj == request.user or holds(request, Scope.REMINDER_WRITE))
        offer = ["move_reminders"] if obj and may_move and count_reminders(obj.id, obj.zone_name) else []
        about = "This person was deleted. What is held about them can still be exported or erased."
        return [
            *([("Deleted", {"fields": ["deleted_at"], "description": about})] if obj and obj.deleted_at else []),
            (None, {"fields": ["name", "timezone", *offer, "locale", "external_id"]}),
            ("How to reach them", {"fields": ["email", "phone", "slack" if editable else "slack_address"]}),
            ("Access", {"fields": access + (["password_state", "last_login"] if obj else [])}),
            ("More", {"fields": ["metadata", *(["id", "created_at"] if obj else [])], "classes": ["collapse"]}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        shown = ["slack_address", "password_state", "last_login", "id", "created_at", "deleted_at"]
        if holds(request, Scope.USER_ADMIN):
            return shown
        return [*shown, "username", "role", *(["external_id"] if obj and logs_in_by_external_id(obj) else [])]

    @admin.display(description="Name")
    def person(self, user: User) -> str:
        return f"{user} (deleted)" if user.deleted_at else str(user)

    def state(self, user: User) -> str:
        return badge("Active", "good") if user.is_active else badge("Not active")

    @admin.display(description="external id")
    def given_id(self, user: User) -> str | None:
        return None if user.id_space and IMPORT_KEY.fullmatch(user.external_id or "") else user.external_id

    @admin.display(description="Slack")
    def slack_address(self, user: User) -> str:
        return shown_slack(user.slack)

    @admin.display(description="Has a password", boolean=True)
    def password_state(self, user: User) -> bool:
        return user.has_usable_password()

    def values_of(self, form: Any, change: bool) -> dict[str, Any]:
        values = super().values_of(form, change)
        values["password"] = values.pop("new_password", None)
        values["move_reminders"] = form.cleaned_data.get("move_reminders", False)
        return values

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        old_zone = User.objects.get(id=obj.id).zone_name if change and "timezone" in form.changed_data else None
        super().save_model(request, obj, form, change)
        if old_zone and old_zone != obj.zone_name:
            self._report_reminders(request, obj, old_zone, moving=form.cleaned_data.get("move_reminders", False))
        if change and form.cleaned_data.get("new_password"):
            update_session_auth_hash(request, obj)  # Acts only where it is their own.
        if change and "is_active" in form.changed_data and not obj.is_active:
            offer_hand_over(request, [obj])

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> Any:
        offer_hand_over(request, [context["object"]])
        return super().render_delete_form(request, context)

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: Any) -> HttpResponse:
        offer_hand_over(request, User.objects.filter(id=obj_id))
        return super().response_delete(request, obj_display, obj_id)

    def _report_reminders(self, request: HttpRequest, user: User, old_zone: str, *, moving: bool) -> None:
        if not moving:
            if count_reminders(user.id, old_zone):
                self.message_user(request, f"Their reminders still follow the clock in {old_zone}.", messages.WARNING)
        elif warnings := left_behind(user.id, old_zone):
            self.message_user(request, warnings[0], messages.WARNING)
        else:
            self.message_user(request, f"Their reminders now follow the clock in {user.zone_name}.")

    @admin.action(description="Deactivate selected people", permissions=["change"])
    def deactivate(self, request: HttpRequest, selected: QuerySet[User]) -> Any:
        question = "Deactivate [this person|these people]? They get no more messages, and lose their access."
        people = list(selected[:MAX_SELECTED])  # Afterwards, a filter on the list may no longer find them.
        response = confirm(self, request, selected, question, self._setting_active(request, False), "deactivated")
        offer_hand_over(request, people, leaving=response is not None)
        return response

    @admin.action(description="Activate selected people", permissions=["change"])
    def activate(self, request: HttpRequest, selected: QuerySet[User]) -> Any:
        question = "Activate [this person|these people]?"
        return confirm(self, request, selected, question, self._setting_active(request, True), "activated")

    def _setting_active(self, request: HttpRequest, active: bool) -> Any:
        change = call_for_row(request, update_user, {"is_active": active})
        return unless_already("active" if active else "inactive", lambda user: user.is_active == active, change)
