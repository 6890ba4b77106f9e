"""The pages of calendar subscriptions, and what the front page says about them."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from accounts.admin.channels import ChannelsField
from accounts.auth.scopes import Scope
from core.admin.base import ScopedAdmin, Writes, actor_of, holds
from core.admin.display import badge, local_time, url_of
from core.admin.forms import problems_as_messages
from core.admin.today import Concern, Line, Topic
from core.values.text import count_of
from reminders.admin.fields import LeadTimesField
from reminders.calendars.importer import ATTENDEES_HELP, CONFIRM_HELP, LEAD_TIMES_HELP
from reminders.integrations import monitoring
from reminders.models import CalendarSubscription
from reminders.models.subscriptions import MAX_URL_LENGTH
from reminders.services import subscriptions

ADDRESS_HELP = (
    "Google calls it the secret address in iCal format, and Outlook the ICS link of a published calendar. "
    "It is kept encrypted, and never shown again."
)


class SubscriptionForm(forms.ModelForm[CalendarSubscription]):
    url = forms.CharField(
        label="Address",
        max_length=MAX_URL_LENGTH,
        widget=forms.PasswordInput({"class": "vTextField", "autocomplete": "new-password"}),
        help_text=ADDRESS_HELP,
    )
    lead_times = LeadTimesField(label="Remind before", required=False, help_text=LEAD_TIMES_HELP)
    channels = ChannelsField(label="Send by")

    class Meta:
        labels = {"user": "Remind"}
        help_texts = {
            "user": "To remind the attendees, leave it empty. You can choose that once the calendar has been read.",
            "timezone": "For times that name none, if the calendar has none of its own.",
            "ask_to_confirm": CONFIRM_HELP,
            "is_active": "While this is off, its reminders stay as they are.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        subscription = self.instance
        self.initial.update(url="", lead_times=[*subscription.lead_times], channels=[*subscription.channels])
        if "attendees" in self.fields:
            self.fields["url"].required = False
            self.fields["url"].help_text = f"It is at {subscription.host}. Leave this empty to keep it."
            self.fields["user"].help_text = "If attendees are reminded, only of the events that have none."
            self.fields["attendees"].help_text = ATTENDEES_HELP


@admin.register(CalendarSubscription)
class SubscriptionAdmin(ScopedAdmin[CalendarSubscription]):
    read_scope, write_scope = Scope.REMINDER_READ, Scope.REMINDER_WRITE
    form = SubscriptionForm
    writes = Writes(
        subscriptions.create_subscription, subscriptions.update_subscription, subscriptions.delete_subscription
    )
    list_display = ["name", "host", "reminds", "last_read", "state"]
    list_select_related = ["user"]
    autocomplete_fields = ["user"]
    ordering = ["name"]
    empty_text = "Give a calendar's address, and Duebell keeps reminders in step with its events."

    def get_fields(self, request: HttpRequest, obj: CalendarSubscription | None = None) -> Any:
        if not self.has_change_permission(request):
            return ["name", "host", "reminds", "state"]
        # Attendees are offered once a reading has counted their messages.
        people, switch = (["user", "attendees"], ["is_active"]) if obj else (["user"], [])
        return ["name", "url", *people, "lead_times", "channels", "ask_to_confirm", "timezone", *switch]

    def get_readonly_fields(self, request: HttpRequest, obj: CalendarSubscription | None = None) -> Any:
        return [] if self.has_change_permission(request) else self.get_fields(request, obj)

    def reminds(self, subscription: CalendarSubscription) -> str:
        people = ["The attendees" if subscription.attendees else "", str(subscription.user or "")]
        return ", or else ".join(filter(None, people)) or "Nobody yet"

    def last_read(self, subscription: CalendarSubscription) -> str:
        return local_time(subscription.read_at) if subscription.read_at else "Never"

    def state(self, subscription: CalendarSubscription) -> str:
        if not subscription.is_active:
            return badge("Switched off")
        if subscription.requested:
            return badge("Being read", "calm")
        return badge("Failing", "bad") if subscription.failing_since else badge("Up to date", "good")

    def response_add(self, request: HttpRequest, obj: CalendarSubscription, post_url_continue: Any = None) -> Any:
        return redirect(self._waiting_page(obj))

    def response_change(self, request: HttpRequest, obj: CalendarSubscription) -> HttpResponse:
        self.message_user(request, "The changes are saved.", messages.SUCCESS)
        return redirect(self._waiting_page(obj))

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        subscription = context["original"]
        context["waiting"] = (
            request.method == "GET" and "wait" in request.GET and subscription and subscription.requested
        )
        context["show_save_and_add_another"] = context["show_save_and_continue"] = False
        response = super().render_change_form(request, context, *args, **kwargs)
        if context["waiting"]:
            response["Refresh"] = "1"
        return response

    def get_urls(self) -> list[URLPattern]:
        view = self.guarded(require_POST(self.read_view), self.write_scope)
        return [path("<uuid:key>/read", view, name="reminders_calendarsubscription_read"), *super().get_urls()]

    def read_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        with problems_as_messages(request):
            return redirect(self._waiting_page(subscriptions.read_now(key, actor=actor_of(request))))
        return redirect("admin:reminders_calendarsubscription_changelist")

    def _waiting_page(self, subscription: CalendarSubscription) -> str:
        return f"{url_of(subscription)}?wait"


def failing(request: HttpRequest) -> Iterator[Line]:
    if not holds(request, Scope.HEALTH_READ):  # Those who may read the health checks get the same line from there.
        yield from (Line(each.message, each.url, "Look into it") for each in monitoring.calendars())


def leaving_out(request: HttpRequest) -> Iterator[Line]:
    for each in CalendarSubscription.objects.filter(is_active=True).only("name", "summary").order_by("name"):
        if count := each.summary.get("rejected"):
            yield Line(
                f"{count_of(count, 'event or alarm', 'events or alarms')} of {each} cannot be used.", url_of(each)
            )
        if count := each.summary.get("for_nobody"):
            yield Line(f"Nobody is reminded of {count_of(count, 'event')} of {each}.", url_of(each))


CONCERNS = [
    Concern(Topic.BROKEN, Scope.REMINDER_READ, "Calendars that cannot be read", failing),
    Concern(Topic.SILENT, Scope.REMINDER_READ, "Calendars' events that were left out", leaving_out),
]
