from copy import deepcopy
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts.admin.filters import EndedFilter
from accounts.auth import api_keys
from accounts.auth.scopes import Scope
from accounts.models import ApiKey
from core.actors import EVERY_SCOPE
from core.admin.actions import call_for_row, confirm, unless_already
from core.admin.base import ScopedAdmin, actor_of, holds, never, render_page
from core.admin.display import badge, copyable, labelled_rows, link, local_time
from core.admin.forms import form_values
from core.values.text import count_of

RIGHTS = {**dict(Scope.choices), EVERY_SCOPE: "Everything, including rights that later versions add"}


def rights_of(key: ApiKey) -> list[str]:
    return [str(words) for scope, words in RIGHTS.items() if scope in key.scopes] or ["Only its maker's own leases"]


class ApiKeyForm(forms.ModelForm[ApiKey]):
    scopes = forms.MultipleChoiceField(
        label="It may",
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick only what the program needs. You can give any right that you have yourself.",
        error_messages={
            "required": "Tick at least one thing that this key may do.",
            "invalid_choice": "A key cannot have rights that you do not have.",
        },
    )

    class Meta:
        labels = {"expires_at": "Expires"}
        help_texts = {
            "name": "The program that will use it, such as Booking website.",
            "expires_at": "Leave it empty for a key that works until it is revoked.",
            "requires_signature": "The program signs each request, and never sends the key. It has to support that.",
        }


@admin.register(ApiKey)
class ApiKeyAdmin(ScopedAdmin[ApiKey]):
    """A key is made and revoked, never edited: its holder's rights do not change under them."""

    form = ApiKeyForm
    has_change_permission = has_delete_permission = never
    list_display = ["name", "begins", "state", "summary", "made_by", "last_used", "expires"]
    list_filter = [("revoked_at", EndedFilter)]
    list_select_related = ["owner"]
    search_fields = ["name__folded_contains", "prefix__startswith"]
    search_help_text = "A key's name, or up to its first 10 characters."
    ordering = ["-id"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        return api_keys.keys_of(actor_of(request)).order_by(*self.ordering)

    def get_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> Any:
        if obj is None:
            return ["name", "scopes", "expires_at", "rate_limit", "requires_signature"]
        shown = ["name", "begins", "state", "rights", "made_by", "created_at", "last_used", "expires", "limit"]
        signing = ["requires_signature", "key_id"] if obj.requires_signature else ["requires_signature"]
        return [*shown, *signing, *(["revoked_at"] if obj.revoked_at else [])]

    def get_form(self, request: HttpRequest, obj: ApiKey | None = None, change: bool = False, **kwargs: Any) -> Any:
        form, actor = super().get_form(request, obj, change, **kwargs), actor_of(request)
        # The declared field is shared between requests, and the choices are this viewer's.
        scopes = form.base_fields["scopes"] = deepcopy(ApiKeyForm.declared_fields["scopes"])
        scopes.choices = [choice for choice in RIGHTS.items() if actor.can(choice[0])]  # type: ignore[attr-defined]
        return form

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        # Whichever button saves it, the next page shows the key.
        one_button = {"show_save_and_add_another": False, "show_save_and_continue": False}
        return super().add_view(request, form_url, one_button)

    def has_view_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        manages = obj is None or obj.owner_id == request.user.pk or holds(request, Scope.SYSTEM_ADMIN)
        return manages and self.has_add_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def page_actions(self, obj: ApiKey) -> dict[str, str]:
        return {} if obj.revoked_at else {"revoke": "Revoke"}

    @admin.display(description="begins with")
    def begins(self, key: ApiKey) -> str:
        return key.prefix

    @admin.display(description="it may")
    def rights(self, key: ApiKey) -> str:
        return labelled_rows(rights_of(key))

    @admin.display(description="it may")
    def summary(self, key: ApiKey) -> str:
        if EVERY_SCOPE in key.scopes:
            return "Do everything"
        rights = rights_of(key)
        return "; ".join(rights[:2]) + (f"; and {len(rights) - 2} more" if len(rights) > 2 else "")

    def key_id(self, key: ApiKey) -> str:
        return copyable(key.id, "The key id")

    def made_by(self, key: ApiKey) -> str:
        return link(key.owner) if key.owner else "The command line"

    @admin.display(ordering="last_used_at")
    def last_used(self, key: ApiKey) -> str:
        return local_time(key.last_used_at) if key.last_used_at else "Never"

    @admin.display(ordering="expires_at")
    def expires(self, key: ApiKey) -> str:
        return local_time(key.expires_at) if key.expires_at else "Never"

    def limit(self, key: ApiKey) -> str:
        return f"{count_of(key.rate_limit, 'request')} a minute" if key.rate_limit else "No limit of its own"

    def state(self, key: ApiKey) -> str:
        if key.revoked_at:
            return badge("Revoked")
        if key.expires_at and key.expires_at <= timezone.now():
            return badge("Expired")
        if key.owner and not api_keys.owner_allows(key.owner.role, key.owner.is_active, key.scopes):
            return badge("Stopped: its maker lost its rights", "warn")
        return badge("Working", "good")

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        key, secret = api_keys.create_api_key(**form_values(form, changed_only=False), actor=actor_of(request))
        vars(obj).update(id=key.id, secret=secret)

    def response_add(self, request: HttpRequest, obj: ApiKey, post_url_continue: str | None = None) -> HttpResponse:
        # Shown in this answer itself. A message for the next page would be kept in a cookie or the session.
        context = {"title": f"The key “{obj}”", "secret": vars(obj)["secret"], "opts": self.opts}
        return render_page(request, "admin/accounts/new_key.html", context | {"rights": rights_of(obj), "key": obj})

    @admin.action(description="Revoke selected API keys", permissions=["add"])
    def revoke(self, request: HttpRequest, selected: QuerySet[ApiKey]) -> Any:
        question = "Revoke [this key|these keys]? This cannot be undone."
        revoke = unless_already("revoked", lambda key: key.revoked_at, call_for_row(request, api_keys.revoke_api_key))
        return confirm(self, request, selected, question, revoke, "revoked")
