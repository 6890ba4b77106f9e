"""The sweep that writes the weekly summaries."""

from datetime import datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts.auth.scopes import ROLE_SCOPES, Scope
from accounts.models import Category, User
from accounts.preferences.categories import SUMMARY
from accounts.selectors.recipients import load_recipients
from accounts.services.organisation import load_organisation
from core.actors import EVERY_SCOPE
from core.db import bulk
from core.jobs import batches
from core.language import formats
from core.language.speaking import label, phrase
from core.values.localtime import at_hour
from leases.contracts.summary import wording
from leases.contracts.summary.contents import gather
from leases.models import Lease, SummarySchedule
from notifications import outbox

HOUR = 8  # On Mondays, by the manager's clock.
MANAGERS_AT_ONCE = 50  # Each may have thousands of leases, which are read while SQLite's write lock is held.
MIN_GAP = timedelta(days=2)  # More than time zones differ, so that moving west does not bring a second one.
SOURCE_ID = UUID("6c0f4d3e-5b1a-4e52-9a70-1d2b8f7c9e34")  # Of every summary, so that an erasure can find them.
READERS = [role for role, scopes in ROLE_SCOPES.items() if scopes & {Scope.LEASE_READ, EVERY_SCOPE}]


def waiting() -> QuerySet[SummarySchedule]:
    return SummarySchedule.objects.order_by("due_at")


def write_due_summaries() -> int:
    return batches.process_due(waiting(), _write, size=MANAGERS_AT_ONCE)


def enrol_new_managers() -> int:
    """Their first summary is next Monday's. Looking for them here keeps the cost away from writing a lease."""
    managers = Lease.objects.filter(manager__isnull=False).values("manager").distinct()
    known = Exists(SummarySchedule.objects.filter(user=OuterRef("id")))
    new = User.objects.filter(~known, id__in=managers, is_active=True).values_list("id", flat=True)
    if not (people := load_recipients(new[: batches.BATCH_SIZE])):
        return 0
    now = timezone.now()
    rows = [SummarySchedule(user_id=each.id, due_at=_monday_after(now, each.zone)) for each in people.values()]
    with transaction.atomic():
        _install_category()
        SummarySchedule.objects.bulk_create(rows, ignore_conflicts=True)
    return len(rows)


def _install_category() -> None:
    """Not before there is a manager, since everyone's preferences then offer it."""
    Category.objects.bulk_create([SUMMARY], ignore_conflicts=True)


def _write(rows: list[SummarySchedule], now: datetime) -> None:
    """However many Mondays were missed, one summary goes."""
    people = {key: each for key, each in load_recipients(row.user_id for row in rows).items() if each.is_active}
    bulk.delete(SummarySchedule, "user", [row.user_id for row in rows if row.user_id not in people])
    rows = [row for row in rows if row.user_id in people]
    for row in rows:
        row.due_at = _monday_after(max(now, (row.due_at or now) + MIN_GAP), people[row.user_id].zone)
    bulk.update(rows, ["due_at"])
    if not (load_organisation().weekly_summary and (sections := gather(people, now))):
        return
    _install_category()
    staff = set(User.objects.filter(id__any=sections, role__in=READERS).values_list("id", flat=True))
    drafts = [
        outbox.Draft(
            user_id=row.user_id,
            category=SUMMARY.key,
            source_type="summary",
            source_id=SOURCE_ID,
            template=wording.SUMMARY,
            variables={
                "today": phrase(formats.day, now.astimezone(people[row.user_id].zone).date()),
                "sections": sections[row.user_id],
            },
            actions=[_link(row.user_id)] if row.user_id in staff else (),
            send_by=row.due_at,
        )
        for row in rows
        if row.user_id in sections
    ]
    outbox.enqueue(drafts)


def _link(user_id: UUID) -> dict[str, str]:
    page = reverse("admin:leases_lease_changelist", query={"manager__id__exact": user_id})
    return {"label": label(wording.OPEN_LIST), "url": settings.PUBLIC_URL + page}


def _monday_after(moment: datetime, zone: ZoneInfo) -> datetime:
    today = moment.astimezone(zone).date()
    monday = today - timedelta(today.weekday())
    this_week = at_hour(monday, HOUR, zone)
    return this_week if this_week > moment else at_hour(monday + timedelta(weeks=1), HOUR, zone)
