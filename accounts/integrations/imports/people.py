"""The people that an import's rows name: finding them, creating them and correcting them.

People can share an address, so it takes an address and a name to tell who is meant.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID

from accounts.addresses.cleaning import address_hash, strip_invisible
from accounts.integrations.imports import names
from accounts.models import User
from accounts.services.users import create_users, update_users
from core.actors import Actor
from core.crypto.keys import lookup_hash
from core.errors import Invalid, Problem
from core.transfer.tables.cells import as_read


class Likeness(Enum):
    """How the person in a row compares with the user whom the row named before."""

    SAME = auto()
    CORRECTED = auto()  # The same person, with a respelt name, a new surname or a new address.
    UNCLEAR = auto()
    DIFFERENT = auto()


class Person(NamedTuple):
    """Someone as a row names them. `phone` has been through `clean_phone`."""

    name: str
    email: str
    phone: str = ""

    @classmethod
    def of(cls, name: str | None, email: str | None = None) -> "Person | None":
        if name and not email and "@" in name and " " not in name:
            return cls("", strip_invisible(name))
        return cls(name or "", strip_invisible(email or "")) if name or email else None

    @property
    def address(self) -> str:
        return strip_invisible(self.email).lower() or self.phone

    @property
    def key(self) -> str:
        """The same for every row that names this person. Its keyed hash is the external id of a user made for them."""
        if not self.address:
            return f"name:{self.name.casefold()}"
        return " ".join([f"{'email' if self.email else 'phone'}:{self.address}", *sorted(names.name_words(self.name))])

    def is_user(self, user: User) -> bool:
        """Whether this is that user at the address that they have, even if under a corrected name."""
        likeness = self.likeness(user)
        return likeness is Likeness.SAME or (likeness is Likeness.CORRECTED and self.has_address_of(user))

    def has_address_of(self, user: User) -> bool:
        stored = (user.email or user.name).lower() if self.email else user.phone
        return bool(self.address) and (self.address == stored or _was_made_for(self._replace(name=""), user))

    def likeness(self, user: User) -> Likeness:
        if _was_made_for(self, user):  # The row is as it was, so an edit that was made by hand since then stands.
            return Likeness.SAME
        name, at_address = _name_of(user), self.has_address_of(user)
        moved = bool(self.address) and not at_address
        if not (self.name and name):
            if at_address:
                return Likeness.CORRECTED if self.name and not user.role else Likeness.SAME
            return Likeness.UNCLEAR
        if names.same_name(self.name, name):
            return Likeness.CORRECTED if moved or self.name.casefold() != name.casefold() else Likeness.SAME
        if at_address and self.could_be(user):
            return Likeness.SAME
        if names.is_respelling(self.name, name) or names.abbreviates(name, self.name):
            return Likeness.UNCLEAR if moved else Likeness.CORRECTED
        if names.is_new_surname(self.name, name):
            return Likeness.CORRECTED if at_address else Likeness.UNCLEAR
        return Likeness.UNCLEAR if at_address else Likeness.DIFFERENT

    def could_be(self, user: User) -> bool:
        """Whether a user at this address is named too loosely, here or there, to be taken for someone else."""
        name = _name_of(user)
        if not name or names.abbreviates(self.name, name):
            return True
        # A user who was added by hand often has only a first name, a nickname or a login name.
        return not user.id_space and len(name.split()) == 1 < len(self.name.split())


def _name_of(user: User) -> str:
    return "" if user.name.lower() == user.email.lower() else as_read(user.name)


def _was_made_for(person: Person, user: User) -> bool:
    return bool(user.id_space) and user.external_id == lookup_hash(person.key)


def users_at(people: Iterable[Person]) -> dict[str, list[User]]:
    """The users at each of these people's addresses: active ones first, and then the oldest."""
    found: dict[str, list[User]] = defaultdict(list)
    addresses = {person.address: "email_hash" if person.email else "phone_hash" for person in people if person.address}
    for column in set(addresses.values()):
        hashes = {address_hash(address): address for address, kind in addresses.items() if kind == column}
        users = User.objects.filter(**{f"{column}__any": hashes, f"{column}__isnull": False}, deleted_at=None)
        for user in users.order_by("-is_active", "id"):
            found[hashes[getattr(user, column)]].append(user)
    return found


def pair_up(people: Collection[Person], users: Mapping[str, Sequence[User]]) -> dict[str, User]:
    """Match people to the users at their addresses, exact names first. The result is keyed by `Person.key`."""
    found: dict[str, User] = {}
    for person in people:
        for user in users.get(person.address, ()):
            if not person.name or names.same_name(person.name, user.name):
                found.setdefault(person.key, user)
    taken = {found[person.key].id for person in people if person.name and person.key in found}
    for person in people:
        for user in users.get(person.address, ()):
            if person.key in found:
                break
            if names.abbreviates(person.name, user.name) or (user.id not in taken and person.could_be(user)):
                found[person.key] = user
                taken.add(user.id)
    return found


class People:
    """The users that one batch names. An address finds any user; a name alone, only one that this source created."""

    def __init__(self, people: Iterable[Person], id_space: str, actor: Actor) -> None:
        wanted: dict[str, Person] = {}
        for person in people:
            wanted.setdefault(person.key, person)
        users = users_at(wanted.values())
        found = pair_up(wanted.values(), users)
        found |= _created_by_source([person for key, person in wanted.items() if key not in found], id_space)
        for key, person in wanted.items():
            # Where everyone at an address was deactivated, another name must not start the messages to it again.
            if (at_address := users.get(person.address)) and not at_address[0].is_active:
                found.setdefault(key, at_address[0])
        self._found: dict[str, UUID | Problem] = {key: user.id for key, user in found.items()}
        self.created: set[UUID] = set()
        self._stored, self._made = found, dict[str, User]()
        # Left without a name, a user would also be taken for the next person at that address.
        unnamed = {user.id: wanted[key] for key, user in found.items() if wanted[key].name and not user.name}
        correct_people(unnamed, actor)

        missing = [person for key, person in wanted.items() if key not in found]
        named = {person.address: person for person in reversed(missing) if person.name and person.address}
        self._create([person for person in missing if person.name or person.address not in named], id_space, actor)
        for person in missing:
            if person.key not in self._found:  # A bare address, to which another row gives a name.
                self._found[person.key] = self._found[named[person.address].key]

    def _create(self, people: Sequence[Person], id_space: str, actor: Actor) -> None:
        items = [each._asdict() | {"external_id": lookup_hash(each.key), "id_space": id_space} for each in people]
        for person, user in zip(people, create_users(items, actor=actor) if items else (), strict=True):
            if isinstance(user, Problem):
                self._found[person.key] = user
            else:
                self._found[person.key] = user.id
                self._made[person.key] = user
                self.created.add(user.id)

    def exactly(self, person: Person) -> User | None:
        """The person's user, unless the row spells them in a way that a later import would take for a correction."""
        if user := self._stored.get(key := person.key):
            return user if person.likeness(user) is Likeness.SAME else None
        return self._made.get(key)

    def id_of(self, person: Person, role: str) -> UUID:
        found = self._found[person.key]
        if isinstance(found, Problem):
            raise Invalid(f"{role}: {found.message}")
        return found


def _created_by_source(people: Sequence[Person], id_space: str) -> dict[str, User]:
    """The users that this source created for these people, whatever has been changed about them by hand since."""
    if not people:
        return {}
    ids = {person: (lookup_hash(person.key), lookup_hash(person._replace(name="").key)) for person in people}
    own = User.objects.filter(id_space=id_space, external_id__isnull=False, deleted_at=None)
    users = {user.external_id: user for user in own.filter(external_id__any={*chain.from_iterable(ids.values())})}
    found = {}
    for person, (exact, by_address) in ids.items():
        if exact in users:
            found[person.key] = users[exact]
        elif by_address in users and names.same_name(person.name, users[by_address].name):
            found[person.key] = users[by_address]
    return found


def correct_people(corrections: Mapping[UUID, Person], actor: Actor) -> dict[UUID, Problem]:
    """Give these users the names and addresses that their rows now have, and return the refusals.

    A blank cell erases nothing.
    """
    if not corrections:
        return {}
    new_ids = {user_id: lookup_hash(person.key) for user_id, person in corrections.items()}
    holders = User.objects.filter(external_id__any=set(new_ids.values()), external_id__isnull=False, deleted_at=None)
    taken = set(holders.values_list("id_space", "external_id"))
    edits: list[tuple[UUID, dict[str, Any]]] = []
    for user in User.objects.filter(id__any=list(corrections)):
        person = corrections[user.id]
        values = {field: value for field, value in person._asdict().items() if value}
        if person.has_address_of(user):
            values.pop("email" if person.email else "phone")
        before = Person(as_read(user.name), user.email, user.phone)
        made_for_row = any(_was_made_for(each, user) for each in (before, before._replace(name="")))
        if made_for_row and (user.id_space, new_ids[user.id]) not in taken:
            values["external_id"] = new_ids[user.id]  # So that the new spelling finds them, and the old one does not.
            taken.add((user.id_space, new_ids[user.id]))
        edits.append((user.id, values))
    results = zip(edits, update_users(edits, actor=actor), strict=True)
    return {user_id: result for (user_id, _), result in results if isinstance(result, Problem)}
