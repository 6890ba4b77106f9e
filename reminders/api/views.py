from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.auth.scopes import Scope
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, is_first_page, page_of, paginate
from core.api.records import READS, WRITES, RecordViewSet, record_operations
from core.errors import Conflict, Invalid, Problem
from core.values.localtime import to_utc, zone
from reminders import history
from reminders.api.serializers import (
    HistoryEntryOutput,
    PreviewInput,
    PreviewOutput,
    ReminderInput,
    ReminderOutput,
    ReminderQuery,
    SnoozeInput,
    TriggeredOutput,
)
from reminders.models import Reminder, Status
from reminders.scheduling.forecast import forecast
from reminders.scheduling.planning import checked_timetable
from reminders.selectors import find_reminder, matching, newest_reminders, visible_reminders
from reminders.services import controls, previewing
from reminders.services.reminders import create_reminders, delete_reminder, restore_reminder, update_reminder
from reminders.services.warnings import warnings_for_caller

CONTROL = Operation(Scope.REMINDER_WRITE, own=True, response=ReminderOutput)
ON_DELETED_TOO = ("history", "restore")
SILENCING = ("pause", "cancel", "skip", "acknowledge")  # Whoever asks for these needs no warning that less is sent.


class ReminderViewSet(RecordViewSet[Reminder]):
    operations = record_operations(
        read=Scope.REMINDER_READ,
        write=Scope.REMINDER_WRITE,
        own=[*READS, *WRITES],
        body=ReminderInput,
        query=ReminderQuery,
        response=ReminderOutput,
    )

    def visible(self) -> QuerySet[Reminder]:
        deleted = None if self.action in ON_DELETED_TOO else False
        return visible_reminders(self.actor, str(self.operation.scope), deleted=deleted)

    def find_by_id(self, record_id: UUID) -> Reminder:
        if self.action in ON_DELETED_TOO:
            return super().find_by_id(record_id)
        return find_reminder(record_id, self.actor, str(self.operation.scope))

    def create_many(self, items: Sequence[dict[str, Any] | Problem]) -> Sequence[Reminder | Problem]:
        return create_reminders(items, actor=self.actor)

    def change(self, record: Reminder, values: dict[str, Any]) -> Reminder:
        given = str(self.ignored.get("status", record.status)).lower()
        if given != record.status and {given, record.status} != {Status.ACTIVE, Status.COMPLETED}:
            raise Conflict(f"It is {record.status}. Use pause, resume or cancel to change that.", field="status")
        return update_reminder(record.id, values, actor=self.actor)

    def remove(self, record: Reminder) -> None:
        delete_reminder(record.id, actor=self.actor)

    def warnings_for(self, saved: Sequence[Reminder]) -> Mapping[UUID, Sequence[str]]:
        return {} if self.action in SILENCING else warnings_for_caller(saved, self.actor)

    def list(self, request: Request) -> dict[str, Any]:
        """List reminders. The newest come first, unless a time range gives the order."""
        filters, size = dict(self.query), self.query["page_size"]
        if not filters["deleted"] and is_first_page(filters, "deleted", "user_id"):
            return page_of(newest_reminders(self.actor, filters.get("user_id"), size + 1), size)
        page = {name: filters.pop(name, None) for name in ("cursor", "page_size")}
        rows = visible_reminders(self.actor, Scope.REMINDER_READ, deleted=filters.pop("deleted"))
        if not self.actor.can(Scope.REMINDER_READ):
            filters.setdefault("user_id", self.actor.user_id)
        ranges = {name.partition("__")[0] for name in filters}
        order = "due_at" if "due_at" in ranges else "-finished_at" if "finished_at" in ranges else "-id"
        first = "-status" if filters.keys() == {"status"} else ""
        return paginate(matching(rows, filters), page, order, first)

    @action(detail=False, methods=["post"])
    @Operation(Scope.REMINDER_READ, own=True, body=PreviewInput, response=PreviewOutput, writes=False)
    def preview(self, request: Request) -> dict[str, Any]:
        """Expand a schedule without storing it, and list the messages to come.

        Occurrences count from `trigger_time`, which may be past.
        With `user_id`, `channels`, `recipients` or `escalate_to_id`, the warnings include those that saving would give.
        """
        count = self.body.pop("count")
        previewing.require_right_to_try(self.body, self.actor)
        trial = previewing.build_trial(self.body, self.body.get("user_id", self.actor.user_id))
        schedule = checked_timetable(trial).schedule
        warnings = schedule.warnings()
        now = timezone.now()
        refusal = previewing.plan_trial(trial, now)
        trial.personal = trial.user_id == self.actor.user_id
        private = not self.actor.can(Scope.USER_READ) and (trial.reaches_others or not trial.personal)
        if "user_id" in self.body or trial.channels or trial.reaches_others:
            warnings += [refusal] if refusal else warnings_for_caller([trial], self.actor).get(trial.id, ())
        return {
            "occurrences": schedule.occurrences(count),
            "messages": [] if refusal else forecast(trial, now, count, private=private),
            "timezone": schedule.zone.key,
            "recurrence_text": schedule.describe(),
            "warnings": warnings,
        }

    @action(detail=True)
    @Operation(Scope.REMINDER_READ, own=True, query=PageQuery, response=HistoryEntryOutput, paged=True, replica=True)
    def history(self, request: Request, id: UUID) -> dict[str, Any]:
        """List its changes and firings, newest first, with each message's outcome. It may have been deleted."""
        return history.page(self.get_object(), self.query, self.actor)

    @action(detail=True, methods=["post"])
    @CONTROL
    def restore(self, request: Request, id: UUID) -> Reminder:
        """Bring back a deleted reminder."""
        return restore_reminder(id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @CONTROL
    def pause(self, request: Request, id: UUID) -> Reminder:
        """Stop firing until it is resumed. Its unsent messages are withdrawn."""
        return controls.pause_reminder(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @CONTROL
    def resume(self, request: Request, id: UUID) -> Reminder:
        """Go on after a pause or a cancellation. A rule continues from now; a one-off that is past goes late."""
        return controls.resume_reminder(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @CONTROL
    def cancel(self, request: Request, id: UUID) -> Reminder:
        """End it. Its unsent messages are withdrawn."""
        return controls.cancel_reminder(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @CONTROL
    def skip(self, request: Request, id: UUID) -> Reminder:
        """Leave out the next occurrence."""
        return controls.skip_next(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @CONTROL
    def acknowledge(self, request: Request, id: UUID) -> Reminder:
        """Mark the latest occurrence as done, which ends its repeats."""
        return controls.acknowledge_reminder(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.REMINDER_WRITE, own=True, body=SnoozeInput, response=ReminderOutput)
    def snooze(self, request: Request, id: UUID) -> Reminder:
        """Be silent for a while, then remind again. One that has not fired yet has its first firing put off.

        Firings that fall within the snooze are merged into the one message at its end.
        """
        if "minutes" in self.body and "until" in self.body:
            raise Invalid("Give `minutes` or `until`, not both.", field="until")
        by = timedelta(minutes=self.body.get("minutes", 0)) or controls.DEFAULT_SNOOZE
        reminder, until = self.get_object(), self.body.get("until")
        if until and until.tzinfo is None:
            until = to_utc(until, zone(self.body["timezone"] or reminder.timezone))
        return controls.snooze_reminder(reminder.id, by=by, until=until, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.REMINDER_WRITE, own=True, response=TriggeredOutput)
    def trigger(self, request: Request, id: UUID) -> Response:
        """Fire once more, now. The schedule stays as it is."""
        reminder = self.get_object()
        occurrence = controls.trigger_reminder(reminder.id, actor=self.actor)
        warnings = warnings_for_caller([previewing.as_triggered(reminder)], self.actor).get(reminder.id)
        return self.respond(occurrence, 200, warnings=warnings)
