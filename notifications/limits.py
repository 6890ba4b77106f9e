"""Limits on how many messages one user gets on one channel in an hour."""

from collections.abc import Sequence
from datetime import UTC, datetime

from django.conf import settings

from core import counters
from notifications.models import Notification

HOUR = 3600


def count(rows: Sequence[Notification]) -> list[tuple[Notification, datetime]]:
    """Count each row against its limit. Return those that are over it, each with the time at which it lifts."""
    limits = settings.HOURLY_LIMITS
    limited = [row for row in rows if limits.get(row.channel)]
    grants = counters.take_many([(f"{row.channel}:{row.user_id}", limits[row.channel], HOUR, 1) for row in limited])
    over = []
    for row, grant in zip(limited, grants, strict=True):
        row.counted = bool(grant.granted)
        if not row.counted:
            over.append((row, datetime.fromtimestamp(grant.resets_at, UTC)))
    return over
