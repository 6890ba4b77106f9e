"""What an app supplies so that its part of a person's data is exported and erased."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.models import User
from core.actors import Actor
from core.archive.kinds import Values
from core.models.archive import ArchivedRecord
from core.registry import registered_subclasses

ANONYMOUS = "Erased user"


@dataclass
class Erasure:
    users: dict[UUID, User]  # As they were, with their names and addresses.
    names: set[str]  # Every name that they are known to have acted under.
    # The ids of the people and of the records about them. Each app adds its own, for the apps beneath it to follow.
    ids: set[UUID]

    @property
    def addresses(self) -> set[str]:
        return {each.lower() for user in self.users.values() for each in (user.email, user.phone, user.slack) if each}


class Holding:
    def export(self, user: User, actor: Actor) -> dict[str, list[Values]]:
        """Lists of records by name, archived ones included."""
        raise NotImplementedError

    def erase(self, erasure: Erasure) -> None:
        """Runs in the erasure's transaction."""
        raise NotImplementedError

    def numerous(self, user_id: UUID, limit: int | None = None) -> list[UUID]:
        """The ids of the records that one person may have very many of, in the order for `erase_records`.

        `limit` applies to each table.
        """
        return []

    def erase_records(self, user_id: UUID, ids: Collection[UUID]) -> None:
        """Erase some of those, and all that is about them, in a transaction ahead of the erasure's own."""
        raise NotImplementedError

    def running(self, user_id: UUID, limit: int | None = None) -> list[UUID]:
        """The ids of the records that deleting this user has to stop, where there may be very many."""
        return []

    def stop_records(self, user_id: UUID, ids: Collection[UUID], actor: Actor) -> None:
        """Stop some of those, in a transaction after the deletion's own."""
        raise NotImplementedError

    def still_needed(self) -> Q:
        """The users whom `purge` must leave alone, however long they have been inactive."""
        return Q()


def holdings() -> list[Holding]:
    """The highest app first, which is also the order in which their rows are locked."""
    return [holding() for holding in reversed(registered_subclasses(Holding))]


def export_rows(
    rows: QuerySet[Any], entries: Iterable[ArchivedRecord] = (), *, without: Collection[str] = ()
) -> list[Values]:
    """Stored rows and archived ones, oldest first. Every column goes unless it is named, so none can be forgotten."""
    return export_values(rows, (entry.data for entry in entries), without=without)


def export_values(rows: QuerySet[Any], old: Iterable[Values], *, without: Collection[str] = ()) -> list[Values]:
    """The same, given the archived rows' values. Where one is older than a column, it shows that column's default."""
    meta = rows.model._meta
    fields = {field.attname: field for field in meta.concrete_fields if field.attname not in without}
    found = [{name: data[name] if name in data else fields[name].get_default() for name in fields} for data in old]
    return sorted([*found, *rows.values(*fields).iterator()], key=lambda values: str(values[meta.pk.attname]))


def ids_of(*tables: QuerySet[Any]) -> set[UUID]:
    return {key for rows in tables for key in rows.values_list("id", flat=True)}
