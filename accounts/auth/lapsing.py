"""Checking credentials again during a long-lived response, such as an event stream."""

from collections.abc import Collection
from typing import Any

from accounts.auth.api_keys import owner_allows
from accounts.models import ApiKey, Login, User
from core.actors import Actor


def lapsed(actors: Collection[Actor]) -> set[Actor]:
    """Those whose key is revoked, whose login has ended, or who have lost a right or their account."""
    owners: dict[object, list[Any]] = {}  # The role and state of the user behind each caller, if there is one.
    if keys := {key for actor in actors if (key := actor.id if actor.kind == "key" else actor.key_id)}:
        valid = ApiKey.objects.filter(id__any=keys, revoked_at=None)
        owners |= {key: rest for key, *rest in valid.values_list("id", "owner__role", "owner__is_active")}
    if users := {actor.user_id for actor in actors if actor.user_id}:
        people = User.objects.filter(id__any=users)
        owners |= {key: rest for key, *rest in people.values_list("id", "role", "is_active")}
    if ended := {actor.login_id for actor in actors if actor.login_id}:
        ended -= set(Login.objects.filter(id__any=ended).values_list("id", flat=True))

    def is_valid(actor: Actor) -> bool:
        if (actor.key_id or actor.id) not in owners or actor.login_id in ended:
            return False
        role, is_active = owners[actor.key_id or actor.id]
        return role is None or owner_allows(role, is_active, actor.scopes)

    return {actor for actor in actors if not is_valid(actor)}
