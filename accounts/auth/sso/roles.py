"""Roles that come from groups at the identity provider.

Only a sign-on shows that someone is still in a group. So such a role expires unless they sign on again, and with it
their API keys and whatever a password opened.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.auth.scopes import Role
from accounts.models import Identity
from accounts.services.users import lock_user, update_user
from core.actors import Actor

DUTY = "accounts.expire_roles"
LIFETIME = timedelta(days=30)  # Longer than a holiday, as the keys that they made stop with the role.


def follow_groups(identity: Identity, role: str, actor: Actor) -> None:
    """Give the role that a sign-on has just shown, or take away one that groups gave. Call it in a transaction."""
    if settings.OIDC_GROUP_ROLES and (role or identity.role_expires_at):
        identity.user = update_user(identity.user_id, {"role": role}, actor=actor)
        identity.role_expires_at, identity.role_expiry_announced = timezone.now() + LIFETIME if role else None, False
        identity.save(update_fields=["role_expires_at", "role_expiry_announced"])


def role_for(claims: dict[str, Any]) -> str:
    """The highest role that the token's groups give, if any."""
    groups: Any = claims.get(settings.OIDC_GROUPS_CLAIM)
    if groups is None:  # Perhaps a path, such as Keycloak's realm_access.roles.
        groups = claims
        for name in settings.OIDC_GROUPS_CLAIM.split("."):
            groups = groups.get(name) if isinstance(groups, dict) else None
    groups = groups if isinstance(groups, list) else [groups]
    given = {role for group, role in settings.OIDC_GROUP_ROLES.items() if group in groups}
    return next((role for role in reversed(Role.values) if role in given), "")


def with_expiring_role() -> QuerySet[Identity]:
    """Once no group is mapped, no sign-on could renew a role, so people keep the one that they have."""
    identities = Identity.objects.filter(role_expires_at__isnull=False, user__deleted_at=None)
    return identities if settings.OIDC_GROUP_ROLES else identities.none()


@transaction.atomic
def expire_next_role() -> int:
    actor, due = Actor.sweep(DUTY), with_expiring_role().filter(role_expires_at__lte=timezone.now())
    if not (user_id := due.values_list("user", flat=True).first()):
        return 0
    lock_user(user_id, actor)
    if identity := due.filter(user=user_id).first():  # They may have signed on meanwhile.
        follow_groups(identity, "", actor)
    return 1
