from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from core.admin.actions import call_for_row, confirm
from core.admin.base import ScopedAdmin, actor_of, confirmation_page, never
from core.admin.display import local_time
from core.errors import Invalid, NotFound
from notifications.admin.person import page_of_person
from notifications.models import Suppression
from notifications.services import suppressions


@admin.register(Suppression)
class SuppressionAdmin(ScopedAdmin[Suppression]):
    read_scope = write_scope = Scope.NOTIFICATION_ADMIN
    has_change_permission = never
    list_display = ["address", "why", "since"]
    list_filter = ["cause"]
    search_fields = ["address_hash"]
    search_help_text = "A whole email address or phone number."
    ordering = ["-id"]
    sortable_by = []
    actions = ["lift"]

    def get_fields(self, request: HttpRequest, obj: Suppression | None = None) -> Any:
        return self.list_display if obj else ["address"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs["help_text"] = "An email address or a phone number. Nothing is sent to it while it is on this list."
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.display(description="why nothing is sent to it")
    def why(self, entry: Suppression) -> str:
        return entry.get_cause_display()

    def since(self, entry: Suppression) -> str:
        return local_time(entry.created_at)

    def get_urls(self) -> list[URLPattern]:
        view = self.guarded(require_POST(self.lift_view), self.write_scope)
        return [path("<uuid:key>/lift", view, name="suppression_lift"), *super().get_urls()]

    def lift_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        back = page_of_person(request) or reverse("admin:notifications_suppression_changelist")
        if entry := Suppression.objects.filter(id=key).first():
            why = f"{entry.get_cause_display()}. Go ahead only if that has changed. What was skipped is not sent."
            if asking := confirmation_page(request, f"Send to {entry} again?", why, back):
                return asking
            with suppress(NotFound):  # Someone else has just lifted it.
                self.delete_model(request, entry)
        self.message_user(request, "Messages can go to that address again.", messages.SUCCESS)
        return redirect(back)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return {name: action for name, action in super().get_actions(request).items() if name == "lift"}

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        try:
            return (queryset & suppressions.find(search_term) if search_term.strip() else queryset), False
        except Invalid as problem:
            self.message_user(request, problem.message, messages.WARNING)
            return queryset.none(), False

    def save_model(self, request: HttpRequest, obj: Suppression, form: Any, change: bool) -> None:
        obj.id = suppressions.add(obj.address, actor=actor_of(request))[0].id

    def delete_model(self, request: HttpRequest, obj: Suppression) -> None:
        suppressions.lift(obj.id, actor=actor_of(request))

    @admin.action(description="Lift, and send to these again", permissions=["delete"])
    def lift(self, request: HttpRequest, queryset: Any) -> Any:
        question = "Send to [this address|these addresses] again?"
        return confirm(self, request, queryset, question, call_for_row(request, suppressions.lift), "lifted")
