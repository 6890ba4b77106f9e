"""Looking groups and their members up. Whatever names a group stores its key, and asks here when it fires."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import Aggregate, Count, OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Coalesce

from accounts.models import Group, Membership, User
from accounts.models.groups import MAX_KEY_LENGTH
from core.errors import NotFound

PAGE = 2000
KEY = re.compile(rf"[a-z0-9][a-z0-9_.:-]{{0,{MAX_KEY_LENGTH - 1}}}")


def find_group(key: str, among: QuerySet[Group] | None = None) -> Group:
    groups = Group.objects.all() if among is None else among
    if not KEY.fullmatch(key.lower()) or (group := groups.filter(key=key.lower()).first()) is None:
        raise NotFound("No such group.")
    return group


def with_sizes(groups: QuerySet[Group]) -> QuerySet[Group]:
    """Give each group its `size`. A subquery counts only those of the page that is read."""
    sizes = Membership.objects.filter(group=OuterRef("id")).values("group").annotate(size=Count("*")).values("size")
    return groups.annotate(size=Coalesce(Subquery(sizes), 0))


def group_names(keys: Iterable[str]) -> dict[str, str]:
    """The names of those of these groups that exist, by key."""
    return dict(Group.objects.filter(key__in=list(keys)).values_list("key", "name"))


def keys_of(user_id: UUID) -> list[str]:
    """The keys of the groups that a user is in."""
    return list(Group.objects.filter(memberships__user=user_id).order_by("key").values_list("key", flat=True))


def is_member(user_id: UUID | None, key: str) -> bool:
    return bool(key and user_id and Membership.objects.filter(group__key=key, user=user_id).exists())


def members(keys: Iterable[str]) -> QuerySet[User]:
    """Everyone who is in any of these groups, active or not."""
    return User.objects.filter(id__in=Membership.objects.filter(group__key__in=list(keys)).values("user"))


def member_ids(keys: Iterable[str], *, limit: int, after: UUID | None = None) -> list[UUID]:
    """One page of the active members of these groups, each once, in the order of their ids."""
    found: set[UUID] = set()
    for key in keys:  # One group at a time reads its index in order. Together, each page would sort them all.
        rows = Membership.objects.filter(
            group=Subquery(Group.objects.filter(key=key).values("id")), user__is_active=True
        )
        rows = rows.filter(user__gt=after) if after else rows
        found.update(rows.order_by("user_id").values_list("user", flat=True)[:limit])
    return sorted(found)[:limit]


def all_member_ids(keys: Iterable[str]) -> Iterator[UUID]:
    """All the active members, read a page at a time."""
    keys, after = list(keys), None
    while page := member_ids(keys, limit=PAGE, after=after):
        yield from page
        after = page[-1]


def keys_by_user(user_ids: Iterable[UUID]) -> defaultdict[UUID, set[str]]:
    keys = defaultdict(set)
    # With a join, a planner whose statistics are from before an import looks for each user in every group.
    group_key = Subquery(Group.objects.filter(id=OuterRef("group")).values("key"))
    for user_id, key in Membership.objects.filter(user__any=user_ids).values_list("user", group_key):
        keys[user_id].add(key)
    return keys


class _Joined(Aggregate):
    function = "STRING_AGG"
    template = "%(function)s(%(expressions)s, ',')"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, function="GROUP_CONCAT", **context)


def with_group_keys(users: QuerySet[Any]) -> Any:
    """Lets `listed_keys` do without a query. Prefetching would build a queryset for every user."""
    keys = Membership.objects.filter(user=OuterRef("id")).values("user").annotate(keys=_Joined("group__key"))
    return users.annotate(joined_keys=Subquery(keys.values("keys")))


def listed_keys(user: Any) -> str:
    """The keys of a user's groups, as a spreadsheet's cell."""
    return ", ".join(sorted((user.joined_keys or "").split(",")) if hasattr(user, "joined_keys") else keys_of(user.id))
