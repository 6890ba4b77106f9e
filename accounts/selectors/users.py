from collections.abc import Collection
from typing import cast
from uuid import UUID

from django.db.models import QuerySet

from accounts import signals
from accounts.auth.scopes import Role, Scope
from accounts.models import User
from core import records
from core.actors import Actor
from core.db import sql
from core.errors import NotFound
from core.values.text import count_of


def visible_users(actor: Actor, scope: str) -> QuerySet[User]:
    users = User.objects.filter(deleted_at=None)
    return users if actor.can(scope) else users.filter(id=actor.user_id)  # type: ignore[misc]


def find_user(user_id: UUID | str, actor: Actor, scope: str) -> User:
    """The user that a route names, by id or as `me`, where the actor holds `scope` or is that user."""
    return records.fetch(visible_users(actor, scope), id=named_user(user_id, actor))


def ids_by_external_id(external_ids: Collection[str], actor: Actor, scope: str) -> dict[str, UUID]:
    """Someone who may only see to their own affairs finds only themselves."""
    names_others = next(filter(actor.can, (Scope.USER_READ, Scope.NOTIFICATION_SEND)), scope)
    named = visible_users(actor, names_others).filter(
        external_id__any=external_ids, external_id__isnull=False, id_space=""
    )
    return {str(external_id): user_id for external_id, user_id in named.values_list("external_id", "id")}


def count_reminders(user_id: UUID, zone_name: str) -> int:
    """How many of the user's reminders are still to come in this time zone."""
    answers = signals.counting_reminders.send(User, user_id=user_id, zone_name=zone_name)
    return sum(cast(int, count) for _, count in answers)


def left_behind(user_id: UUID, old_zone: str) -> list[str]:
    """A warning about the reminders that were asked to move to a new time zone and could not."""
    if not (count := count_reminders(user_id, old_zone)):
        return []
    stay = count_of(count, "reminder stays", "reminders stay")
    return [f"{stay} in {old_zone}. A reminder does not move if its time would be past, or if you may not change it."]


def named_user(user_id: UUID | str, actor: Actor) -> UUID:
    found = user_id if isinstance(user_id, UUID) else actor.user_id
    if found is None:
        raise NotFound("An API key is not a user, so `me` names nobody.")
    return found


def administrator_ids() -> list[UUID]:
    """The active administrators. They get alerts, and notices that have no other recipient."""
    administrators = User.objects.filter(role=Role.ADMINISTRATOR, is_active=True, deleted_at=None)
    return list(administrators.order_by("id").values_list("id", flat=True))


def being_deleted() -> set[UUID]:
    """The deleted users whose reminders are still being cancelled or erased. There are nearly always none."""
    unfinished = ("deleting_since IS NOT NULL", "erasing_since IS NOT NULL")
    return {key for (key,) in sql.select_values(User, ("id",), unfinished)}
