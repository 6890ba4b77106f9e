from collections.abc import Iterator
from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone

from accounts.admin.access import unsent_links
from accounts.auth.api_keys import keys_of
from accounts.auth.scopes import Scope
from accounts.models import ApiKey
from core.admin.base import actor_of
from core.admin.dashboard import Dashboard, Link
from core.admin.display import url_of
from core.admin.search import Hit, when
from core.admin.today import Concern, Line, Topic, counted
from core.observe.health import admin_list

SOON_DAYS = 14


def expiring_keys(request: HttpRequest) -> Iterator[Line]:
    now, within = timezone.now(), f"within {SOON_DAYS} days"
    keys = keys_of(actor_of(request)).filter(revoked_at=None, expires_at__range=(now, now + timedelta(SOON_DAYS)))
    return counted(
        keys.order_by("expires_at"),
        f"API key expires {within}",
        f"API keys expire {within}",
        admin_list(ApiKey),
        lambda key: Hit(key.name, url_of(key), [when("Expires", key.expires_at)]),
    )


DASHBOARD = Dashboard(
    concerns=[
        Concern(Topic.BROKEN, Scope.USER_ADMIN, "Invitations and password resets that have not gone out", unsent_links),
        Concern(Topic.SOON, Scope.USER_READ, f"API keys that expire within {SOON_DAYS} days", expiring_keys),
    ],
    links=[Link(Scope.USER_ADMIN, "Invite a colleague", "admin:invite", section="Settings")],
)
