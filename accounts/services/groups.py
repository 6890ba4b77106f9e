"""Creating, renaming and deleting groups, and changing who is in them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import slugify

from accounts import signals
from accounts.auth.scopes import Scope
from accounts.models import Group, Membership, User
from accounts.models.groups import MAX_KEY_LENGTH
from accounts.selectors.groups import KEY, find_group, keys_by_user
from accounts.services.locks import lock_named_users
from core import records
from core.actors import Actor
from core.db import bulk, sql
from core.db.fields import new_id
from core.db.locks import FOR_KEY_SHARE
from core.errors import Conflict, Invalid
from core.jobs.batches import in_batches
from core.observe import audit
from core.registry import registered

MAX_CHANGED = 100_000  # Users in one request. A group itself has no limit.
MAX_NAMED_GROUPS = 10  # By one reminder or policy.
MAX_USES_NAMED = 3
PAGE = 2000


class GroupUse(NamedTuple):
    """What an app registers so that a group which its records name cannot be deleted."""

    scope: str  # What it takes to be told which records they are.
    noun: str  # In the plural: "reminders".
    find: Callable[[str], QuerySet[Any]]  # The records that name the group with this key.


class MembersChanged(NamedTuple):
    added: int
    removed: int


@transaction.atomic
def create_group(values: dict[str, Any], *, actor: Actor) -> Group:
    """Without a `key`, it gets one made from its name."""
    actor.require(Scope.USER_WRITE)
    key = values.get("key", "").lower() or _free_key(values["name"])
    if not KEY.fullmatch(key):
        rule = f"A key has up to {MAX_KEY_LENGTH} letters, digits and _ - . : and begins with a letter or a digit."
        raise Invalid(rule, field="key")
    if Group.objects.filter(key=key).exists():
        raise Conflict("A group already has this key.", field="key")
    group = Group.objects.create(key=key, name=values.get("name") or values["key"])
    audit.record(actor, "created", group, key=key)
    return group


def _free_key(name: str) -> str:
    stem = slugify(name)[: MAX_KEY_LENGTH - 10] or "group"
    taken = set(Group.objects.filter(key__startswith=stem).values_list("key", flat=True))
    return next(key for key in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))) if key not in taken)


@transaction.atomic
def update_group(group_id: UUID, values: dict[str, Any], *, actor: Actor) -> Group:
    actor.require(Scope.USER_WRITE)
    group = records.fetch(Group.objects.select_for_update(no_key=True), id=group_id)
    if (name := values.get("name")) and name != group.name:
        group.name = name
        group.save(update_fields=["name"])
        audit.record(actor, "updated", group, key=group.key, fields=["name"])
    return group


@transaction.atomic
def delete_group(group_id: UUID, *, actor: Actor) -> None:
    """Its members stay as users."""
    actor.require(Scope.USER_WRITE)
    group = records.fetch(Group.objects.select_for_update(), id=group_id)  # Waits for `require_groups`.
    if uses := [_in_words(use, rows, actor) for use in registered(GroupUse) if (rows := use.find(group.key)).exists()]:
        raise Conflict(f"This group is in use by {' and by '.join(uses)}. Take it off them first.", code="group_in_use")
    audit.record(actor, "deleted", group, key=group.key)
    bulk.delete(Membership, "group", [group.id])
    group.delete()


def _in_words(use: GroupUse, rows: QuerySet[Any], actor: Actor) -> str:
    if not actor.can(use.scope):
        return use.noun
    named, more = ", ".join(f"“{row}”" for row in rows[:MAX_USES_NAMED]), rows.count() - MAX_USES_NAMED
    return f"{use.noun} ({named}{f' and {more:,} more' if more > 0 else ''})"


def require_groups(keys: Iterable[str], field: str) -> None:
    """Refuse a key that names no group. The others cannot be deleted until the transaction ends."""
    for key in keys:
        if not (KEY.fullmatch(key) and sql.select_values(Group, ("id",), '"key" = %s', key, lock=FOR_KEY_SHARE)):
            raise Invalid(f"There is no group {key}.", field=field, plain="That group has been deleted.")


@transaction.atomic
def change_members(
    key: str, *, add: Collection[UUID] = (), remove: Collection[UUID] = (), actor: Actor
) -> MembersChanged:
    """Adding someone who is in the group, or removing someone who is not, changes nothing."""
    actor.require(Scope.USER_WRITE)
    if both := set(add).intersection(remove):
        raise Invalid(f"The user {min(both)} is both added and removed.", field="remove")
    for ids in in_batches(add, PAGE):
        if unknown := sorted(map(str, set(ids) - lock_named_users(ids).keys())):
            raise Invalid(f"No such user: {', '.join(unknown[:10])}.", field="add")
    group = find_group(key, Group.objects.select_for_update(no_key=True))
    joined: list[UUID] = []
    for ids in in_batches(set(add), PAGE):
        new = list(set(ids).difference(_memberships(group, ids)))
        bulk.insert_columns(Membership, {"id": [new_id() for _ in new], "user_id": new}, group_id=group.id)
        joined += new
    added, removed = len(joined), 0
    for ids in in_batches(remove, PAGE):
        removed += bulk.delete(Membership, "id", _memberships(group, ids).values())
    if joined:
        signals.members_joined.send(Group, key=group.key, user_ids=joined)
    if added or removed:
        audit.record(actor, "members_changed", group, key=group.key, added=added, removed=removed)
    return MembersChanged(added, removed)


def _memberships(group: Group, user_ids: Collection[UUID]) -> dict[UUID, UUID]:
    """Their ids, by user. With the group in the query, a planner that takes it for small would read all of it."""
    rows = Membership.objects.filter(user__any=user_ids).values_list("user", "id", "group")
    return {user_id: key for user_id, key, group_id in rows if group_id == group.id}


def set_groups_of(wanted: Mapping[UUID, set[str]], *, actor: Actor) -> set[UUID]:
    """Put each user in exactly the groups with these keys. Return the users for whom that was a change."""
    present = keys_by_user(wanted)
    joining: defaultdict[str, list[UUID]] = defaultdict(list)
    leaving: defaultdict[str, list[UUID]] = defaultdict(list)
    for user_id, keys in wanted.items():
        for key in keys ^ present[user_id]:
            (joining if key in keys else leaving)[key].append(user_id)
    for key in sorted({*joining, *leaving}):
        change_members(key, add=joining[key], remove=leaving[key], actor=actor)
    return {user_id for user_id, keys in wanted.items() if keys != present[user_id]}


def leave_all_groups(sender: type[User], user_ids: Collection[UUID], **kwargs: object) -> None:
    """For users who are being deleted or erased."""
    bulk.delete(Membership, "user", user_ids)
