"""Rows that still name someone who has handed their leases over. They never take a lease back."""

from collections.abc import Collection, Sequence
from uuid import UUID

from accounts.addresses.cleaning import address_hash
from accounts.cover.handing_over import line_of_successors
from accounts.models import HandOver
from core.transfer.imports import Item
from core.transfer.imports.results import row_list
from leases.integrations.imports.parties import Named, Party
from leases.integrations.imports.tenancies import holder_of


class Successors:
    """Every hand-over, read once for an import, and the rows that each has overruled."""

    def __init__(self) -> None:
        found = list(HandOver.objects.select_related("user", "successor").order_by("at"))
        self._by_user = {each.user_id: each for each in found}
        self._by_address = {each.user.email_hash: each for each in found if each.user.email_hash}
        self._successors = {each.user_id: each.successor_id for each in found}
        self._with_held = [each for each in found if each.with_held]
        self._kept: dict[UUID, set[int]] = {}  # Row numbers, by the user whom they name.
        self._passed: dict[UUID, set[int]] = {}

    def keep_holders(self, items: Sequence[Item]) -> None:
        """Drop the holder's cells from rows that name the one from whom the lease's holder took it over."""
        for item in items if self._with_held else ():
            if not (item.stored and (person := holder_of(item))):
                continue
            for each in self._with_held:
                if person.is_user(each.user) and item.stored.holder_id in self._line(each):
                    item.values = {key: cell for key, cell in item.values.items() if not key.startswith("holder")}
                    self._kept.setdefault(each.user_id, set()).add(item.number)

    def correct_manager(self, item: Item, named: Named) -> Named:
        """A lease from before the hand-over keeps its manager. A later one passes over someone who has left."""
        if not (hand_over := self._find(named.get("manager"))):
            return named
        if item.stored and item.stored.manager_id and item.stored.created_at <= hand_over.at:
            self._kept.setdefault(hand_over.user_id, set()).add(item.number)
            return {role: party for role, party in named.items() if role != "manager"}
        if hand_over.user.is_active:
            return named
        successor_id = self._line(hand_over)[-1]
        is_unchanged = item.stored and item.stored.manager_id == successor_id
        (self._kept if is_unchanged else self._passed).setdefault(hand_over.user_id, set()).add(item.number)
        return named | {"manager": successor_id}

    def version(self) -> list[object]:
        return [
            (key, each.successor_id, each.at, each.with_held, each.user.revision) for key, each in self._by_user.items()
        ]

    def mentioned(self) -> list[Collection[int]]:
        """The numbers of the rows that the summary speaks of."""
        return [*self._kept.values(), *self._passed.values()]

    def warnings(self) -> list[str]:
        outcomes = (
            (self._kept, "The import does not undo that ({})."),
            (self._passed, "What the file gives them goes to whoever took over ({})."),
        )
        return [
            f"{each.user} has handed over to {each.successor}. {text.format(row_list(rows))}"
            for rows_by_user, text in outcomes
            for key, each in self._by_user.items()
            if (rows := rows_by_user.get(key))
        ]

    def _find(self, party: Party | None) -> HandOver | None:
        if party is None or not self._by_user:
            return None
        if isinstance(party, UUID):
            return self._by_user.get(party)
        return self._by_address.get(address_hash(party.email) or "")

    def _line(self, hand_over: HandOver) -> list[UUID]:
        return line_of_successors(hand_over.user_id, self._successors)
