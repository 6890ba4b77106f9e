"""Clean-up between holders.

A resource is marked as used in the step that gives a lease its token, and only a report takes the mark away. So a late
sweep cannot let anyone in early.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.auth.scopes import Scope
from core import records
from core.actors import Actor
from core.db import bulk
from core.errors import Conflict
from core.jobs import batches
from leases.models import EventType, Lease, Resource, Status
from leases.pools import messages, wording
from leases.pools.board import open_bookings
from leases.pools.granting import serve_pools
from leases.pools.planning import cleanup_time
from leases.scheduling.bookings import name_for
from leases.scheduling.journal import Journal
from leases.selectors import Policies
from notifications import outbox

NOTIFY_OVERDUE = "leases.chase_cleanups"  # Beat stores this name in the database.
REPEAT = timedelta(days=1)


def lease_in_use(resource: Resource, now: datetime) -> Lease | None:
    """The lease that has the resource with a token at this moment."""
    running = open_bookings([resource.id]).filter(fencing_token__isnull=False)
    return next((lease for lease in running if not lease.is_over(now)), None)


def note_vacated(resources: Sequence[Resource], now: datetime) -> None:
    """Start the clean-up of those among these locked resources whose last holder has gone."""
    used = {each.id: each for each in resources if each.used_by and not each.cleanup_since}
    if not used:
        return
    for lease in open_bookings(used).filter(fencing_token__isnull=False):
        if not lease.is_over(now):
            used.pop(lease.resource_id, None)
    if vacated := list(used.values()):
        for resource in vacated:
            resource.cleanup_since, resource.due_at = now, now + cleanup_time(resource)
        bulk.update(vacated, ["cleanup_since", "due_at"])
        messages.announce_cleanups("cleanup_needed", vacated)


@transaction.atomic
def report_ready(
    resource_id: UUID, *, actor: Actor, lease_id: UUID | None = None, fencing_token: int | None = None
) -> Resource:
    """Say that the clean-up is done. Naming the lease or its token makes sure that a late report does not count."""
    actor.require(Scope.LEASE_WRITE)
    resource = records.lock(Resource, resource_id)
    name = name_for(resource, actor)
    if not resource.needs_cleanup:
        raise Conflict(f"{name} is not set to need a clean-up.", code="no_cleanup_needed")
    if resource.used_by is None:
        return resource
    # A lease's token changes with its holder, and when tokens are raised.
    tokens = range(resource.used_with_token or 0, resource.last_fencing_token + 1)
    if lease_id not in (None, resource.used_by) or (fencing_token is not None and fencing_token not in tokens):
        message = f"This report is not about the last lease of {name}, so it does not count."
        field = "fencing_token" if lease_id in (None, resource.used_by) else "lease_id"
        raise Conflict(message, field=field, code="stale_report", plain=f"{name} has been used again since then.")
    if lease_in_use(resource, timezone.now()):
        raise Conflict(f"{name} is still leased. Report it ready after its lease has ended.", code="resource_in_use")
    messages.announce_cleanups("ready", [resource])
    _clear(resource)
    records.save_change(resource, "cleaned_up", actor)
    _start_held(resource, actor)
    if resource.has_queue:
        serve_pools([resource.type])
    resource.refresh_from_db()  # It may be in use again.
    return resource


def follow_setting(resource: Resource, actor: Actor) -> None:
    """Bring a locked resource in line with a change of `needs_cleanup` or `cleanup_seconds`."""
    if not resource.needs_cleanup:
        _clear(resource)
        resource.save()
        _start_held(resource, actor)
        return
    if resource.cleanup_since:
        resource.due_at = resource.cleanup_since + cleanup_time(resource)
    elif lease := lease_in_use(resource, timezone.now()):
        resource.used_by, resource.used_with_token = lease.id, resource.used_with_token or lease.fencing_token
    resource.save()


def _clear(resource: Resource) -> None:
    resource.used_by = resource.used_with_token = resource.cleanup_since = resource.due_at = None
    outbox.withdraw([resource.id], "The clean-up is done.")


def _start_held(resource: Resource, actor: Actor) -> None:
    """Give its token to the booking that came due during the clean-up."""
    held = open_bookings([resource.id]).filter(state=Status.ACTIVE, fencing_token=None, ends_at__gt=timezone.now())
    open_ended = open_bookings([resource.id]).filter(state=Status.ACTIVE, fencing_token=None, ends_at=None)
    for lease in (held | open_ended).select_for_update(no_key=True):
        lease.resource = resource
        journal = Journal(actor, Policies.for_leases([lease]))
        journal.take_effect(lease)
        journal.note(lease, EventType.STARTED)
        journal.update([lease])
        messages.tell_holders(wording.READY, [lease], journal.policies)


def overdue() -> QuerySet[Resource]:
    return Resource.objects.order_by("due_at")


def notify_overdue_cleanups() -> int:
    def notify(resources: list[Resource], now: datetime) -> None:
        late = [each for each in resources if each.cleanup_since and not each.deleted_at]
        for resource in resources:
            resource.due_at = now + REPEAT if resource in late else None
        bulk.update(resources, ["due_at"])
        messages.tell_cleanup_overdue(late)
        messages.announce_cleanups("cleanup_overdue", late)

    return batches.process_due(overdue(), notify)
