from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.addresses.countries import country_names
from accounts.admin.group_fields import GroupField
from accounts.admin.hours import FIELDSETS, HoursForm, with_windows
from accounts.auth.scopes import Scope
from accounts.models import Organisation
from accounts.services.organisation import load_organisation, update_organisation
from core.admin.base import ScopedAdmin, actor_of, never
from core.admin.fields import LocaleSelect

FRONT_DESK: Any = (
    "Front desk",
    {
        "fields": ["front_desk", "front_desk_group"],
        "description": "Who is told when someone declines an appointment, or sends a text that needs reading. "
        "If you name nobody, the administrators are.",
    },
)


class OrganisationForm(HoursForm):
    country = forms.ChoiceField(
        required=False,
        choices=lambda: {"": "Not chosen", **country_names()},
        help_text=Organisation._meta.get_field("country").help_text,
    )
    front_desk_group = GroupField(label="Group")

    class Meta:
        labels = {"front_desk": "Person"}
        widgets = {"locale": LocaleSelect("Not chosen: English")}


@admin.register(Organisation)
class OrganisationAdmin(ScopedAdmin[Organisation]):
    """There is one record, so its form takes the place of the list."""

    read_scope = write_scope = Scope.SYSTEM_ADMIN
    has_add_permission = has_delete_permission = never
    form = OrganisationForm
    fieldsets = [
        (None, {"fields": ["name", "country", "locale", "reply_to"]}),
        FRONT_DESK,
        *FIELDSETS,
        ("Leases", {"fields": ["weekly_summary"]}),
        ("Logging in", {"fields": ["require_second_factor"]}),
    ]
    autocomplete_fields = ["front_desk"]

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Organisation:
        return load_organisation()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"title": "Organisation", "subtitle": None, "show_save_and_continue": False}
        return self.change_view(request, "1", extra_context=context)

    def save_model(self, request: HttpRequest, obj: Organisation, form: Any, change: bool) -> None:
        update_organisation(with_windows(self.values_of(form, change)), actor=actor_of(request))

    def response_change(self, request: HttpRequest, obj: Organisation) -> HttpResponse:
        self.message_user(request, "The organisation's details were saved.")
        return redirect("admin:accounts_organisation_changelist")
