"""Importing a calendar file, and subscribing to a calendar's address."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request

from accounts.auth.scopes import Scope
from accounts.channels import CHANNELS
from core.api.fields import Choice, Many, Text, UserId, Zone
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, paginate
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from core.transfer.imports import Options, run_import
from reminders.models import CalendarSubscription
from reminders.models.subscriptions import MAX_URL_LENGTH
from reminders.scheduling.leads import MAX_LEADS
from reminders.services import subscriptions

CONFIRM_HELP = "Ask people whether they will come, for events that have an alarm or a lead time."
ZONE_HELP = "For times that name none, if the calendar has none of its own."


class CalendarImportQuery(Input):
    user = Text(254, required=False, help_text="The email address of whom to remind. That user is found or created.")
    attendees = serializers.BooleanField(required=False, help_text="Remind the attendees of events that have any.")
    timezone = Zone(required=False, help_text=ZONE_HELP)
    lead_times = Text(200, required=False, allow_blank=True, help_text="For events with no alarm, as in `1d,2h`.")
    channels = Text(100, required=False, allow_blank=True, help_text="As in `sms,email`.")
    ask_to_confirm = serializers.BooleanField(required=False, help_text=CONFIRM_HELP)
    source = Text(100, default="", help_text="By default, told by its events.")  # type: ignore[assignment]
    dry_run = serializers.BooleanField(default=False)


class CalendarCountsOutput(Output):
    created = serializers.IntegerField()
    updated = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    cancelled = serializers.IntegerField()
    rejected = serializers.IntegerField()
    past = serializers.IntegerField(help_text="Events that are over, and were left out.")
    for_nobody = serializers.IntegerField(help_text="Events that have no attendee or user to remind.")
    attendees = serializers.IntegerField(help_text="The people whom coming events name.")
    attendee_messages = serializers.IntegerField(help_text="What reminding them means for the next 30 days' events.")
    rejections = serializers.ListField(child=serializers.CharField(), help_text="The first ones, each with its cause.")
    notes = serializers.ListField(child=serializers.CharField())
    warnings = serializers.ListField(child=serializers.CharField())


class CalendarImportOutput(CalendarCountsOutput):
    source = serializers.CharField()  # type: ignore[assignment]
    dry_run = serializers.BooleanField()
    missing = serializers.IntegerField(help_text="Coming events of earlier files that this lacks. They are left alone.")
    messages_today = serializers.IntegerField()


class CalendarViewSet(ApiViewSet):
    def parse_body(self) -> dict[str, Any]:
        return {}

    # Each batch commits by itself, and sending a file again doubles nothing.
    @action(detail=False, methods=["post"], url_path="import")
    @Operation(
        Scope.REMINDER_WRITE,
        query=CalendarImportQuery,
        response=CalendarImportOutput,
        large=True,
        raw=True,
        writes=False,
    )
    def import_file(self, request: Request) -> dict[str, Any]:
        """Create, update and cancel reminders from an iCalendar file. The body is its bytes."""
        settings = dict(self.query)
        options = Options(source=settings.pop("source"), dry_run=settings.pop("dry_run"), settings=settings)
        summary = run_import("events", request.body, options, self.actor).as_json()
        return summary | {"rejections": [each["cause"] for each in summary["rejections"]]}


class CalendarSubscriptionInput(Input):
    name = Text(100)
    url = Text(MAX_URL_LENGTH, help_text="https:// or webcal://. It is stored encrypted, and never given back.")
    user_id = UserId(default=None, allow_null=True, help_text="Whom to remind, where attendees are not.")
    attendees = serializers.BooleanField(default=False, help_text="Remind the attendees of events that have any.")
    timezone = Zone(default="", help_text=ZONE_HELP)
    lead_times = Many(Text(20), MAX_LEADS, default=list, help_text="For events that have no alarm.")
    channels = Many(Choice(CHANNELS), 20, default=list, help_text="By default, those each user wants.")
    ask_to_confirm = serializers.BooleanField(default=False, help_text=CONFIRM_HELP)
    is_active = serializers.BooleanField(default=True)


class CalendarSubscriptionOutput(Output):
    id = serializers.UUIDField()
    name = serializers.CharField()
    host = serializers.CharField(help_text="All that is shown of its address.")
    user_id = serializers.UUIDField(allow_null=True)
    attendees = serializers.BooleanField()
    timezone = serializers.CharField()
    lead_times = serializers.ListField(child=serializers.CharField())
    channels = serializers.ListField(child=serializers.CharField())
    ask_to_confirm = serializers.BooleanField()
    is_active = serializers.BooleanField()
    reading = serializers.BooleanField(source="requested", help_text="True until a reading that was asked for ends.")
    read_at = serializers.DateTimeField(allow_null=True, help_text="When it was last read without a fault.")
    failing_since = serializers.DateTimeField(allow_null=True)
    last_error = serializers.CharField()
    last_import = CalendarCountsOutput(allow_null=True)
    created_at = serializers.DateTimeField()


class SubscriptionViewSet(ApiViewSet):
    def visible(self) -> QuerySet[CalendarSubscription]:
        return CalendarSubscription.objects.all()

    @Operation(Scope.REMINDER_READ, query=PageQuery, response=CalendarSubscriptionOutput, paged=True)
    def list(self, request: Request) -> dict[str, Any]:
        """List calendar subscriptions, newest first."""
        return paginate(self.visible(), self.query)

    @Operation(Scope.REMINDER_WRITE, body=CalendarSubscriptionInput, response=CalendarSubscriptionOutput, status=201)
    def create(self, request: Request) -> CalendarSubscription:
        """Subscribe to a calendar. It is read in the background, at once and then every five minutes."""
        return subscriptions.create_subscription(self.body, actor=self.actor)

    @Operation(Scope.REMINDER_READ, response=CalendarSubscriptionOutput)
    def retrieve(self, request: Request, id: UUID) -> Any:
        """Get a subscription, with the outcome of its latest reading."""
        return self.get_object()

    @Operation(
        Scope.REMINDER_WRITE,
        body=CalendarSubscriptionInput,
        response=CalendarSubscriptionOutput,
        read_scope=Scope.REMINDER_READ,
    )
    def partial_update(self, request: Request, id: UUID) -> CalendarSubscription:
        """Change the fields that are sent. Its reminders follow."""
        return subscriptions.update_subscription(id, self.body, actor=self.actor)

    @Operation(Scope.REMINDER_WRITE)
    def destroy(self, request: Request, id: UUID) -> None:
        """Delete a subscription, and cancel its coming reminders.

        Nobody is told that their appointment is off.
        """
        subscriptions.delete_subscription(id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.REMINDER_WRITE, response=CalendarSubscriptionOutput, status=202, read_scope=Scope.REMINDER_READ)
    def read(self, request: Request, id: UUID) -> CalendarSubscription:
        """Read it now, in the background."""
        return subscriptions.read_now(id, actor=self.actor)
