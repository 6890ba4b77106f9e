"""Rate limits. `RATE_LIMITS` holds those of users and anonymous callers. An API key has its own or none."""

import math
import time
from typing import Any

from django.conf import settings
from django.core import checks
from django.http import HttpRequest
from django.urls import get_resolver
from rest_framework.throttling import BaseThrottle

from accounts.auth.lockout import hashed_address
from core.db import counters
from core.errors import TooMany


class CallerThrottle(BaseThrottle):
    def allow_request(self, request: Any, view: Any) -> bool:
        actor = view.actor
        if actor.kind == "key" or actor.key_id:
            if actor.rate_limit:
                _spend(actor.key_id or actor.id, "key", (actor.rate_limit, 60), view.headers)
            return True
        route = f"{view.basename}_{view.action}"
        if actor.id is None:
            limit_anonymous(request, route, view.headers)
            return True
        if route not in settings.RATE_LIMITS:
            route = "write" if view.operation.writes and request.method not in ("GET", "HEAD") else "read"
        if rate := settings.RATE_LIMITS[route]:
            _spend(actor.id, route, rate, view.headers)
        return True


def limit_anonymous(request: HttpRequest, route: str, headers: dict[str, str]) -> None:
    """Callers without credentials count by address, and only on routes that have a limit of their own."""
    if rate := settings.RATE_LIMITS.get(route):
        _spend(hashed_address(request), route, rate, headers)


def _spend(caller: object, policy: str, rate: tuple[int, int], headers: dict[str, str]) -> None:
    limit, window = rate
    grant = counters.take_one(f"api:{policy}:{caller}", limit, window)
    wait = max(0.0, grant.resets_at - time.time())
    headers["RateLimit-Policy"] = f'"{policy}";q={limit};w={window}'
    headers["RateLimit"] = f'"{policy}";r={grant.remaining};t={math.ceil(wait)}'
    if not grant.granted:
        raise TooMany(f"The limit of {limit:,} requests in {window:,} seconds is used up.", retry_after=wait)


def check_route_names(**kwargs: Any) -> list[checks.Error]:
    """A misspelt route would otherwise go without the limit that was meant for it."""
    views: list[Any] = [view for view in get_resolver().reverse_dict if hasattr(view, "actions")]
    routes = {f"{view.initkwargs.get('basename')}_{name}" for view in views for name in view.actions.values()}
    hint = "Use `read`, `write`, or an operationId from /api/schema, such as reminders_create."
    unknown = settings.RATE_LIMITS.keys() - routes - {"read", "write"}
    return [checks.Error(f"RATE_LIMITS names no route: {name}.", hint, id="accounts.E001") for name in sorted(unknown)]
