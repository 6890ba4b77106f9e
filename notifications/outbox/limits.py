"""Limits on how many messages one user gets on one channel in an hour."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from django.conf import settings

from accounts.models import Category
from core.db import counters
from core.db.transactions import on_rollback
from notifications.models import Notification

HOUR = 3600
# Messages in required categories are counted apart, and only so that a caller's loop ends somewhere.
REQUIRED_FACTOR = 10


class Excess(NamedTuple):
    row: Notification
    limit: int
    lifts_at: datetime


def count(rows: Sequence[Notification], categories: Mapping[str, Category]) -> list[Excess]:
    """Count each row against its limit, for as long as the transaction commits. Return those that are over it."""
    hourly = settings.HOURLY_LIMITS
    limited = [row for row in rows if hourly.get(row.channel)]
    required = {key for key, category in categories.items() if category.required}
    asks = [_ask(row, hourly[row.channel], row.category in required) for row in limited]
    over, taken = [], []
    for row, (key, limit, _, _), grant in zip(limited, asks, counters.take_many(asks), strict=True):
        row.counted = bool(grant.granted)
        if row.counted:
            taken.append((key, 1))
        else:
            over.append(Excess(row, limit, datetime.fromtimestamp(grant.resets_at, UTC)))
    if taken:
        on_rollback(lambda: counters.give_back(taken))
    return over


def _ask(row: Notification, limit: int, required: bool) -> counters.Ask:
    key = f"{row.channel}:{row.user_id}"
    return (f"{key}:required", limit * REQUIRED_FACTOR, HOUR, 1) if required else (key, limit, HOUR, 1)
