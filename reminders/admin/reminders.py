from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path
from django.utils import timezone
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.selectors.search import search_users
from core.admin.actions import confirm, unless_already
from core.admin.base import ScopedAdmin, Writes, actor_of
from core.admin.display import badge, link, local_time
from core.admin.search import MAX_DECRYPTED, pointing_at
from reminders.admin import history
from reminders.admin.calendar import calendar
from reminders.admin.confirmations import confirmations
from reminders.admin.fields import day_in_words, lead_in_words
from reminders.admin.filters import NextFilter, StatusFilter
from reminders.admin.forms import ReminderForm
from reminders.admin.preview import preview, preview_form
from reminders.admin.search import titled
from reminders.models import Reminder, Status
from reminders.scheduling.timetable import Timetable, read_exclusion
from reminders.services import controls, previewing
from reminders.services.reminders import create_reminder, delete_reminder, restore_reminder, update_reminder
from reminders.services.warnings import STOPPED, warnings_for_staff

PREVIEW = "admin/reminders/reminder/preview.html"
MAIN_FIELDS = ["user", "title", "description"]
FOLDED = ["collapse"]
TONES: dict[str, str] = {Status.ACTIVE: "good", Status.PAUSED: "warn"}
THESE = "[this reminder|these reminders]"
WITHDRAWN = "[Its|Their] unsent messages are withdrawn."
SENT_AT_ONCE = "A one-off whose time has passed is sent at once."
# By an action's past participle: the state in which it changes nothing, and the test for that.
ALREADY_DONE: dict[str, tuple[str, Callable[[Reminder], object]]] = {
    "paused": ("paused", lambda row: row.status == Status.PAUSED),
    "resumed": ("active", lambda row: row.status == Status.ACTIVE),
    "cancelled": ("cancelled", lambda row: row.status == Status.CANCELLED),
    "marked as done": ("marked as done", lambda row: row.is_done),
}

Reminders = QuerySet[Reminder]


def _action(label: str, service: Callable[..., Any], done: str, question: str) -> Any:
    """An action that asks first, as each can send or withdraw messages. `done` is its past participle."""

    @admin.action(description=label, permissions=["delete" if service is delete_reminder else "change"])
    def run(page: "ReminderAdmin", request: HttpRequest, selected: Reminders) -> Any:
        def apply(row: Reminder) -> Reminder | None:
            """Returns the reminder to warn about. Whoever asks for less to be sent needs no warning."""
            result = service(row.id, actor=actor_of(request))
            if done == "triggered":
                return previewing.as_triggered(row)
            return result if done in ("resumed", "restored", "snoozed") else None

        action = unless_already(*ALREADY_DONE[done], apply) if done in ALREADY_DONE else apply
        return confirm(page, request, selected, question, action, done)

    return run


@admin.register(Reminder)
class ReminderAdmin(ScopedAdmin[Reminder]):
    read_scope, write_scope = Scope.REMINDER_READ, Scope.REMINDER_WRITE
    form = ReminderForm
    read_in = {"trigger_time": "timezone"}
    writes = Writes(create_reminder, update_reminder, delete_reminder)
    list_display = ["short_title", "person", "schedule", "next_message", "state"]
    list_filter = [StatusFilter, NextFilter]
    list_select_related = ()  # A join would tempt the planner off the index that gives the order.
    sortable_by = ()
    search_fields = ["external_id"]
    search_help_text = f"By person or reference, or by title among the {MAX_DECRYPTED:,} next due and the newest."
    empty_text = "Add one, and Duebell tells the person at the time you choose."
    autocomplete_fields = ["user", "escalate_to"]
    actions = ["trigger", "snooze", "skip", "acknowledge", "pause", "resume", "cancel", "delete_selected", "restore"]
    fieldsets = [
        (None, {"fields": [*MAIN_FIELDS]}),
        ("When", {"fields": ["trigger_time", "timezone", "recurrence", "exclude", "working_days", "lead_times"]}),
        ("Place and length", {"fields": ["location", "duration_seconds"], "classes": FOLDED}),
        (
            "Who is told, and how",
            {"fields": ["channels", "ask_to_confirm", "fallback", "recipients", "recipient_groups"]},
        ),
        (
            "If it is not marked as done",
            {"fields": ["repeat_minutes", "repeat_limit", "escalate_to", "escalate_to_group"], "classes": FOLDED},
        ),
        ("Category and urgency", {"fields": ["category", "priority", "max_lateness_seconds"], "classes": FOLDED}),
        (
            "Template and references",
            {"fields": ["template_name", "template_variables", "external_id", "metadata"], "classes": FOLDED},
        ),
    ]

    class Media:
        css = {"all": ["reminders/form.css"]}
        js = ["duebell/preview.js", "reminders/preview.js"]

    # The list

    def get_queryset(self, request: HttpRequest) -> Reminders:
        return super().get_queryset(request).prefetch_related("user")

    def get_ordering(self, request: HttpRequest) -> list[str]:
        if request.GET.get("status") == "stuck":
            return ["error_at", "id"]
        return ["due_at", "id"] if "next" in request.GET else ["-id"]

    def get_search_results(self, request: HttpRequest, queryset: Reminders, search_term: str) -> Any:
        term = search_term.strip()
        if not term:
            return queryset, False
        with suppress(ValueError):
            return queryset.filter(Q(id=UUID(term)) | Q(user=UUID(term))), False
        by_user = pointing_at(search_users(User.objects.all(), term), "user")
        # Deleted and other reminders have their external ids in different indexes.
        named = Reminder.objects.filter(external_id=term, deleted_at__isnull=request.GET.get("status") != "deleted")
        return queryset.filter(Q(id__in=list(named.values_list("id", flat=True))) | by_user | titled(term)), False

    @admin.display(description="title")
    def short_title(self, reminder: Reminder) -> str:
        return Truncator(reminder.title).chars(80)

    @admin.display(description="for")
    def person(self, reminder: Reminder) -> str:
        return link(reminder.user)

    @admin.display(description="status")
    def state(self, reminder: Reminder) -> str:
        if reminder.deleted_at:
            return badge("Deleted")
        if reminder.error_at:
            return badge("Stuck on an error", "bad")
        if reminder.snoozed_until and reminder.status == Status.ACTIVE:
            return badge("Snoozed", "calm")
        if reminder.is_done and reminder.status == Status.COMPLETED:
            return badge("Marked as done")
        return badge(reminder.get_status_display(), TONES.get(reminder.status, ""))

    @admin.display(description="next message")
    def next_message(self, reminder: Reminder) -> str:
        return local_time(reminder.due_at)

    @admin.display(description="when")
    def schedule(self, reminder: Reminder) -> str:
        if reminder.error_at:
            return reminder.recurrence
        words = Timetable(reminder).schedule.describe()
        if reminder.timezone != timezone.get_current_timezone_name():
            words += f" ({reminder.timezone})"
        leads = " and ".join(map(lead_in_words, reminder.lead_times))
        return f"{words}; reminds {leads}" if leads else words

    @admin.display(description="except on")
    def exceptions(self, reminder: Reminder) -> str:
        return ", ".join(day_in_words(read_exclusion(text)) for text in reminder.exclude)

    # The form

    def has_change_permission(self, request: HttpRequest, obj: Reminder | None = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.deleted_at)

    def has_delete_permission(self, request: HttpRequest, obj: Reminder | None = None) -> bool:
        return self.has_change_permission(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Reminder | None = None) -> list[str]:
        return ["person", "state", "schedule", "exceptions", "error"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: Reminder | None = None) -> Any:
        if obj is None:
            return self.fieldsets
        main = ["person", "state", *(["error"] if obj.error else []), "title", "description"]
        if self.has_change_permission(request, obj):
            return [(None, {"fields": main}), *self.fieldsets[1:]]
        return [(None, {"fields": [*main, "schedule", *(["exceptions"] if obj.exclude else [])]})]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """A link can name the person, and the calendar's the day."""
        initial: dict[str, Any] = {}
        with suppress(ValueError):
            initial["user"] = UUID(request.GET.get("user", ""))
        with suppress(ValueError):
            initial["trigger_time"] = datetime.combine(date.fromisoformat(request.GET.get("day", "")), time(9))
        return initial

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        plan: dict[str, Any] = {}
        if reminder := kwargs.get("obj"):
            stored = Reminder.objects.get(id=reminder.id)  # A form with errors has written into its own.
            context["entries"] = history.latest(stored, actor_of(request))
            context["may_resume"] = stored.status in STOPPED and self.has_change_permission(request, stored)
            plan = {"problem": "It sends nothing until its error is mended."} if stored.error_at else preview(stored)
        context["preview"] = render_to_string(PREVIEW, plan)
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[Any]:
        return [
            path(
                "preview/", self.guarded(require_POST(self.preview), self.read_scope), name="reminders_reminder_preview"
            ),
            # Every role may read leases. The calendar adds reminders for those who may read them too.
            path("calendar/", self.guarded(calendar, Scope.LEASE_READ), name="calendar"),
            path("confirmations/", self.guarded(confirmations, self.read_scope), name="confirmations"),
            *super().get_urls(),
        ]

    def preview(self, request: HttpRequest) -> HttpResponse:
        """What the form would send if it were saved, as a piece of the page."""
        stored = self.get_object(request, request.GET["id"]) if "id" in request.GET else None
        return render(request, PREVIEW, preview_form(request, stored))

    def warnings_for(self, saved: Sequence[Reminder]) -> Mapping[Any, Sequence[str]]:
        return warnings_for_staff(saved)

    def save_model(self, request: HttpRequest, obj: Reminder, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "_resume" in request.POST and obj.status in STOPPED:
            vars(obj).update(vars(controls.resume_reminder(obj.id, actor=actor_of(request))))

    def response_post_save_change(self, request: HttpRequest, obj: Reminder) -> HttpResponseRedirect:
        if obj.status in STOPPED:  # Its own page offers to resume it.
            return HttpResponseRedirect(request.get_full_path())
        return super().response_post_save_change(request, obj)

    def values_of(self, form: Any, change: bool) -> dict[str, Any]:
        return dict(form.service_values(changed_only=change))

    # Actions

    def page_actions(self, obj: Reminder) -> dict[str, str]:
        offers: dict[str, dict[str, str]] = {
            Status.ACTIVE: {"trigger": "Send now", "pause": "Pause", "cancel": "Cancel the reminder"},
            Status.PAUSED: {"cancel": "Cancel the reminder"},
        }
        actions = offers.get(obj.status, {})
        if obj.status == Status.ACTIVE and obj.recurrence:
            actions = {"skip": "Skip the next one"} | actions
        if obj.repeat_at and obj.status == Status.ACTIVE:
            actions = {"acknowledge": "Mark as done"} | actions
        return {} if obj.deleted_at else actions

    trigger = _action(
        "Send now",
        controls.trigger_reminder,
        "triggered",
        f"Send {THESE} now? No schedule changes.",
    )
    snooze = _action(
        "Snooze for 10 minutes",
        controls.snooze_reminder,
        "snoozed",
        f"Snooze {THESE}? What has already gone out is sent again in 10 minutes.",
    )
    skip = _action("Skip the next occurrence", controls.skip_next, "skipped", f"Skip the next occurrence of {THESE}?")
    acknowledge = _action(
        "Mark as done",
        controls.acknowledge_reminder,
        "marked as done",
        f"Mark {THESE} as done? [Its|Their] repeats stop, and no second person is told.",
    )
    pause = _action("Pause", controls.pause_reminder, "paused", f"Pause {THESE}? {WITHDRAWN}")
    resume = _action("Resume", controls.resume_reminder, "resumed", f"Resume {THESE}? {SENT_AT_ONCE}")
    cancel = _action("Cancel", controls.cancel_reminder, "cancelled", f"Cancel {THESE}? {WITHDRAWN}")
    delete_selected = _action("Delete", delete_reminder, "deleted", f"Delete {THESE}? {WITHDRAWN} You can undo this.")
    restore = _action("Restore", restore_reminder, "restored", f"Restore {THESE}? {SENT_AT_ONCE}")
