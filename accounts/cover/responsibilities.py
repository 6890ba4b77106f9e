"""What people look after, and would leave unattended. Apps register each kind in `AppConfig.ready()`."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from accounts.auth.scopes import Scope
from accounts.models import Organisation, User
from accounts.services.organisation import update_organisation
from core.actors import Actor
from core.registry import registered
from core.values.text import count_of, join_words


class Transfer(NamedTuple):
    user: User
    successor: User
    actor: Actor
    with_held: bool = False


class Responsibility(NamedTuple):
    name: str  # Its key in the API's answer.
    one: str  # For a count, as in "1 managed lease".
    many: str
    scope: str  # What it takes to move them.
    rows: Callable[[UUID], QuerySet[Any]]  # A user's.
    move: Callable[[list[Any], Transfer], int]  # Given a batch of keys, in a transaction. Returns how many moved.
    is_held: bool = False  # The person has these, and does not merely look after them, so they move only on request.


def count_responsibilities(user_id: UUID, *, with_held: bool = False) -> dict[str, int]:
    """By name, without those of which the user has none."""
    kinds = (kind for kind in registered(Responsibility) if with_held or not kind.is_held)
    return {kind.name: count for kind in kinds if (count := kind.rows(user_id).count())}


def describe(counts: Mapping[str, int]) -> str:
    """As in "1,200 managed leases and 1 notice policy"."""
    kinds = registered(Responsibility)
    return join_words(count_of(counts[kind.name], kind.one, kind.many) for kind in kinds if counts.get(kind.name))


def _move_front_desk(keys: list[Any], transfer: Transfer) -> int:
    update_organisation({"front_desk_id": transfer.successor.id}, actor=transfer.actor)
    return 1


FRONT_DESK = Responsibility(
    "front_desk",
    "front desk",
    "front desks",
    Scope.SYSTEM_ADMIN,
    lambda user_id: Organisation.objects.filter(front_desk=user_id),
    _move_front_desk,
)
