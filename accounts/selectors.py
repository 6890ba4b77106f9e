from django.db.models import QuerySet

from accounts.models import User
from core.actors import Actor


def visible_users(actor: Actor, scope: str) -> QuerySet[User]:
    users = User.objects.filter(deleted_at=None)
    return users if actor.can(scope) else users.filter(id=actor.user_id)  # type: ignore[misc]
