"""Looking up the notices that are already in the outbox, for changes that bear on what they say."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from accounts.preferences.categories import LEASES
from core.db.locks import BY_ID
from leases import wording
from notifications import selectors
from notifications.models import Notification
from notifications.outbox import outcomes
from notifications.states import UNSETTLED, Status

KINDS = {heading: kind for kind, heading in wording.HEADINGS.items()}


class StoredNotice(NamedTuple):
    """A notice to one user on one channel."""

    kind: str
    lease_id: UUID
    row: Notification
    is_waiting: bool
    has_gone: bool  # Or it is being sent, and may be past stopping.


def about(source_ids: list[UUID], *, to: UUID | None = None) -> Iterator[StoredNotice]:
    """Those about these leases or payments, to anyone or to one user."""
    rows = selectors.about(source_ids)
    return _read(rows.filter(user=to) if to else rows)


def waiting_for(user_ids: list[UUID]) -> Iterator[StoredNotice]:
    rows = Notification.objects.filter(user__any=user_ids, category=LEASES, withdrawn=False)
    return (each for each in _read(rows.filter(status__in=[Status.PENDING, Status.DIGESTED])) if each.is_waiting)


def withdraw(notices: list[StoredNotice], why: str) -> None:
    if ids := [each.row.id for each in notices if not each.row.sent_at]:
        outcomes.withdraw(Notification.objects.filter(id__any=ids), why)


def _read(rows: QuerySet[Notification]) -> Iterator[StoredNotice]:
    """Oldest first. A notice that was put into a digest has fared as that has."""
    for row, carrier in selectors.with_carriers(list(rows.defer("log").order_by(BY_ID))):
        if kind := KINDS.get(row.content.get("heading", "")):
            yield StoredNotice(
                kind,
                UUID(row.content["entities"][0].removeprefix("lease:")),
                row,
                is_waiting=carrier.status in UNSETTLED and not row.withdrawn,
                has_gone=bool(carrier.sent_at) or carrier.status == Status.PROCESSING,
            )
