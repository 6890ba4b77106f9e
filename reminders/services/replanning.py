"""Planning stored reminders again, after a change to someone's hours or to the organisation's."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.selectors.groups import keys_by_user
from accounts.services.organisation import load_calendar
from core.db import bulk, keyset
from core.jobs import wake_for
from core.jobs.batches import BATCH_SIZE, in_batches
from notifications import outbox
from reminders.appointments.following import follow_change
from reminders.models import WITH_RECIPIENTS, Reminder, Status
from reminders.scheduling import hours, planning
from reminders.scheduling.firing import DUTY
from reminders.selectors import naming_groups, unfinished_reminders

_MOVABLE = ~Q(lead_times=()) | Q(repeat_minutes__isnull=False) | Q(max_lateness_seconds__isnull=False)
_FIELDS = [
    *hours.FIELDS,
    *("working_calendar", "next_at", "event_at", "skipped_until", "status", "due_at", "finished_at"),
    *("snoozed_until", "repeat_at", "awaited_id", "acknowledged_at", "revision", "updated_at"),
]


def replan_batch(after: UUID | None) -> UUID | None:
    # A finished one-off comes back if its day is no longer skipped, or if it is moved to a later one.
    unfinished = ~Q(status=Status.COMPLETED)
    by_calendar = ~Q(working_calendar="") & (unfinished | Q(recurrence="", trigger_time__gt=timezone.now()))
    rows = Reminder.objects.filter(by_calendar | (_MOVABLE & Q(status=Status.ACTIVE, deleted_at=None)))
    batch = next(keyset.batches(rows.select_for_update(no_key=True), BATCH_SIZE, after=after), [])
    _replan(batch)
    return batch[-1].id if len(batch) == BATCH_SIZE else None


def replan_for_users(user_ids: Collection[UUID], **kwargs: object) -> None:
    wanted = set(map(str, user_ids))
    shared = unfinished_reminders().filter(WITH_RECIPIENTS, _MOVABLE, due_at__isnull=False)
    if len(wanted) == 1:
        shared = shared.filter(recipients__contains=next(iter(wanted)))
    ids = {key for key, named in shared.values_list("id", "recipients") if wanted.intersection(named)}
    ids.update(_movable_ids(unfinished_reminders().filter(user__any=user_ids)))
    if keys := set().union(*keys_by_user(user_ids).values()):
        ids.update(_movable_ids(naming_groups(keys)))
    _replan_ids(ids)


def replan_for_group(key: str, user_ids: Collection[UUID], **kwargs: object) -> None:
    _replan_ids(_movable_ids(naming_groups([key])), joined=user_ids)


def _movable_ids(rows: QuerySet[Reminder]) -> list[UUID]:
    return list(rows.filter(_MOVABLE).values_list("id", flat=True))


def _replan_ids(ids: Collection[UUID], joined: Collection[UUID] | None = None) -> None:
    for some in in_batches(sorted(ids)):
        _replan(list(Reminder.objects.filter(id__any=some).order_by("id").select_for_update(no_key=True)), joined)


def _replan(batch: list[Reminder], joined: Collection[UUID] | None = None) -> None:
    reminders, now = [each for each in batch if not each.error_at], timezone.now()
    before = [[getattr(each, name) for name in _FIELDS] for each in reminders]
    moved = []
    if by_calendar := [each for each in reminders if each.working_calendar]:
        text = load_calendar().as_text()
        stale = [each for each in by_calendar if each.working_calendar != text]
        moved = [each for each in stale if planning.adopt_calendar(each, text, now)]
        outbox.withdraw([each.id for each in moved], "The working days changed.")
    for reminder in moved:
        reminder.revise()
    if joined and not moved:
        hours.plan_for_new_members(reminders, now, joined)
    else:
        hours.plan_all(reminders, now)
    for reminder in reminders:
        if reminder.next_at or reminder.status != Status.COMPLETED:
            planning.settle(reminder, now)
    changed = [each for each, old in zip(reminders, before, strict=True) if old != [getattr(each, n) for n in _FIELDS]]
    bulk.update(changed, _FIELDS)
    follow_change(moved, now)
    wake_for(DUTY, (reminder.due_at for reminder in changed))
