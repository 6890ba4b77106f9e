from uuid import UUID

from django.db.models import QuerySet

from accounts.models import User
from core import records
from core.actors import Actor
from core.errors import NotFound
from core.queries import quick


def visible_users(actor: Actor, scope: str) -> QuerySet[User]:
    users = quick(User).filter(deleted_at=None)
    return users if actor.can(scope) else users.filter(id=actor.user_id)  # type: ignore[misc]


def find_user(user_id: UUID | str, actor: Actor, scope: str) -> User:
    """The user that a route names, by id or as `me`, where the actor holds `scope` or is that user."""
    return records.fetch(visible_users(actor, scope), id=named_user(user_id, actor))


def named_user(user_id: UUID | str, actor: Actor) -> UUID:
    found = user_id if isinstance(user_id, UUID) else actor.user_id
    if found is None:
        raise NotFound("An API key is not a user, so `me` names nobody.")
    return found
