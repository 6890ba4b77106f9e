from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.auth.scopes import Scope
from accounts.channels import CHANNELS
from core.api.fields import Choice, Id, Instant, Text, UserId
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, paginate
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from core.errors import Invalid
from notifications import selectors
from notifications.api.serializers import MessageInput, NotificationOutput, as_draft
from notifications.models import Notification
from notifications.services import messages, reading
from notifications.states import ALL_CHANNELS, PRIORITIES, Reason, Status

MAX_AT_ONCE = 10_000  # Dead letters that one request replays or dismisses.


class NotificationInput(MessageInput):
    user_id = UserId()
    channel = Choice(CHANNELS)


class NotificationFilter(Input):
    user_id = UserId(required=False)
    channel = Choice(ALL_CHANNELS, required=False)
    reason = Choice(Reason.values, required=False)
    category = Text(64, required=False)
    priority = Choice(PRIORITIES, required=False)
    event_id = Text(255, required=False)
    source_id = Id(required=False, help_text="A reminder, lease, payment, batch or webhook.")
    chain_id = Id(required=False, help_text="A message and its fallbacks.")
    created_after = Instant(required=False)
    created_before = Instant(required=False)


class NotificationQuery(NotificationFilter, PageQuery):
    status = Choice(Status.values, required=False)


class ReplayOutput(Output):
    replayed = serializers.IntegerField()
    not_replayed = serializers.IntegerField(help_text="Their templates still cannot be filled in.")


class DismissOutput(Output):
    dismissed = serializers.IntegerField()


class NotificationViewSet(ApiViewSet):
    def visible(self) -> QuerySet[Notification]:
        rows = Notification.objects.all()
        return rows if self.actor.can(str(self.operation.scope)) else rows.filter(user=self.actor.user_id)

    def serialize(self, obj: Any) -> dict[str, Any]:
        if not isinstance(obj, Notification):
            return super().serialize(obj)
        sent_to_caller = obj.sent_at and obj.user_id and obj.user_id == self.actor.user_id
        if not (self.actor.can(Scope.NOTIFICATION_CONTENT) or sent_to_caller):
            obj.content = {}
        elif not self.actor.can(Scope.NOTIFICATION_CONTENT):
            obj.content.pop("bcc", None)
        if not self.actor.can(Scope.NOTIFICATION_READ):
            obj.log = []
            if self.action in ("cancel", "replay", "dismiss", "read"):
                obj.event_id = ""  # Another sender's own words, which can name a person.
        return super().serialize(obj)

    @Operation(
        Scope.NOTIFICATION_READ,
        own=True,
        query=NotificationQuery,
        response=NotificationOutput,
        paged=True,
        replica=True,
    )
    def list(self, request: Request) -> dict[str, Any]:
        """List notifications, newest first. Those that are `failed`, and not dismissed, are the dead letters."""
        page: dict[str, Any] = {name: self.query.pop(name) for name in ("cursor", "page_size") if name in self.query}
        return paginate(selectors.matching(self.visible(), **self.query), page)

    @Operation(
        Scope.NOTIFICATION_SEND, body=NotificationInput, response=NotificationOutput, status=201, other_status=200
    )
    def create(self, request: Request) -> Response:
        """Send one message, now or at `send_at`. A repeated `event_id` returns the original with 200."""
        draft = as_draft(self.body, self.actor, user_id=self.body["user_id"], channels=[self.body["channel"]])
        row, created = messages.send(draft, actor=self.actor)
        warnings = [*messages.warnings_about(row), *messages.warnings_about_steps(draft)] if created else []
        return self.respond(row, 201 if created else 200, warnings=warnings)

    @Operation(Scope.NOTIFICATION_READ, own=True, response=NotificationOutput)
    def retrieve(self, request: Request, id: UUID) -> Any:
        """Get one, with every decision and attempt."""
        return self.get_object()

    @action(detail=True, methods=["post"])
    @Operation(Scope.NOTIFICATION_SEND, own=True, response=NotificationOutput)
    def read(self, request: Request, id: UUID) -> Notification:
        """Report that one was read, on any channel. Its fallbacks are withdrawn.

        Marking it unread, or replaying it, does not bring them back.
        """
        return reading.report_read(self.visible(), id)

    @action(detail=True, methods=["post"])
    @Operation(Scope.NOTIFICATION_SEND, response=NotificationOutput)
    def cancel(self, request: Request, id: UUID) -> Notification:
        """Cancel one that has not gone yet. One that is being sent may arrive, but is never tried again."""
        return messages.cancel(id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.NOTIFICATION_SEND, response=NotificationOutput)
    def replay(self, request: Request, id: UUID) -> Notification:
        """Try a failed one again. Preferences are checked again."""
        return messages.replay(id, actor=self.actor)

    @action(detail=False, methods=["post"], url_path="replay")
    @Operation(Scope.NOTIFICATION_SEND, body=NotificationFilter, response=ReplayOutput)
    def replay_all(self, request: Request) -> dict[str, Any]:
        """Try the failed ones that match a filter again, up to 10,000."""
        rows = self._dead_letters(otherwise="run `duebell replay_notifications`")
        batches = list(messages.replay_all(rows, actor=self.actor))
        return {"replayed": sum(done for done, _ in batches), "not_replayed": sum(left for _, left in batches)}

    @action(detail=True, methods=["post"])
    @Operation(Scope.NOTIFICATION_SEND, response=NotificationOutput)
    def dismiss(self, request: Request, id: UUID) -> Notification:
        """Leave a failed one as it is. It stays in the record, and no longer counts as a dead letter.

        It can still be replayed by its id, but no filter replays it.
        """
        return messages.dismiss(id, actor=self.actor)

    @action(detail=False, methods=["post"], url_path="dismiss")
    @Operation(Scope.NOTIFICATION_SEND, body=NotificationFilter, response=DismissOutput)
    def dismiss_all(self, request: Request) -> dict[str, Any]:
        """Dismiss the failed ones that match a filter, up to 10,000."""
        rows = self._dead_letters(otherwise="dismiss them in the admin")
        return {"dismissed": messages.dismiss_all(rows, actor=self.actor)}

    def _dead_letters(self, otherwise: str) -> QuerySet[Notification]:
        rows = selectors.matching(messages.dead_letters(), **self.body)
        if rows.values("id")[MAX_AT_ONCE : MAX_AT_ONCE + 1]:
            raise Invalid(f"Over {MAX_AT_ONCE:,} match. Narrow the filter, or {otherwise}.")
        return rows
