from typing import Any

from django.contrib import admin, messages
from django.db.models import OuterRef, Q, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from accounts.fallback import describe_fallback
from core.admin.actions import confirm
from core.admin.base import actor_of, holds
from core.admin.display import badge, copyable, facts, local_time
from core.admin.fields.files import file_list
from core.admin.filters import PeriodFilter
from core.errors import Conflict
from core.values.durations import spell
from notifications.admin.messages.columns import addresses_in
from notifications.admin.messages.pages import MessagesAdmin
from notifications.admin.sending import views
from notifications.explain.report import id_in
from notifications.models import Batch, BatchPart
from notifications.services import fanout
from notifications.states import UNSETTLED, Status

IN_WORDS = {"expanding": "Being prepared", "sending": "Sending", "completed": "Completed", "cancelled": "Cancelled"}


@admin.register(Batch)
class BatchAdmin(MessagesAdmin[Batch]):
    list_filter = [PeriodFilter]
    search_fields = ["request_id"]
    search_help_text = "A batch's id, or the id of the request that made it."
    ordering = ["-id"]
    sortable_by = []
    actions = ["cancel"]
    empty_text = "A batch is one message for many people. Choose Send a message to write one."

    class Media:
        js = ["notifications/progress.js"]

    def get_urls(self) -> list[URLPattern]:
        guard, send = self.guarded, Scope.NOTIFICATION_SEND
        return [
            path("send/", guard(views.send_view, send), name="send_to_many"),
            path("send/preview", guard(require_POST(views.preview_view), send), name="send_preview"),
            path("send/email", guard(require_POST(views.email_view), send), name="send_preview_email"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Batch]:
        parts = BatchPart.objects.filter(batch=OuterRef("id")).values("batch").annotate(users=Sum("size"))
        return super().get_queryset(request).annotate(waiting=Subquery(parts.values("users")))

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        term = search_term.strip()
        return queryset.filter(Q(id=id_in(term)) | Q(request_id=term)) if term else queryset, False

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return ["created_at", *self._wording(request), "people", "state"]

    def get_fields(self, request: HttpRequest, obj: Batch | None = None) -> list[Any]:
        return [
            *self._wording(request),
            *(self._extras(obj) if obj and holds(request, Scope.NOTIFICATION_CONTENT) else []),
            "people",
            "progress",
            "times",
            *(["if_unread"] if obj and obj.message.get("fallback") else []),
            *(["bundled"] if obj and obj.message.get("window") else []),
            *(["made_by"] if obj and obj.request_id else []),
        ]

    def page_actions(self, obj: Batch) -> dict[str, str]:
        return {} if obj.cancelled_at else {"cancel": "Cancel what has not gone yet"}

    def _wording(self, request: HttpRequest) -> list[str]:
        return ["subject"] if holds(request, Scope.NOTIFICATION_CONTENT) else []

    def _extras(self, batch: Batch) -> list[str]:
        shown = {"files": batch.message.get("attachments"), "other_addresses": any(addresses_in(batch.message))}
        return [name for name, present in shown.items() if present]

    def files(self, batch: Batch) -> str:
        return file_list(batch.message["attachments"])

    def other_addresses(self, batch: Batch) -> str:
        return facts(addresses_in(batch.message))

    @admin.display(description="subject or template")
    def subject(self, batch: Batch) -> str:
        wording = batch.message["wording"]
        return str(batch.message["template"] or wording.get("subject") or wording.get("text", "")[:80])

    def people(self, batch: Batch) -> str:
        return f"{batch.users:,} in {batch.group_name}" if batch.group_name else f"{batch.users:,}"

    def state(self, batch: Any) -> str:
        if batch.cancelled_at:
            return badge("Cancelled")
        if batch.send_at and batch.send_at > timezone.now():
            return format_html("{} {}", badge("Planned", "calm"), local_time(batch.send_at))
        return badge(f"{batch.waiting:,} still to prepare", "warn") if batch.waiting else badge("Prepared", "good")

    @admin.display(description="if it stays unread")
    def if_unread(self, batch: Batch) -> str:
        return describe_fallback(batch.message["fallback"])

    @admin.display(description="bundle")
    def bundled(self, batch: Batch) -> str:
        window = spell(batch.message["window"]["window_seconds"])
        return f"Each message waits up to {window}, and goes as one with that person's others that have its key."

    def times(self, batch: Batch) -> str:
        times = {"Created": batch.created_at, "Due": batch.send_at, "Of no use after": batch.send_by}
        times["Cancelled"] = batch.cancelled_at
        return facts((label, local_time(moment)) for label, moment in times.items() if moment)

    @admin.display(description="id of its request")
    def made_by(self, batch: Batch) -> str:
        return copyable(batch.request_id, "Id of its request")

    def progress(self, batch: Batch) -> str:
        progress = fanout.progress(batch)
        url = reverse("admin:notifications_notification_changelist", query={"q": batch.id})
        counts = [(url, key, key, Status(key).label, f"{n:,}") for key, n in progress["counts"].items() if n]
        links = format_html_join(" ", '<a href="{}&amp;status={}"><span class="badge {}">{}: {}</span></a>', counts)
        planned = not batch.cancelled_at and batch.send_at and batch.send_at > timezone.now()
        words = "Planned" if planned else IN_WORDS[progress["status"]]
        if planned or progress["status"] in ("completed", "cancelled"):
            return format_html('<span id="progress">{} {}</span>', words, links)
        total = sum(progress["counts"].values()) + progress["users_waiting"]
        done = sum(count for status, count in progress["counts"].items() if status not in UNSETTLED)
        bar = format_html('<progress aria-label="Finished" max="{}" value="{}"></progress>', total, done)
        return format_html('<span id="progress" data-going>{} {} {}</span>', words, bar, links)

    @admin.action(description="Cancel what has not gone yet", permissions=["send"])
    def cancel(self, request: HttpRequest, queryset: QuerySet[Batch]) -> HttpResponse | None:
        def stop(batch: Batch) -> None:
            _, stopped_any, warning = fanout.cancel_batch(batch.id, actor=actor_of(request))
            if not stopped_any:
                raise Conflict(warning)
            if warning:
                self.message_user(request, f"{batch}: {warning}", messages.WARNING)

        question = "Cancel [this batch|these batches]? What has not gone yet will never be sent."
        return confirm(self, request, queryset, question, stop, "cancelled")
