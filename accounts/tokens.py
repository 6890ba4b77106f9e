"""JSON Web Tokens for people."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from rest_framework_simplejwt.tokens import AccessToken

from accounts.scopes import Scope
from accounts.services import lock_user
from core import audit
from core.actors import Actor
from core.errors import Conflict

OWN_DATA_ONLY = "own"  # A token with this claim has none of its user's scopes.
LIFETIME = timedelta(minutes=15)


@transaction.atomic
def mint_token(user_id: UUID, *, actor: Actor) -> str:
    """A token for the user's own data, for a backend to hand to their browser."""
    actor.require(Scope.USER_TOKEN)
    user = lock_user(user_id, actor)
    if not user.is_active:
        raise Conflict("This user is not active.")
    token = AccessToken.for_user(user)
    token[OWN_DATA_ONLY] = True
    audit.record(actor, "token minted", user)
    return str(token)
