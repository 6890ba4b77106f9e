from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from accounts.channels import Channel
from core.actors import Actor
from core.admin.actions import call_for_row, confirm
from core.admin.base import M, ScopedAdmin, actor_of, confirmation_page, holds
from core.admin.display import url_of
from core.admin.filters import LatestRowsFilter, PeriodFilter
from core.admin.forms import problems_as_messages
from core.admin.search import Search
from core.db.counting import capped_count
from core.errors import Conflict
from core.values.text import plural
from notifications.admin.dashboard import pausing_view
from notifications.admin.email_preview import as_received, email_frame
from notifications.admin.filters import WENT, KindFilter, LatenessFilter, ReasonFilter, StatusFilter, among, unsettled
from notifications.admin.messages.columns import MessageColumns, copy_title
from notifications.admin.person import page_of_person, send_message_view
from notifications.admin.search import matching_messages
from notifications.models import Notification
from notifications.services.messages import cancel, dead_letters, dismiss, dismiss_all, replay, replay_all
from notifications.states import ACCEPTED, Status


class MessagesAdmin(ScopedAdmin[M]):
    """Nobody edits these. Whoever may send may replay or cancel them."""

    read_scope = Scope.NOTIFICATION_READ

    def has_send_permission(self, request: HttpRequest) -> bool:
        return holds(request, Scope.NOTIFICATION_SEND)


@admin.register(Notification)
class NotificationAdmin(MessageColumns, MessagesAdmin[Notification]):
    lists_from_replica = True
    list_filter = [
        LatestRowsFilter,
        StatusFilter,
        PeriodFilter,
        LatenessFilter,
        KindFilter,
        "channel",
        "priority",
        ReasonFilter,
    ]
    search_fields = ["id"]
    search_help_text = "A person's name, email, phone or external id, or the id of a message or of its source."
    ordering = ["-id"]
    sortable_by = []
    actions = ["replay", "dismiss", "cancel"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Notification]:
        return super().get_queryset(request).prefetch_related("user")

    def scans(self, request: HttpRequest) -> bool:
        """Messages that simply went out are in no index by their state, their lateness or the common channels."""
        status, channel = request.GET.get("status"), request.GET.get("channel__exact")
        if request.GET.get("q") or request.GET.get("reason"):
            return False
        if status:
            return status in (WENT, *ACCEPTED)
        return "late" in request.GET or channel in (Channel.EMAIL, Channel.IN_APP)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        search = Search(request, search_term)
        return queryset.filter(matching_messages(search)) if search.text else queryset, False

    def page_context(self, request: HttpRequest, obj: Notification) -> dict[str, Any]:
        title = f"{obj.get_channel_display()} to {obj.user}" if obj.user else "Webhook delivery"
        may_act = self.has_send_permission(request) and not obj.withdrawn
        return {
            "title": copy_title(obj) if obj.is_copy else title,
            "subtitle": None,
            "may_replay": may_act and obj.status == Status.FAILED,
            "may_dismiss": may_act and obj.status == Status.FAILED and not obj.dismissed_at,
            "may_cancel": may_act and obj.status == Status.PENDING,
        }

    def get_urls(self) -> list[URLPattern]:
        guard, send = self.guarded, Scope.NOTIFICATION_SEND
        return [
            path("send/", guard(send_message_view, send), name="send_message"),
            path("<uuid:key>/email", self.admin_site.admin_view(email_frame(self.email_view)), name="email"),
            path("<uuid:key>/replay", guard(require_POST(self.replay_view), send), name="notification_replay"),
            path("<uuid:key>/dismiss", guard(require_POST(self.dismiss_view), send), name="notification_dismiss"),
            path("<uuid:key>/cancel", guard(require_POST(self.cancel_view), send), name="notification_cancel"),
            path("pausing/", guard(require_POST(pausing_view), Scope.NOTIFICATION_ADMIN), name="pausing"),
            *super().get_urls(),
        ]

    def email_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        if not holds(request, Scope.NOTIFICATION_CONTENT):
            raise Http404
        return HttpResponse(as_received(get_object_or_404(Notification, id=key)))

    def replay_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        return self._act(
            request, key, replay, "Replayed. It goes again, unless their choices or its deadline now stop it."
        )

    def dismiss_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        return self._act(request, key, dismiss, "Dismissed. It stays in the record, and can still be replayed here.")

    def cancel_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        asking = confirmation_page(
            request, "Cancel this message?", "It will never be sent.", url_of(Notification(id=key))
        )
        return asking or self._act(request, key, partial(self._cancel, request), "Cancelled.")

    def _cancel(self, request: HttpRequest, key: UUID, *, actor: Actor) -> None:
        """A sender may have taken the message since the page was shown."""
        row = cancel(key, actor=actor)
        if row.sent_at:
            raise Conflict("This message has already gone.")
        if row.status == Status.PROCESSING:
            messages.warning(request, "A message was just being sent. It may still arrive, but is not tried again.")

    def _act(self, request: HttpRequest, key: UUID, service: Callable[..., object], done: str) -> HttpResponse:
        with problems_as_messages(request):
            service(key, actor=actor_of(request))
            messages.success(request, done)
        return redirect(page_of_person(request) or url_of(Notification(id=key)))

    @admin.action(description="Replay the failed ones", permissions=["send"])
    def replay(self, request: HttpRequest, queryset: QuerySet[Notification]) -> HttpResponse | None:
        rows = queryset.prefetch_related(None)
        count = capped_count((rows & dead_letters()).order_by())
        if not count:
            self.message_user(request, "None of these can be replayed.", messages.WARNING)
            return None
        question = f"Replay {count!s} failed {plural(count, 'message')}?"
        consequence = "Each is decided afresh, so opt-outs, quiet hours and deadlines still hold."
        if asking := confirmation_page(request, question, consequence, request.get_full_path()):
            return asking
        batches = list(replay_all(rows, actor=actor_of(request)))
        done, left = sum(done for done, _ in batches), sum(left for _, left in batches)
        still = f" The templates of {left:,} still cannot be filled in." if left else ""
        self.message_user(request, f"{done:,} replayed.{still}")
        return None

    @admin.action(description="Dismiss the failed ones", permissions=["send"])
    def dismiss(self, request: HttpRequest, queryset: QuerySet[Notification]) -> HttpResponse | None:
        rows = queryset.prefetch_related(None)
        if not (count := capped_count((rows & dead_letters()).order_by())):
            self.message_user(request, "None of these is a failure that is still open.", messages.WARNING)
            return None
        question = f"Dismiss {count!s} failed {plural(count, 'message')}?"
        consequence = "Nothing is sent. Each stays in the record, and no longer counts on the front page or in alerts."
        if asking := confirmation_page(request, question, consequence, request.get_full_path()):
            return asking
        self.message_user(request, f"{dismiss_all(rows, actor=actor_of(request)):,} dismissed.")
        return None

    @admin.action(description="Cancel the waiting ones", permissions=["send"])
    def cancel(self, request: HttpRequest, queryset: QuerySet[Notification]) -> HttpResponse | None:
        waiting = among(queryset, unsettled(status=Status.PENDING))
        if not waiting.exists():
            self.message_user(request, "None of these is waiting.", messages.WARNING)
            return None
        question = "Cancel [this message|these messages]? [It|They] will never be sent."
        return confirm(
            self, request, waiting, question, call_for_row(request, partial(self._cancel, request)), "cancelled"
        )
