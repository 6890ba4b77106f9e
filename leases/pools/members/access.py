"""A member's link to their page, and the API keys that they make there."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from accounts.auth.api_keys import store_key
from accounts.auth.scopes import Scope
from accounts.models import ApiKey, User
from accounts.preferences.links import Link, expiring_link
from core import records
from core.actors import Actor
from core.errors import Conflict
from core.observe import audit

MEMBER_LINK = "pools"
SCOPES = (Scope.LEASE_READ, Scope.LEASE_WRITE)  # All that a link, or a key made with it, can lead to.
LINK_LIFETIME, KEY_LIFETIME = timedelta(days=30), timedelta(days=365)
MAX_KEYS = 10
KEY_RATE = 3000  # Requests a minute, which is enough for a hundred jobs under `duebell hold`.


@transaction.atomic
def issue_member_link(user_id: UUID, *, actor: Actor) -> Link:
    for scope in SCOPES:
        actor.require(scope)
    user = records.fetch_live(User, user_id)
    if not user.is_active:
        raise Conflict("An inactive user cannot have a self-service link.", code="user_inactive")
    audit.record(actor, "self_service_link_issued", user)
    return expiring_link(MEMBER_LINK, user.id, LINK_LIFETIME)


def member_keys(user_id: UUID | None) -> QuerySet[ApiKey]:
    """Those that work. A key with no scopes acts as its owner, on leases only."""
    return ApiKey.objects.filter(owner=user_id, scopes=[], revoked_at=None, expires_at__gt=timezone.now())


@transaction.atomic
def create_member_key(name: str, *, actor: Actor) -> str:
    """Returns the key itself, which cannot be shown again."""
    user = records.fetch(User.objects.select_for_update(no_key=True), id=actor.user_id, is_active=True)
    if member_keys(user.id).count() >= MAX_KEYS:
        raise Conflict(gettext("You have too many keys. Revoke one first."), code="too_many_keys")
    return store_key(name, [], user.id, timezone.now() + KEY_LIFETIME, KEY_RATE, actor)[1]


@transaction.atomic
def revoke_member_key(key_id: UUID, *, actor: Actor) -> None:
    for key in member_keys(actor.user_id).filter(id=key_id).select_for_update():
        key.revoked_at = timezone.now()
        key.save(update_fields=["revoked_at"])
        audit.record(actor, "revoked", key)
