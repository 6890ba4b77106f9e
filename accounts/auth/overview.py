"""How a person gets in, for those who administer that."""

from typing import Any

from accounts.auth.links.issuing import is_live
from accounts.auth.second_factor import has_factor
from accounts.auth.sso.identities import identity_of
from accounts.auth.sso.roles import with_expiring_role
from accounts.models import AccessLink, User


def access_of(user: User) -> dict[str, Any]:
    links = {link.purpose: link for link in AccessLink.objects.filter(user=user).select_related("user")}
    identity = identity_of(user)
    return {
        "has_password": user.has_usable_password(),
        "has_second_factor": has_factor(user),
        "subject": identity and identity.subject,
        "role_expires_at": with_expiring_role().filter(user=user).values_list("role_expires_at", flat=True).first(),
        "invitation": _state_of(links.get(AccessLink.Purpose.INVITATION)),
        "password_reset": _state_of(links.get(AccessLink.Purpose.RESET)),
    }


def _state_of(link: AccessLink | None) -> dict[str, Any] | None:
    if link is None:
        return None
    status = "lapsed" if not is_live(link) else "sent" if link.sent_at else "waiting"
    return {"status": status, "expires_at": link.expires_at, "error": link.error}
