"""A batch's additions to the history of leases, and the webhooks that they cause."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from core.actors import Actor
from core.db import bulk
from core.db.fields import new_id
from core.observe import metrics
from leases.integrations import monitoring
from leases.models import Lease, LeaseEvent
from notifications.webhooks import events

COLUMNS = ("lease_id", "type", "ends_at", "fencing_token", "details")


class History:
    """Entries are kept as plain rows, since nothing reads them as `LeaseEvent` objects."""

    def __init__(self) -> None:
        self._rows: list[tuple[UUID, str, datetime | None, int | None, dict[str, Any]]] = []  # As `COLUMNS`.
        self._announced: dict[int, Lease] = {}  # By the row's position.
        self._ids: list[UUID] = []

    def add(self, lease: Lease, event_type: str, details: dict[str, Any], *, announce: bool) -> None:
        if announce:
            self._announced[len(self._rows)] = lease
        self._rows.append((lease.id, str(event_type), lease.ends_at, lease.fencing_token, details))

    def store(self, actor: Actor, now: datetime) -> None:
        if self._rows:
            self._ids = [new_id() for _ in self._rows]
            columns = dict(zip(COLUMNS, zip(*self._rows, strict=True), strict=True))
            bulk.insert_columns(
                LeaseEvent, {"id": self._ids, **columns}, at=now, actor_id=actor.user_id, actor_name=actor.name
            )

    def report(self, *, to_webhooks: bool) -> None:
        """Count the stored entries, and announce those that were added for it."""
        metrics.count(monitoring.EVENTS, (row[1:2] for row in self._rows))
        if to_webhooks and self._announced:
            events.emit(self._webhooks())

    def _webhooks(self) -> Iterator[events.Event]:
        for position, lease in self._announced.items():
            _, event_type, ends_at, fencing_token, details = self._rows[position]
            data: dict[str, UUID | datetime | str | int | None] = {
                "lease_id": lease.id,
                "external_id": lease.external_id,
                "resource_id": lease.resource_id,
                "holder_id": lease.holder_id,
                "starts_at": lease.starts_at,
                "ends_at": ends_at,
                "fencing_token": fencing_token,
            }
            if cancel_by := details.get("cancel_by") or lease.cancel_by:
                data["cancel_by"] = str(cancel_by)
            yield events.Event(f"lease.{event_type}", data, self._ids[position])
