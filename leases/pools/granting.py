"""Serving a pool's queue, in the transaction that may have freed something."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from core.actors import Actor
from core.db import bulk
from core.db.transactions import indexed_transaction
from core.jobs import batches, wake_for
from core.observe import audit
from leases.models import EventType, Lease, LeaseRequest, Pool, RequestStatus, Resource, Status
from leases.pools import messages, wording
from leases.pools.board import Board, free_spans, gap_around, members, open_bookings
from leases.pools.locks import lock_pools, try_lock_resources, try_lock_users
from leases.pools.planning import Grant, Queue
from leases.pools.quotas import Span
from leases.scheduling.bookings import Booking
from leases.scheduling.journal import TERM_FIELDS, Journal
from leases.selectors import Policies

SERVE = "leases.serve_pools"  # Beat stores this name in the database.
SWEEP = Actor.sweep(SERVE)
RETRY = timedelta(milliseconds=20)  # After another transaction held a row that was needed.
RECHECK = timedelta(minutes=1)  # Time alone can move a forecast out of a later booking's way.
DUE_TOLERANCE = timedelta(seconds=1)  # A pool that is this nearly due may be due by another host's clock.
MAX_GRANTS = 500  # In one transaction. The sweep goes on from there.
POOL_FIELDS = [field.name for field in Pool._meta.concrete_fields if field.name not in ("id", "type")]


class BusyError(Exception):
    """Another transaction holds, or has just changed, a row that the next step needs."""


def serve_pools(
    types: Collection[str], *, quota_freed: bool = False, every: bool = False, held: Collection[UUID] = ()
) -> None:
    """Grant what can be granted in the pools of these types, and with `quota_freed` in those that a quota holds up.

    `held` are resources whose locks the caller has.
    """
    lock_pools()
    wanted = Q(type__in=types) | Q(held_by_quota=True) if quota_freed else Q(type__in=types)
    for pool in Pool.objects.filter(Q() if every else wanted).order_by("id"):
        serve(pool, held=held)


def due_pools() -> QuerySet[Pool]:
    return Pool.objects.order_by("due_at")


def serve_due_pools() -> int:
    with indexed_transaction(brief=True):
        lock_pools()  # Before their rows, as everyone does.
        return batches.process_due(due_pools(), lambda pools, _: serve(pools[0]), size=1)


def serve(pool: Pool, newcomer: LeaseRequest | None = None, held: Collection[UUID] = ()) -> None:
    """Lapse, move and grant all that is due, and save the pool. The caller holds `lock_pools`."""
    now = timezone.now()
    # Until the pool is due, no request has lapsed and no earlier call has left work undone.
    again, is_due = False, bool(pool.error_at) or not pool.due_at or pool.due_at <= now + RETRY + DUE_TOLERANCE
    try:
        board = Board(pool, now)
        if changed := _mark_members(board):
            board = Board(pool, now)
        if is_due:
            _lapse(board)
        if _move_stranded(board):
            changed, board = True, Board(pool, now)
        if pool.waiting:
            # Whatever frees something serves the queue, so those ahead of a newcomer have had their chance.
            after = newcomer.number - 1 if newcomer and not (is_due or changed or _has_unswept_ends(now)) else 0
            queue = Queue(board)
            grants = queue.grants(MAX_GRANTS, after=after)
            pool.held_by_quota = queue.held_by_quota or (pool.held_by_quota and bool(after))
            again = len(grants) == MAX_GRANTS
            _grant(board, grants, newcomer, held)
    except BusyError:
        again = True
    if not pool.waiting:
        pool.criteria, pool.held_by_quota = {}, False
    if again:
        pool.due_at = now + RETRY
    elif is_due or not pool.waiting or (newcomer and newcomer.lapses_at):
        pool.due_at = _next_look(pool, now)
    bulk.update([pool], POOL_FIELDS)
    wake_for(SERVE, [pool.due_at])


def close(pool: Pool, requests: Sequence[LeaseRequest], state: str, now: datetime, *, announce: bool = True) -> None:
    """Take waiting requests out of the queue. Serve the pool afterwards."""
    for request in requests:
        request.state, request.closed_at = str(state), now
        pool.count_out(request)
    bulk.update(requests, ["state", "closed_at", "lease_id"])
    if announce:
        messages.announce_requests(pool, requests)


def lapsing(pool: Pool) -> QuerySet[LeaseRequest]:
    return LeaseRequest.objects.filter(pool=pool, closed_at=None, lapses_at__isnull=False).order_by("lapses_at")


def _next_look(pool: Pool, now: datetime) -> datetime | None:
    if not pool.waiting:
        return None
    return min(now + RECHECK, lapsing(pool).values_list("lapses_at", flat=True).first() or now + RECHECK)


def _has_unswept_ends(now: datetime) -> bool:
    """The clock alone can free a resource or a quota, a moment before the sweep serves the queue."""
    unswept = Lease.objects.filter(ended_at=None, ends_at__lte=now).exclude(state=Status.GRACE)
    return unswept.order_by("ends_at").values_list("id").first() is not None  # The order holds it to that index.


def _mark_members(board: Board) -> bool:
    """Writers learn from a resource's own row that it has a queue, which costs those without one no query."""
    if unmarked := {resource.id for resource in board.members if not resource.has_queue}:
        locked = try_lock_resources(unmarked)
        members(board.pool.type).filter(id__any=locked).update(has_queue=True)
        if len(locked) < len(unmarked):
            raise BusyError
    return bool(unmarked)


def _lapse(board: Board) -> None:
    pool = board.pool
    if pool.waiting and (lapsed := list(lapsing(pool).filter(lapses_at__lte=board.now)[: batches.BATCH_SIZE])):
        close(pool, lapsed, RequestStatus.LAPSED, board.now)
        messages.tell_lapsed(
            pool, lapsed, board.policy_of(board.members[0]) if board.members else board.policies.default
        )


def _lock_unchanged(wanted: Sequence[tuple[Resource, Span]], now: datetime) -> dict[UUID, Resource]:
    """Lock resources that were read without a lock, and make sure that they are still free for these spans."""
    locked = try_lock_resources(resource.id for resource, _ in wanted)
    gaps = free_spans(locked, now)
    for seen, span in wanted:
        resource = locked.get(seen.id)
        if resource is None or (resource.revision, resource.used_by) != (seen.revision, seen.used_by):
            raise BusyError
        if not gap_around(gaps[seen.id], span):
            raise BusyError
    return locked


def _grant(board: Board, grants: list[Grant], newcomer: LeaseRequest | None, held: Collection[UUID]) -> None:
    if not grants:
        return
    now = board.now
    resources = {each.resource.id: each.resource for each in grants}
    if unlocked := [(each.resource, each.span) for each in grants if each.resource.id not in held]:
        resources |= _lock_unchanged(unlocked, now)
    people = {key for each in grants for key in (each.request.holder_id, each.request.manager_id) if key}
    if (zones := try_lock_users(people)).keys() != people:
        raise BusyError
    journal, leases, waited = Journal(SWEEP, board.policies, serves_pools=False), [], []
    journal.now = now  # The moment at which the leases start.
    for request, resource, (start, end) in grants:
        lease = bulk.build(Lease, starts_at=start, ends_at=end, exclusive=True, created_at=now, updated_at=now)
        lease.resource, lease.holder_id, lease.manager_id = (
            resources[resource.id],
            request.holder_id,
            request.manager_id,
        )
        if request.heartbeat_seconds:
            lease.ends_at, lease.reserved_until = start + timedelta(seconds=request.heartbeat_seconds), end
        journal.arm(lease)
        started = journal.align(lease)
        journal.note(lease, EventType.CREATED, request_id=request.id)
        if started:
            journal.note(lease, EventType.STARTED)
        request.lease_id = lease.id
        leases.append(lease)
        if request != newcomer:  # Its caller has the answer in hand.
            waited.append(lease)
    journal.insert(leases)
    close(
        board.pool,
        [each.request for each in grants],
        RequestStatus.GRANTED,
        now,
        announce=board.policies.have_listeners,
    )
    messages.tell_holders(wording.GRANTED, waited, board.policies, zones)


def _move_stranded(board: Board) -> bool:
    """Move the pool's bookings that have not begun off resources that are out of service. They go before the queue."""
    broken = {resource.id for resource in board.members if not resource.in_service}
    if not broken:
        return False
    stranded = open_bookings(broken).filter(fencing_token=None, ends_at__gt=board.now)
    requests = LeaseRequest.objects.filter(lease_id__in=stranded.values("id"), lease_id__isnull=False)
    moved = False
    for request in requests.order_by("number"):
        moved |= _move(board, request, stranded.filter(id__any=[request.lease_id]))
    return moved


def _move(board: Board, request: LeaseRequest, stranded: QuerySet[Lease]) -> bool:
    lease = stranded.select_related("resource").first()
    if lease is None:
        return False
    booking, previous, quotas = Booking.of(lease), lease.resource, Queue(board).quotas
    span = max(booking.start, board.now), booking.end
    policies = Policies([lease.policy_id, *(resource.policy_id for resource in board.members)])

    def will_do(resource: Resource) -> bool:
        lease.resource = resource
        is_free = gap_around(board.gaps[resource.id], span) and (span[0] > board.now or board.free_until(resource))
        holder_id = lease.holder_id
        return bool(is_free) and (not holder_id or quotas.allows(holder_id, policies.of(lease), span, without=lease.id))

    target = next(filter(will_do, board.suiting(request)), None)
    if target is None:
        return False
    target = _lock_unchanged([(target, span)], board.now)[target.id]
    if not try_lock_resources([previous.id]) or not stranded.filter(revision=lease.revision).exists():
        raise BusyError
    journal = Journal(SWEEP, policies, serves_pools=False)
    journal.rebook(Lease(resource=previous, exclusive=True))
    lease.resource, lease.starts_at = target, span[0]
    journal.arm(lease)
    started = journal.align(lease)
    journal.note(lease, EventType.UPDATED, fields=["resource_id"])
    if started:
        journal.note(lease, EventType.STARTED)
    journal.update([lease], [*TERM_FIELDS, "resource_id"])
    audit.record(SWEEP, "updated", lease, fields=["resource_id"])
    board.take(target, span)
    messages.tell_holders(wording.MOVED, [lease], policies, previous=previous.name)
    return True
