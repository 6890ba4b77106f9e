"""Sources that have been stopped, but have too many messages to withdraw in that transaction.

Their messages are withdrawn in steps. One that falls due before its step is caught here.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple
from uuid import UUID

from core.registry import registered
from notifications.models import Notification


class StoppedSources(NamedTuple):
    source_type: str
    among: Callable[[set[UUID]], Iterable[UUID]]  # It is asked for each claim, so it has to be quick.


def mark_withdrawn(rows: Sequence[Notification]) -> None:
    """Flag the messages of such sources, for the decision to cancel. Nothing is saved."""
    for kind in registered(StoppedSources):
        ids = {row.source_id for row in rows if row.source_type == kind.source_type and row.source_id}
        if ids and (stopped := set(kind.among(ids))):
            for row in rows:
                row.withdrawn |= row.source_id in stopped
