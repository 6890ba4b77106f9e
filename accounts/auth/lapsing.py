"""Checking credentials again during a long-lived response, such as an event stream."""

from collections.abc import Collection
from typing import Any

from accounts.auth.api_keys import owner_allows
from accounts.models import ApiKey, Login, User
from core.actors import Actor
from core.db import sql


def lapsed(actors: Collection[Actor]) -> set[Actor]:
    """Those whose key is revoked, whose login has ended, or who have lost a right or their account."""
    by_id = "t.id = ANY(%s)"
    owners: dict[object, list[Any]] = {}  # The role and state of the user behind each caller, if there is one.
    if keys := {key for actor in actors if (key := actor.id if actor.kind == "key" else actor.key_id)}:
        names = ("id", "owner__role", "owner__is_active")
        owners |= {
            key: rest for key, *rest in sql.select_values(ApiKey, names, f"{by_id} AND revoked_at IS NULL", keys)
        }
    if users := {actor.user_id for actor in actors if actor.user_id}:
        owners |= {key: rest for key, *rest in sql.select_values(User, ("id", "role", "is_active"), by_id, users)}
    if ended := {actor.login_id for actor in actors if actor.login_id}:
        ended = ended - {key for (key,) in sql.select_values(Login, ("id",), by_id, ended)}

    def is_valid(actor: Actor) -> bool:
        if (actor.key_id or actor.id) not in owners or actor.login_id in ended:
            return False
        role, is_active = owners[actor.key_id or actor.id]
        return role is None or owner_allows(role, is_active, actor.scopes)

    return {actor for actor in actors if not is_valid(actor)}
