"""The duty that reads subscribed calendars. It claims one, reads it outside any transaction, and stores the outcome."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.actors import Actor
from core.errors import Invalid, Problem
from core.jobs import batches, stopping
from core.jobs.runner import record_heartbeat
from core.models import ImportSource
from reminders.models import CalendarSubscription

logger = logging.getLogger(__name__)

DUTY = "reminders.calendars"
SOURCE_KIND = "subscription"
EVERY = timedelta(minutes=5)
# Each request and each batch renews it. After a kill, new and moved events stay unknown for this long.
CLAIM = timedelta(minutes=2)
SHOWN = 20  # Rejected events that a subscription keeps.

_ACTOR = Actor.sweep(DUTY)


class _Interrupted(Exception):
    pass


def _queue() -> QuerySet[CalendarSubscription]:
    return CalendarSubscription.objects.order_by("due_at")


def next_due(horizon: datetime) -> datetime | None:
    return batches.next_due(_queue(), horizon)


def source_of(subscription: CalendarSubscription) -> ImportSource:
    return ImportSource(id=subscription.id, kind=SOURCE_KIND, name=subscription.name)


def read_next() -> int:
    with transaction.atomic():
        now = timezone.now()
        subscription = _queue().filter(due_at__lte=now).select_for_update(skip_locked=True, no_key=True).first()
        if subscription is None:
            return 0
        subscription.claims, subscription.due_at = subscription.claims + 1, now + CLAIM
        subscription.save(update_fields=["claims", "due_at"])
    try:
        outcome = _read(subscription) | {"read_at": timezone.now(), "failing_since": None, "last_error": ""}
    except _Interrupted:
        _claimed(subscription).update(due_at=timezone.now())
        return 1
    except Problem as problem:
        outcome = _failure(subscription, problem.message)
    except batches.DATABASE_TROUBLE:
        raise
    except Exception:
        logger.exception("Calendar subscription %s could not be read", subscription.id)
        outcome = _failure(subscription, "Duebell met an error of its own. The server's log has the details.")
    _claimed(subscription).update(**outcome, requested=False, due_at=timezone.now() + EVERY)
    return 1


def _claimed(subscription: CalendarSubscription) -> QuerySet[CalendarSubscription]:
    return CalendarSubscription.objects.filter(id=subscription.id, claims=subscription.claims)


def _failure(subscription: CalendarSubscription, cause: str) -> dict[str, Any]:
    return {"failing_since": subscription.failing_since or timezone.now(), "last_error": cause[:500], "validators": {}}


def _read(subscription: CalendarSubscription) -> dict[str, Any]:
    # These load icalendar and the import engine, which an installation without subscriptions does without.
    from core.transfer.imports import Options
    from core.transfer.imports.loading import bulk_load_settings
    from reminders.calendars import fetching, importing

    def keep_claim(done: int = 0, total: int = 0) -> None:
        record_heartbeat(DUTY)
        if stopping.is_set() or not _claimed(subscription).update(due_at=timezone.now() + CLAIM):
            raise _Interrupted

    source = source_of(subscription)
    source.settings = _settings(subscription)
    answer = fetching.fetch(subscription.url, subscription.validators, keep_claim)
    if answer.data is None:
        return {}
    if not answer.data.strip():
        raise Invalid("The answer was empty.")
    calendar = importing.read_events(answer.data)
    with bulk_load_settings():
        result = importing.import_calendar(calendar, source, Options(), _ACTOR, keep_claim, is_feed=True)
    summary = result.counts | result.figures | {"notes": result.notes, "warnings": result.warnings}
    summary["rejections"] = [result.causes[number] for number in sorted(result.causes)[:SHOWN]]
    return {"validators": answer.validators, "summary": summary}


def _settings(subscription: CalendarSubscription) -> dict[str, Any]:
    user = subscription.user
    if user and user.deleted_at:
        raise Invalid("The person whom it reminds has been deleted. Choose another.")
    return {
        "user_id": user and str(user.id),
        "attendees": subscription.attendees,
        "ask_to_confirm": subscription.ask_to_confirm,
        "timezone": subscription.timezone or (user.timezone if user else ""),
        "lead_times": " ".join(subscription.lead_times),
        "channels": " ".join(subscription.channels),
    }
