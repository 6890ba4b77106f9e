"""What the front page says about pools."""

from collections.abc import Iterator

from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from accounts.auth.scopes import Scope
from core.admin.dashboard import Dashboard, Link
from core.admin.display import url_of
from core.admin.search import Hit
from core.admin.today import Concern, Line, Topic, counted
from core.values.durations import roughly
from core.values.text import count_of
from leases.admin.pools.pages import pool_url
from leases.models import Pool, Resource
from leases.pools.board import members
from leases.pools.planning import cleanup_time

MAX_POOLS = 10


def cleanups(request: HttpRequest) -> Iterator[Line]:
    now = timezone.now()

    def hit(resource: Resource) -> Hit:
        waited = roughly((now - (resource.cleanup_since or now)).total_seconds())
        url = pool_url(resource.type) if resource.type else url_of(resource)
        is_late = resource.cleanup_since and resource.cleanup_since + cleanup_time(resource) <= now
        return Hit(resource.name, url, [f"For {waited}"], "Overdue" if is_late else "", "warn")

    rows = Resource.objects.filter(due_at__isnull=False, cleanup_since__isnull=False, deleted_at=None)
    one, many = "resource awaits its clean-up", "resources await their clean-up"
    return counted(rows.order_by("cleanup_since"), one, many, reverse("admin:pools"), hit)


def queues(request: HttpRequest) -> Iterator[Line]:
    for pool in Pool.objects.filter(waiting__gt=0).order_by("-waiting").defer("criteria")[:MAX_POOLS]:
        text = f"{count_of(pool.waiting, 'request')} {'waits' if pool.waiting == 1 else 'wait'} for {pool.type}"
        is_stuck = not members(pool.type).filter(in_service=True).exists()
        yield Line(f"{text}, and none is in service." if is_stuck else f"{text}.", pool_url(pool.type))


DASHBOARD = Dashboard(
    concerns=[
        Concern(Topic.WAITING, Scope.LEASE_READ, "Resources that await a clean-up", cleanups),
        Concern(Topic.WAITING, Scope.LEASE_READ, f"The {MAX_POOLS} longest queues for a pool", queues),
    ],
    links=[Link(Scope.LEASE_READ, "Pools", "admin:pools", "Leases")],
)
