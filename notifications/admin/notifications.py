from contextlib import suppress
from typing import Any
from uuid import UUID

from csp.decorators import csp_replace
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html, format_html_join
from django.views.decorators.clickjacking import xframe_options_sameorigin

from accounts.addresses import address_hash
from accounts.models import User
from accounts.scopes import Scope
from core.admin_base import ScopedAdmin, actor_of, holds
from notifications import selectors, services
from notifications.delivery.composing import email_html
from notifications.models import Notification
from notifications.states import Reason, Status
from notifications.story import story, when

# An email is someone else's HTML: it may style itself, and can neither run nor fetch anything.
EMAIL_POLICY: Any = {
    "default-src": ["'none'"],
    "style-src": ["'unsafe-inline'"],
    "img-src": ["data:"],
    "frame-ancestors": ["'self'"],
    "sandbox": True,
}


class IndexedFilter(admin.SimpleListFilter):
    def queryset(self, request: HttpRequest, queryset: QuerySet[Notification]) -> QuerySet[Notification]:
        chosen: dict[str, Any] = {str(self.parameter_name): self.value()}
        return selectors.matching(queryset, **chosen) if self.value() in dict(self.lookup_choices) else queryset


class StatusFilter(IndexedFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return Status.choices


class ReasonFilter(IndexedFilter):
    title = parameter_name = "reason"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(reason, reason.replace("_", " ").capitalize()) for reason in Reason.values]


@admin.register(Notification)
class NotificationAdmin(ScopedAdmin[Notification]):
    read_scope = Scope.NOTIFICATION_READ
    list_filter = [StatusFilter, "channel", ReasonFilter, "priority"]
    search_fields = ["id"]
    search_help_text = "An email address, phone number, external id, or the id of a message or of its source."
    ordering = ["-id"]
    sortable_by = []
    actions = ["replay", "cancel"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Notification]:
        return super().get_queryset(request).prefetch_related("user")

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        subject = ["subject"] if holds(request, Scope.NOTIFICATION_CONTENT) else []
        return ["created_at", "recipient", "channel", *subject, "status", "because"]

    def get_fieldsets(self, request: HttpRequest, obj: Notification | None = None) -> Any:
        sets = [(None, {"fields": ["recipient", "channel", "status", "because", "what_happened"]})]
        if obj and holds(request, Scope.NOTIFICATION_CONTENT):
            parts = ["subject", "text", *(["as_email"] if obj.channel == "email" else [])]
            sets.append(("Message", {"fields": parts}))  # type: ignore[arg-type]
        details = ["category", "priority", "send_by", "attempts", "provider", "provider_message_id", "digest"]
        return [*sets, ("Details", {"fields": [*details, "source_type", "source_id", "event_id", "request_id"]})]

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        term = search_term.strip()
        if not term:
            return queryset, False
        with suppress(ValueError):
            key = UUID(term)
            return queryset.filter(Q(id=key) | Q(source_id=key) | Q(user=key)), False
        hashed = address_hash(term)
        people = User.objects.filter(Q(email_hash=hashed) | Q(phone_hash=hashed) | Q(external_id=term, deleted_at=None))
        return queryset.filter(user__in=list(people.values_list("id", flat=True)[:100])), False

    def get_urls(self) -> list[URLPattern]:
        return [
            path("<uuid:key>/email", self.admin_site.admin_view(self.email_view), name="email"),
            *super().get_urls(),
        ]

    @method_decorator([xframe_options_sameorigin, csp_replace(EMAIL_POLICY)])
    def email_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        if not holds(request, Scope.NOTIFICATION_CONTENT):
            raise Http404
        return HttpResponse(email_html(get_object_or_404(Notification, id=key).content))

    def recipient(self, row: Notification) -> str:
        return str(row.user or "")

    def subject(self, row: Notification) -> str:
        return str(row.content.get("subject") or row.content.get("text", "")[:80])

    def text(self, row: Notification) -> str:
        actions = (f"{action['label']}: {action['url']}" for action in row.content.get("actions", ()))
        return "\n".join([row.content.get("text", ""), *actions])

    def as_email(self, row: Notification) -> str:
        source = reverse("admin:email", args=[row.id])
        return format_html('<iframe src="{}" title="The email" width="640" height="360"></iframe>', source)

    def because(self, row: Notification) -> str:
        return row.get_reason_display()

    def what_happened(self, row: Notification) -> str:
        steps = ((when(moment), sentence) for moment, sentence in story(row))
        return format_html("<table>{}</table>", format_html_join("", "<tr><th>{}</th><td>{}</td></tr>", steps))

    def has_send_permission(self, request: HttpRequest) -> bool:
        return holds(request, Scope.NOTIFICATION_SEND)

    @admin.action(description="Replay the failed ones", permissions=["send"])
    def replay(self, request: HttpRequest, queryset: QuerySet[Notification]) -> None:
        batches = list(services.replay_all(queryset.prefetch_related(None), actor=actor_of(request)))
        done, left = sum(done for done, _ in batches), sum(left for _, left in batches)
        still = f" The templates of {left:,} still cannot be filled in." if left else ""
        self.message_user(request, f"{done:,} replayed.{still}")

    @admin.action(description="Cancel the waiting ones", permissions=["send"])
    def cancel(self, request: HttpRequest, queryset: QuerySet[Notification]) -> None:
        waiting = selectors.matching(queryset, status=Status.PENDING)
        self.apply(request, waiting, lambda row: services.cancel(row.id, actor=actor_of(request)), "cancelled")
