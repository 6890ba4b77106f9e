"""Importing users."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

from django import forms
from django.db.models import QuerySet

from accounts.addresses import phones
from accounts.addresses.cleaning import clean_phone, strip_invisible
from accounts.addresses.countries import clean_country, country_names
from accounts.auth.scopes import Scope
from accounts.integrations.imports import groups
from accounts.integrations.imports.people import Person, pair_up, users_at
from accounts.models import User
from accounts.selectors.groups import keys_by_user, with_group_keys
from accounts.services.organisation import load_organisation
from accounts.services.users import clean_values, create_users, update_users
from core import records
from core.crypto.keys import lookup_hash
from core.db import bulk
from core.errors import Invalid, Problem
from core.transfer.imports import Clue, Importer, Item, Outcome
from core.transfer.imports.importer import SettingsForm, Version
from core.transfer.imports.matching import GENERATED_ID_PREFIX
from core.transfer.tables import Field

EMAIL_NAMES = ("email address", "mail", "work email", "contact email")
PHONE_NAMES = (
    "phone number",
    "mobile",
    "mobile number",
    "mobile phone",
    "telephone",
    "cell",
    "cell phone",
    "tel",
    "sms",
)


def _country_choices() -> dict[str, str]:
    usual = country_names().get(load_organisation().country)
    return {"": f"The organisation's ({usual})" if usual else "None: every number has its code", **country_names()}


class CountrySettingsForm(SettingsForm):
    """The settings of an import whose rows can have phone numbers."""

    country = forms.ChoiceField(
        required=False, choices=_country_choices, help_text="For phone numbers that have no country code."
    )


def import_country(importer: Importer) -> str:
    """The country of the phone numbers that have no code: the import's setting, or else the organisation's."""
    return clean_country(importer.settings.get("country") or "") or load_organisation().country


class UserImporter(Importer):
    """Roles, login names and passwords are no fields, so a file can give nobody access."""

    name = "users"
    model = User
    scope = Scope.USER_WRITE
    subject = "name and address"
    id_may_be_blank = True
    settings_form = CountrySettingsForm
    labels = {"external_id": "Your id for the user", "is_active": "Active", "slack": "Slack id", "locale": "Language"}
    clues = (Clue(("email",), "name"), Clue(("phone",), "name"), Clue(("name",)), Clue((), "name"))
    fields = (
        Field("id"),
        Field("external_id", aliases=("user id", "employee id", "employee number", "customer id", "member id")),
        Field("name", "name", ("full name", "display name", "contact name")),
        Field("first_name", "name", ("given name", "forename")),
        Field("last_name", "name", ("surname", "family name")),
        Field("email", aliases=EMAIL_NAMES),
        Field("phone", aliases=PHONE_NAMES),
        Field("slack", aliases=("slack id",)),
        Field("timezone", aliases=("tz",)),
        Field("locale", aliases=("language", "preferred language")),
        Field("is_active", "boolean", ("active",)),
        Field("groups"),
        Field("metadata"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._country = import_country(self)
        self._new_groups: set[str] = set()

    @classmethod
    def stored(cls) -> QuerySet[Any]:
        return with_group_keys(super().stored())  # type: ignore[no-any-return]

    @classmethod
    def identity(cls, item: Item) -> Sequence[object]:
        address = strip_invisible(item.values.get("email") or item.values.get("phone") or "")
        return [part for part in (address, _name(item)) if part]

    @classmethod
    def same_subject(cls, item: Item) -> bool | None:
        ways = [Person(_name(item), ""), Person("", item.values.get("email") or "")]
        verdicts = [person.is_user(item.stored) for person in ways if any(person)]
        return any(verdicts) if verdicts else None

    def describe_row(self, item: Item) -> dict[str, Any]:
        return item.values | {"name": _name(item)}

    def apply(self, items: Sequence[Item]) -> list[Outcome | Problem]:
        outcomes: dict[int, Outcome | Problem] = {}
        new: dict[int, dict[str, Any]] = {}
        edits: dict[int, records.Edit] = {}
        for item, values in zip(items, records.attempt_each(items, self._values), strict=True):
            if isinstance(values, Problem):
                outcomes[item.number] = values
            elif not item.stored:
                new[item.number] = values
            elif copy(item.stored).assign(values):
                edits[item.number] = item.stored.id, values
            else:  # This needs no right to change that user, who may be an administrator.
                outcomes[item.number] = Outcome.UNCHANGED
        created = create_users(list(new.values()), actor=self.actor, country=self._country)
        outcomes.update(zip(new, records.attempt_each(created, lambda _: Outcome.CREATED), strict=True))
        changes = update_users(list(edits.values()), actor=self.actor)
        verdicts = records.attempt_each(changes, lambda change: Outcome.of_change(change.fields))
        outcomes.update(zip(edits, verdicts, strict=True))
        users: dict[int, Any] = {item.number: item.stored for item in items} | dict(zip(new, created, strict=True))
        if items and "groups" in items[0].values:  # Joining a group is no revision, so these get no version.
            self._place(
                [(item, users[item.number]) for item in items if isinstance(outcomes[item.number], Outcome)], outcomes
            )
        else:
            for item in items:
                if outcomes[item.number] in (Outcome.CREATED, Outcome.UNCHANGED):
                    item.version = users[item.number].id, users[item.number].revision
        return [outcomes[item.number] for item in items]

    def other_inputs(self) -> Sequence[object]:
        return [self._country]

    def versions(self, external_ids: Collection[str]) -> dict[str, tuple[Version, Any]]:
        own = User.objects.filter(id_space=self.id_space, external_id__isnull=False, deleted_at=None)
        rows = own.filter(external_id__any=external_ids).values_list("external_id", "id", "revision")
        return {str(row[0]): (row[1:], None) for row in rows}

    def _place(self, rows: list[tuple[Item, Any]], outcomes: dict[int, Outcome | Problem]) -> None:
        before = keys_by_user([user.id for _, user in rows])
        changed, made = groups.place(
            {user.id: groups.names_in(item.values["groups"]) for item, user in rows}, self.actor
        )
        self._new_groups |= made
        for item, user in rows:
            user.joined_keys = ",".join(before[user.id])  # For the list of changes.
            if item.stored and user.id in changed:
                outcomes[item.number] = Outcome.UPDATED

    def notes(self) -> list[str]:
        names = sorted(self._new_groups)
        more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
        return [f"New groups: {', '.join(names[:10])}{more}."] if names else []

    def match_further(self, items: Sequence[Item]) -> None:
        """Find the users of rows without ids that are new to this source, or whose name has been corrected."""
        rows = [(item, self._person(item)) for item in items if not (item.stored or item.has_own_id)]
        rows = [(item, person) for item, person in rows if person.address]
        people = [person for _, person in rows]
        taken = {item.stored.id for item in items if item.stored}
        users = {
            address: [user for user in found if user.id not in taken and self._is_free(user, address)]
            for address, found in users_at(people).items()
        }
        paired = pair_up(people, users)
        taken |= {user.id for user in paired.values()}
        renamed = []
        for item, person in rows:
            likely = (
                user
                for user in users.get(person.address, ())
                if user.id not in taken and person.is_user(user) and not self._has_own_row(user, person.address)
            )
            if user := paired.pop(person.key, None) or next(likely, None):
                item.stored = user
                taken.add(user.id)
                if user.id_space == self.id_space:
                    renamed.append(User(id=user.id, external_id=item.external_id))
        bulk.update(renamed, ["external_id"])

    def _is_free(self, user: User, address: str) -> bool:
        """Whether a row without an id may stand for this user. A phone number finds nobody from elsewhere."""
        if user.id_space != self.id_space:
            return "@" in address
        return str(user.external_id).startswith(GENERATED_ID_PREFIX) and user.external_id not in self.keys_in_file

    def _has_own_row(self, user: User, address: str) -> bool:
        return GENERATED_ID_PREFIX + lookup_hash(f"{address}\n{user.name}".casefold()) in self.keys_in_file

    def _person(self, item: Item) -> Person:
        phone = item.values.get("phone") or ""
        if item.values.get("email") or not phone:
            return Person(_name(item), item.values.get("email") or "")
        try:
            return Person(_name(item), "", clean_phone(phone, self._country))
        except Invalid:  # The row is refused later, unless its user has had this number all along.
            return Person(_name(item), "", phones.digits_of(phone))

    def _values(self, item: Item) -> dict[str, Any]:
        row = item.values
        groups.names_in(row.get("groups"))  # Refuses the row before its user is written.
        values: dict[str, Any] = {
            name: row[name] or "" for name in ("email", "phone", "slack", "timezone", "locale") if name in row
        }
        if row.keys() & {"name", "first_name", "last_name"}:
            values["name"] = _name(item)
        takes_default_zone = "timezone" in row or not item.stored or "timezone" in self.given
        if self.zone_name and takes_default_zone and not values.get("timezone"):
            values["timezone"] = self.zone_name
        if item.stored:  # A new user's values are cleaned as it is created.
            values = clean_values(values, item.stored, self._country)
        if row.get("is_active") is not None:
            values["is_active"] = row["is_active"]
        if not item.stored:
            if not any(strip_invisible(values.get(name, "")) for name in ("name", "email", "phone")):
                raise Invalid("A user needs a name, an email address or a phone number.")
            values |= {"external_id": item.external_id, "id_space": self.id_space}
        return values | {"metadata": self.metadata(item)}


def _name(item: Item) -> str:
    row = item.values
    return row.get("name") or " ".join(filter(None, (row.get("first_name"), row.get("last_name"))))
