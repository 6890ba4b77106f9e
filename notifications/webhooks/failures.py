"""What the answers to a webhook's deliveries say about the webhook itself."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from http.client import responses
from typing import Any

from django.db.models import Q

from core.db import sql
from notifications.channels.base import Fault, SendError
from notifications.delivery.attempts import Send
from notifications.delivery.providers.breaker import THROTTLED_TOO_LONG
from notifications.delivery.providers.redaction import for_monitoring
from notifications.models import WebhookEndpoint
from notifications.states import WEBHOOK

WAS_FAILING = "t.id = ANY(%s) AND failing_since IS NOT NULL"


def record(sends: Sequence[Send], now: datetime) -> None:
    """Mark webhooks that took none of these deliveries as failing, clear the others, and switch off those gone."""
    errors = defaultdict(list)
    working: set[Any] = set()
    for send in sends:
        if send.target.route != WEBHOOK or send.outcome is None:
            continue
        if not isinstance(send.outcome, SendError):
            working.add(send.attempt.row.source_id)
        elif _counts(send.outcome, now - send.attempt.row.scheduled_at):
            errors[send.attempt.row.source_id].append(send.outcome)
    if not errors and not (working and sql.select_values(WebhookEndpoint, ("id",), WAS_FAILING, working)):
        return
    changing = Q(id__in=errors) | Q(id__in=working, failing_since__isnull=False)
    endpoints = list(
        WebhookEndpoint.objects.filter(changing, is_active=True).select_for_update(no_key=True).order_by("id")
    )
    for endpoint in endpoints:
        gone = [error for error in errors[endpoint.id] if error.fault is Fault.DEAD_ADDRESS]
        if endpoint.id in working and not gone:
            endpoint.failing_since, endpoint.last_error = None, ""
        else:
            endpoint.failing_since = endpoint.failing_since or now
            endpoint.last_error = _summary((gone or errors[endpoint.id])[-1].reply)
            endpoint.is_active = not gone
    WebhookEndpoint.objects.bulk_update(endpoints, ["failing_since", "last_error", "is_active"])


def _counts(error: SendError, waited: timedelta) -> bool:
    """A receiver may ask us to slow down, but not for ever."""
    return waited >= THROTTLED_TOO_LONG if error.fault is Fault.THROTTLED else error.fault is not Fault.BUSY


def _summary(reply: str) -> str:
    """Of an answer, only its status: the body is the receiver's, and can repeat any part of the secret URL."""
    if status := re.match(r"HTTP (\d{3})", reply):
        return f"{status[0]} {responses.get(int(status[1]), '')}".strip()
    return for_monitoring(reply)
