"""Events for outgoing webhooks. Each becomes a notification for every endpoint that wants it."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

import orjson
from django.utils import timezone

from core.db import bulk, sql
from core.db.fields import new_id
from core.jobs import wake
from core.observe import logs
from core.registry import registered
from notifications.models import Notification, WebhookEndpoint
from notifications.outbox import reporting
from notifications.states import WEBHOOK, sender_duty

ENVELOPE_VERSION = 1
# A column for `core.db.sql`. A caller that has just read it as false need not call `emit`.
ANY_ENDPOINT = f"(EXISTS (SELECT 1 FROM {WebhookEndpoint._meta.db_table} AS e WHERE e.is_active))"  # noqa: S608


class EventTypes(NamedTuple):
    """What an app registers so that endpoints can subscribe to `prefix.name`, for each name."""

    prefix: str
    names: Iterable[str]


class Event(NamedTuple):
    type: str
    data: Mapping[str, Any]  # Ids, times and states. No addresses and no message text.
    id: UUID | None = None  # By default, a new one.
    correlation_id: str = ""  # By default, the id of the current request.


def event_types() -> list[str]:
    return sorted(f"{prefix}.{name}" for prefix, names in registered(EventTypes) for name in names)


def emit(events: Iterable[Event]) -> None:
    """Call this in the transaction that causes the events. With no endpoint set up, a generator is never run."""
    endpoints = sql.select(WebhookEndpoint, "is_active")
    if endpoints:
        write(events, endpoints)


def write(events: Iterable[Event], endpoints: list[WebhookEndpoint]) -> list[Notification]:
    now = timezone.now()
    rows = []
    wanting = cache(lambda event_type: [endpoint for endpoint in endpoints if endpoint.wants(event_type)])
    for event in events:
        if not wanting(event.type):
            continue
        event_id, correlation_id = str(event.id or new_id()), event.correlation_id or logs.request_id.get()
        envelope = {
            "version": ENVELOPE_VERSION,
            "id": event_id,
            "type": event.type,
            "timestamp": now,
            "correlation_id": correlation_id or event_id,
            "data": event.data,
        }
        body = orjson.dumps(envelope, default=str, option=orjson.OPT_UTC_Z).decode()
        rows += [
            bulk.build(
                Notification,
                channel=WEBHOOK,
                category=event.type,
                source_type=WEBHOOK,
                source_id=endpoint.id,
                event_id=event_id,
                request_id=correlation_id,
                content={"subject": event.type, "text": body},
                due_at=now,
            )
            for endpoint in wanting(event.type)
        ]
    if rows:
        bulk.insert(rows)
        reporting.created(rows)
        wake(sender_duty(WEBHOOK))
    return rows
