"""Joining and leaving a pool's queue, and where a request stands in it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from accounts.auth.api_keys import person_behind
from accounts.auth.scopes import Scope
from accounts.services.locks import lock_named_users
from core import records
from core.actors import Actor
from core.db import bulk
from core.errors import Conflict, Forbidden, Invalid
from core.jobs.batches import delete_batch
from core.observe import audit
from leases import terms
from leases.models import Lease, LeaseRequest, Pool, RequestStatus
from leases.pools import messages
from leases.pools.admission import check_not_too_far_ahead
from leases.pools.board import Board, Criteria, members, waiting
from leases.pools.granting import close, lapsing, serve
from leases.pools.locks import lock_pools
from leases.pools.planning import Forecast, Queue
from leases.scheduling.planning import JUST_NOW
from leases.selectors import Policies, visible_resources

MAX_CRITERIA = 200  # Different combinations of location and metadata among one pool's waiting requests.
MAX_OWN_WAITING = 100  # For a person who asks for themselves.
ESTIMATED_SINGLY = 50  # Further back, an estimate goes by the queue's average.
KEPT = timedelta(days=90)
PRUNE = "leases.prune_requests"  # Beat stores this name in the database.


class Standing(NamedTuple):
    position: int | None = None  # The first in line has 1.
    estimated_start: datetime | None = None
    over_quota: bool = False


def visible_requests(actor: Actor, scope: str) -> QuerySet[LeaseRequest]:
    requests = LeaseRequest.objects.select_related("pool")
    return requests if actor.can(scope) else requests.filter(holder=actor.user_id)


@transaction.atomic
def create_request(values: dict[str, Any], *, actor: Actor) -> LeaseRequest:
    """Grant it at once, or put it at the end of the queue.

    It needs `resource_type`, `duration_seconds` and, from anyone but the holder, `holder_id`. It may have `starts_at`,
    `lapses_at`, `heartbeat_seconds`, `location`, `metadata` and `manager_id`.
    """
    request = _read(values, actor)
    _check_possible(request, values["resource_type"], actor)
    lock_pools()
    pool, _ = Pool.objects.get_or_create(type=values["resource_type"])
    if request.self_service and _waiting_for(request.holder_id) >= MAX_OWN_WAITING:
        raise Conflict(f"You already have {MAX_OWN_WAITING} requests waiting.", code="too_many_requests")
    pool.last_number += 1
    request.pool, request.number, request.created_at = pool, pool.last_number, timezone.now()
    request.criteria_key = _criteria_key(pool, Criteria.of(request))
    pool.count_in(request)
    bulk.insert([request])
    audit.record(actor, "created", request)
    serve(pool, newcomer=request)
    request.refresh_from_db(fields=["state", "closed_at", "lease_id"])
    if request.closed_at is None:
        messages.announce_requests(pool, [request])
    return request


def _waiting_for(holder_id: UUID) -> int:
    return LeaseRequest.objects.filter(holder=holder_id, closed_at=None).count()


def _read(values: dict[str, Any], actor: Actor) -> LeaseRequest:
    now, for_anyone = timezone.now(), actor.can(Scope.LEASE_WRITE)
    holder_id, manager_id = values.get("holder_id") or person_behind(actor), values.get("manager_id")
    if not for_anyone and (manager_id or actor.user_id is None or holder_id != actor.user_id):
        actor.require(Scope.LEASE_WRITE, field="manager_id" if manager_id else "holder_id")
    if holder_id is None:
        raise Invalid("Say who is to hold the lease.", field="holder_id", code="no_holder")
    users = lock_named_users([holder_id, manager_id])
    for field, key in (("holder_id", holder_id), ("manager_id", manager_id)):
        if key and key not in users:
            raise Invalid("No such user.", field=field)
    seconds, start, lapses_at = values["duration_seconds"], values.get("starts_at"), values.get("lapses_at")
    terms.check_duration(seconds, "duration_seconds")
    records.check_lengths(LeaseRequest, values)
    if start and start < now - JUST_NOW:
        raise Invalid("The start is in the past. Leave it out to ask for as soon as possible.", field="starts_at")
    if lapses_at and lapses_at <= now:
        raise Invalid("The request would have lapsed already. Give a time in the future.", field="lapses_at")
    request = bulk.build(LeaseRequest, holder_id=holder_id, manager_id=manager_id, duration_seconds=seconds)
    request.location, request.metadata = values.get("location", ""), values.get("metadata") or {}
    request.heartbeat_seconds = values.get("heartbeat_seconds")
    if request.heartbeat_seconds is not None and not 1 <= request.heartbeat_seconds <= seconds:
        raise Invalid("This must be from 1 to duration_seconds.", field="heartbeat_seconds")
    request.self_service, request.lapses_at = not for_anyone, lapses_at
    if start and start > now:
        request.starts_at, request.ends_at = start, start + request.duration
        request.lapses_at = min(start, lapses_at or start)
    return request


def _check_possible(request: LeaseRequest, resource_type: str, actor: Actor) -> None:
    """Refuse what no resource could grant even if it were free, since it would wait for ever."""
    resources = list(members(resource_type)) if resource_type else []
    if not resources:
        known = visible_resources(actor, Scope.LEASE_READ).filter(exclusive=True).exclude(type="").order_by("type")
        names = ", ".join(known.values_list("type", flat=True).distinct()[:20])
        message = f"No exclusive resource has the type {resource_type}." + (f" There are: {names}." if names else "")
        raise Invalid(message, field="resource_type", code="no_such_pool")
    policies, now = Policies(each.policy_id for each in resources), timezone.now()
    examples = {each.policy_id: each for each in resources}
    policy_of = {key: policies.of_resource(each) for key, each in examples.items()}
    if request.self_service and not any(policy.holder_can_book for policy in policy_of.values()):
        raise Forbidden("This pool's policy does not let you ask for yourself.", field="resource_type")
    for field, criteria in (
        ("location", Criteria.of(request)._replace(metadata={})),
        ("metadata", Criteria.of(request)),
    ):
        resources = [each for each in resources if criteria.match(each, policy_of[each.policy_id])]
        if not resources:
            raise Invalid(f"No resource of the type {resource_type} has this {field}.", field=field, code="no_match")

    start = request.starts_at or now
    lease = Lease(starts_at=start, ends_at=start + request.duration)

    def check(policy_id: UUID | None) -> None:
        try:
            terms.check_length(lease, policy_of[policy_id])
        except Invalid as problem:
            raise Invalid(problem.message, field="duration_seconds", code=problem.code) from None
        check_not_too_far_ahead(start, policy_of[policy_id], now)

    verdicts = records.attempt_each({each.policy_id for each in resources}, check)
    if not records.accepted(verdicts):
        records.only(verdicts)


def _criteria_key(pool: Pool, criteria: Criteria) -> int:
    for key, values in pool.criteria.items():
        if Criteria(*values) == criteria:
            return int(key)
    if len(pool.criteria) >= MAX_CRITERIA:
        in_use = set(pool.requests.filter(closed_at=None).values_list("criteria_key", flat=True).distinct())
        pool.criteria = {key: values for key, values in pool.criteria.items() if int(key) in in_use}
    if len(pool.criteria) >= MAX_CRITERIA:
        message = f"This pool's waiting requests already narrow it in {MAX_CRITERIA} different ways."
        raise Conflict(message, field="metadata", code="too_many_criteria")
    pool.criteria[str(pool.last_number)] = list(criteria)
    return pool.last_number


@transaction.atomic
def withdraw_request(request_id: UUID, *, actor: Actor) -> LeaseRequest:
    """Leave the queue. Doing so again, or after it has lapsed, changes nothing."""
    lock_pools()
    request, now = records.fetch(visible_requests(actor, Scope.LEASE_WRITE), id=request_id), timezone.now()
    if request.state == RequestStatus.GRANTED:
        message = f"This request has been granted. Cancel its lease, {request.lease_id}, to give the resource back."
        raise Conflict(
            message, code="request_granted", plain="This request has been granted. Release its lease instead."
        )
    if request.status_at(now) == RequestStatus.WAITING:
        close(request.pool, [request], RequestStatus.WITHDRAWN, now)
        audit.record(actor, "withdrawn", request)
        serve(request.pool)
    return request


def withdraw_for_users(user_ids: Collection[UUID], **kwargs: object) -> None:
    """People who have left lose their places."""
    theirs = LeaseRequest.objects.filter(holder__any=user_ids, closed_at=None)
    if theirs.exists():
        lock_pools()
        pools = list(Pool.objects.filter(id__in=theirs.values("pool")))
        for pool in pools:
            close(pool, list(theirs.filter(pool=pool)), RequestStatus.WITHDRAWN, timezone.now())
            serve(pool)


def prune_requests() -> int:
    """A request stays for as long as its lease runs on, because a move goes by what it asked for."""
    running = Lease.objects.filter(id=OuterRef("lease_id"), ended_at=None)
    return delete_batch(LeaseRequest.objects.filter(~Exists(running), closed_at__lt=timezone.now() - KEPT))


def standings(requests: Sequence[LeaseRequest], now: datetime) -> dict[UUID, Standing]:
    """Where each request stands, by its id. Load them with their pools."""
    found = dict.fromkeys((request.id for request in requests), Standing())
    queued = sorted(
        (each for each in requests if each.status_at(now) == RequestStatus.WAITING), key=lambda each: each.number
    )
    for pool in {request.pool for request in queued}:
        queue, forecast = Queue(Board(pool, now)), None
        for request in (each for each in queued if each.pool_id == pool.id):
            position, suiting = _position(pool, request, now), queue.board.suiting(request)
            over_quota = bool(suiting) and not queue.within_quota(request, suiting)
            estimate = None
            if position <= ESTIMATED_SINGLY and not request.starts_at:
                forecast = forecast or Forecast(queue)
                forecast.plan_up_to(request.number + 1)
                estimate = forecast.starts.get(request.id)
            elif suiting and not (over_quota or request.starts_at):
                estimate = _rough_start(pool, position, len(suiting), now)
            found[request.id] = Standing(position, estimate, over_quota)
    return found


def _position(pool: Pool, request: LeaseRequest, now: datetime) -> int:
    is_due = pool.due_at and pool.due_at <= now  # Otherwise none of those in its totals has lapsed.
    if request.number == pool.last_number and not is_due:
        return pool.waiting
    ahead: int = sum(total for block, total in pool.waiting_by_block.items() if int(block) < request.block)
    if ahead and is_due:
        ahead -= lapsing(pool).filter(lapses_at__lte=now, number__lt=request.block).count()
    return ahead + waiting(pool, now).filter(number__gte=request.block, number__lt=request.number).count() + 1


def _rough_start(pool: Pool, position: int, resources: int, now: datetime) -> datetime | None:
    seconds = pool.waiting_seconds / max(pool.waiting, 1) * position / resources
    return now + timedelta(seconds=int(seconds)) if seconds <= terms.MAX_DURATION else None
