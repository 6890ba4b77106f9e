"""The holders and managers that an import's rows name. Someone who has left is never given a lease."""

from collections.abc import Mapping
from contextlib import suppress
from uuid import UUID

from accounts.addresses.cleaning import address_hash, clean_email
from accounts.integrations.imports.people import People, Person
from accounts.models import User
from accounts.services.locks import lock_named_users
from core.actors import Actor
from core.errors import Invalid, Problem
from core.transfer.tables.cells import as_read

Party = Person | UUID  # As a row names them, or a user who has been found already.
Named = dict[str, Party | None]  # By role, the people that a row puts in place of those that its lease has.


def default_manager(name: str) -> Party:
    """Whom the `manager` setting means: someone with this email address, or else this login name."""
    with suppress(Invalid):
        return Person("", clean_email(name))
    if user := User.objects.filter(username=name).first():
        return user.id
    raise Invalid("Name the manager by an email address or a login name.", field="manager")


def has_left(name: str) -> bool:
    """Whether the `manager` setting means a user who is now inactive or deleted."""
    if "@" not in name:
        return not User.objects.filter(username=name, is_active=True).exists()
    active = set(User.objects.filter(email_hash=address_hash(name)).values_list("is_active", flat=True))
    return active == {False}


class Parties:
    """The users that one batch names, found or created with a few queries."""

    def __init__(self, rows: Mapping[int, Named], id_space: str, actor: Actor) -> None:
        named = dict.fromkeys(each for roles in rows.values() for each in roles.items() if each[1])
        self._ids: dict[tuple[Party, str], UUID | None] = {}
        self._deleted = _deleted({party for role, party in named if role != "holder" and isinstance(party, Person)})
        wanted = [party for role, party in named if isinstance(party, Person) and not self._is_deleted(party, role)]
        self._people = People(wanted, id_space, actor)
        self.created = self._people.created
        ids = {party for _, party in named if isinstance(party, UUID)}
        for person in set(wanted):
            with suppress(Problem):  # The row is refused when it asks for them.
                ids.add(self._people.id_of(person, ""))
        self._inactive: set[UUID] = set()
        self._revisions: dict[Party, int | None] = {}
        if found := ids - self.created:
            lock_named_users(found)  # All of them now, since users are locked before any resource.
            for key, is_active, revision in User.objects.filter(id__any=found).values_list(
                "id", "is_active", "revision"
            ):
                self._revisions[key] = revision
                self._inactive.update(() if is_active else [key])

    def id_of(self, party: Party, role: str) -> UUID | None:
        """The user's id, or None for someone who is inactive or deleted."""
        if (party, role) not in self._ids:
            self._ids[party, role] = self._find(party, role)
        return self._ids[party, role]

    def _find(self, party: Party, role: str) -> UUID | None:
        if self._is_deleted(party, role):
            return None
        user_id = party if isinstance(party, UUID) else self._people.id_of(party, role.capitalize())
        return None if user_id in self._inactive else user_id

    def revision_of(self, party: Party) -> int | None:
        """That of the user, if they are named exactly as they are stored."""
        if party not in self._revisions and isinstance(party, Person):
            user = self._people.exactly(party)
            self._revisions[party] = user.revision if user else None
        return self._revisions.get(party)

    def manager_has_left(self, named: Named) -> bool:
        if party := named.get("manager"):
            with suppress(Problem):
                return self.id_of(party, "manager") is None
        return False

    def _is_deleted(self, party: Party, role: str) -> bool:
        return role != "holder" and party in self._deleted


def stays(person: Party | None, user: User | None) -> bool:
    """Whether a row names the user who has the role already."""
    if user is None:
        return person is None
    if isinstance(person, UUID):
        return bool(person == user.id)
    # A user with neither name nor address is written as blank cells, so those do not remove them.
    return person.is_user(user) if person else not (as_read(user.name) or user.email)


def _deleted(managers: set[Person]) -> set[Person]:
    """Those whose address only a deleted user has. Creating them afresh would send their notices to it again."""
    if not managers:
        return set()
    hashes = {person: address_hash(person.email) for person in managers}
    users = User.objects.filter(email_hash__any=set(hashes.values()), email_hash__isnull=False)
    rows = list(users.values_list("email_hash", "deleted_at"))
    gone = {key for key, deleted_at in rows if deleted_at} - {key for key, deleted_at in rows if not deleted_at}
    return {person for person, key in hashes.items() if key in gone}
