"""Importing leases, with the resources and people that their rows name."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.integrations.imports.people import Person, correct_people
from accounts.services.organisation import load_organisation
from core import records
from core.errors import Problem
from core.transfer.imports import Clue, Importer, Item, Outcome, write_without_orphans
from core.transfer.imports.importer import Version
from core.transfer.imports.loading import load_related
from core.transfer.imports.matching import GENERATED_ID_PREFIX
from core.transfer.imports.results import row_list
from core.transfer.tables.ends import check_years
from core.values.text import count_of
from leases.integrations.imports.amounts import AmountCells
from leases.integrations.imports.columns import FIELDS, LABELS
from leases.integrations.imports.contracts import ContractCells
from leases.integrations.imports.dry_run import DryRunBookings
from leases.integrations.imports.forecast import Forecast
from leases.integrations.imports.parties import Named, Parties, default_manager, has_left, stays
from leases.integrations.imports.resources import Resources, same_resource
from leases.integrations.imports.settings_form import LeaseSettingsForm
from leases.integrations.imports.successors import Successors
from leases.integrations.imports.tenancies import (
    FORMER_ID,
    Tenancies,
    TenancyTally,
    holder_of,
    mark,
    sort_tenancies,
    stop_renewal,
)
from leases.integrations.imports.versions import stored_versions, version_after, withhold_versions
from leases.models import Lease
from leases.scheduling import planning
from leases.selectors import Policies, find_policy, policy_named
from leases.services.creating import create_leases
from leases.services.lifecycle import cancel_lease
from leases.services.locks import lock_ahead
from leases.services.updating import Updated, update_leases
from leases.terms import read_term

ROLES = ("holder", "manager")

Written = Lease | Updated | Problem


class LeaseImporter(Importer):
    """Its settings are those of `LeaseSettingsForm`. `policy` is a name, and `manager` an address or login."""

    name = "leases"
    model = Lease
    scope = Scope.LEASE_WRITE
    fields = FIELDS
    expected = ("ends_at",)
    stand_ins = {"ends_at": "term"}
    subject = "resource"
    related = (*ROLES, "policy")
    clues = (
        Clue(("resource", "starts_at"), "holder"),
        Clue(("starts_at",), "holder"),
        Clue(("ends_at",), "holder"),
        Clue(("resource", "starts_at")),
        Clue(("resource", "ends_at")),
    )
    naming = ("resource", "holder")
    labels = LABELS
    settings_form = LeaseSettingsForm

    def __post_init__(self) -> None:
        super().__post_init__()
        self._manager = default_manager(name) if (name := self.settings.get("manager")) else None
        self._policy_id = policy_named(name).id if (name := self.settings.get("policy")) else None
        self._dry_run_bookings = DryRunBookings(self.actor) if self.dry_run else None
        self._resources = Resources(
            self.id_space, self.actor, bool(self.settings.get("exclusive")), self._dry_run_bookings
        )
        self._amounts = AmountCells(self.settings.get("currency") or "", is_given="currency" in self.given)
        self._contracts = ContractCells(self.mapping, self.settings, self.given)
        self._forecast = Forecast(self.midnight)
        self._naming_inactive: set[int] = set()  # Row numbers.
        self._tally = TenancyTally()
        self._successors = Successors()

    @classmethod
    def proposals(cls, uploader: Any, remembered: Mapping[str, Any]) -> dict[str, Any]:
        manager = remembered.get("manager")
        if manager == "" or (manager and not has_left(manager)):
            return {}
        return {"manager": uploader.email or uploader.username or ""}

    @classmethod
    def current_settings(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        policy = find_policy(name) if (name := settings.get("policy")) else None
        return {**settings, "policy": policy.name} if policy else dict(settings)

    @classmethod
    def stored(cls) -> QuerySet[Any]:
        return super().stored().select_related("resource")

    @classmethod
    def identity(cls, item: Item) -> Sequence[object]:
        row = item.values
        who = [row.get("resource"), row.get("holder") or row.get("holder_email")]
        return [*who, row.get("starts_at") or row.get("ends_at"), *(() if any(who) else sorted(item.extra.values()))]

    @classmethod
    def same_subject(cls, item: Item) -> bool | None:
        return same_resource(item)

    @classmethod
    def can_be_missing(cls, external_id: str) -> bool:
        return not FORMER_ID.search(external_id)

    def describe(self, record: Any) -> dict[str, Any]:
        values = super().describe(record)
        return values | {
            "external_id": "" if (record.external_id or "").startswith(GENERATED_ID_PREFIX) else record.external_id,
            "manager_email": record.manager and (record.manager.email or str(record.manager)),
            "policy": record.policy and record.policy.name,
            "exclusive": record.resource.exclusive,
        }

    def see(self, items: Sequence[Item]) -> None:
        self._contracts.see(items)
        for cells in {(item.values.get("holder"), item.values.get("holder_email")) for item in items}:
            if person := Person.of(*cells):
                self.seen.add(mark(person.name, person.email))

    def other_inputs(self) -> Sequence[object]:
        return [self._manager, self._policy_id, load_organisation().country, self._successors.version()]

    def versions(self, external_ids: Collection[str]) -> dict[str, tuple[Version, Any]]:
        return stored_versions(self.id_space, external_ids, self.midnight)

    def pass_over(self, unchanged: Sequence[Any]) -> None:
        self._forecast.add(unchanged, [])
        self.messages_today = self._forecast.messages_today

    def apply(self, items: Sequence[Item]) -> list[Outcome | Problem]:
        self._contracts.ask()
        for item in items:
            self._contracts.add_end(item)
        load_related([item.stored for item in items if item.stored], *ROLES)
        self._successors.keep_holders(items)
        tenancies = sort_tenancies(self, items)
        outcomes: dict[int, Outcome | Problem] = {
            **dict.fromkeys(tenancies.past, Outcome.UNCHANGED),
            **tenancies.questions,
        }
        written = write_without_orphans(
            [item for item in items if item.number not in outcomes], partial(self._write, tenancies)
        )
        leases, warned = [], []
        for each in records.accepted(written.values()):
            lease, before = (each.lease, each.before) if isinstance(each, Updated) else (each, None)
            leases.append(lease)
            if lease.last_notice_at not in (None, before and before.last_notice_at):
                warned.append(lease)
            if self._dry_run_bookings:
                self._dry_run_bookings.remember(lease, before)
        self._forecast.add(leases, warned)
        self.messages_today = self._forecast.messages_today
        self._naming_inactive -= {number for number, result in written.items() if isinstance(result, Problem)}
        outcomes.update(zip(written, records.attempt_each(written.values(), _outcome), strict=True))
        for item in items:
            if outcomes[item.number] == Outcome.UNCHANGED and item.number not in tenancies.past:
                switched = item.stored.resource_id in self._resources.switched
                if switched or item.number in tenancies.corrected:
                    outcomes[item.number] = Outcome.UPDATED
        self._tally.add(tenancies, outcomes)
        mentioned = [*self._amounts.mentioned(), *self._contracts.mentioned(), *self._successors.mentioned()]
        withhold_versions(items, outcomes, [*mentioned, self._naming_inactive, tenancies.doubtful])
        return [outcomes[item.number] for item in items]

    def due_today(self) -> str:
        return self._forecast.due_today(self.dry_run)

    def figures(self) -> dict[str, int]:
        return {
            "will_tell_nobody": self._forecast.telling_nobody,
            "warned_now": self._forecast.warned_now,
            "naming_inactive_users": len(self._naming_inactive),
        }

    def notes(self) -> list[str]:
        return self._amounts.notes() + self._contracts.notes(self.unmapped)

    def warnings(self) -> list[str]:
        warnings = self._forecast.warnings() + self._contracts.warnings()
        if rows := self._naming_inactive:
            warnings.append(
                f"The holder or manager named for {count_of(len(rows), 'lease')} is not active, and is not assigned "
                f"({row_list(rows)})."
            )
        return warnings + self._successors.warnings() + self._tally.warnings() + self._resources.warnings()

    def _write(self, tenancies: Tenancies, matched: Sequence[Item]) -> tuple[dict[int, Written], bool]:
        refusals = correct_people(tenancies.corrections(matched), self.actor)
        items = [tenancies.new.get(item.number, item) for item in matched]
        named, people = self._people(items, tenancies)
        resources, new_resources = self._resources.of(matched)
        lock_ahead([*records.accepted(resources.values()), *(item.stored.resource for item in matched if item.stored)])
        if self._dry_run_bookings:
            self._dry_run_bookings.vacate(resource.id for resource in records.accepted(resources.values()))

        closed = self._close(matched, tenancies)
        renewed = [item.stored for item in items if item.stored and item.stored.auto_renewals]
        policies = Policies.for_leases(renewed) if renewed else None

        def values(item: Item) -> dict[str, Any]:
            if item.number in tenancies.corrected and item.stored.holder_id in refusals:
                raise refusals[item.stored.holder_id]
            if item.number in closed:
                records.only([closed[item.number]])
            resource = records.only([resources[item.number]])
            found = self._values(item) | {"resource_id": resource.id}
            if policies and item.stored and _is_stale_end(item.stored, found, policies):
                del found["ends_at"]
            for role, party in named[item.number].items():
                user_id = people.id_of(party, role) if party else None
                if party and not user_id:
                    self._naming_inactive.add(item.number)
                else:
                    found[f"{role}_id"] = user_id
            if self._dry_run_bookings:
                self._dry_run_bookings.check(item.stored, found, resource)
            return found

        # Changes go first, because a lease that now ends sooner may make room for a new one.
        old, new = [item for item in items if item.stored], [item for item in items if not item.stored]
        changes = records.attempt_each(old, lambda item: (item.stored.id, values(item)))
        results: list[Written] = [*update_leases(changes, actor=self.actor, reinstate=True, importing=True)]
        if "exclusive" in self.given:
            self._resources.apply_setting(records.accepted(resources.values()))
        if new:
            rows = records.attempt_each(new, values)
            results += create_leases(rows, actor=self.actor, id_space=self.id_space, importing=True)
        leases = [each.lease if isinstance(each, Updated) else each for each in records.accepted(results)]
        used = {key for lease in leases for key in (lease.resource_id, lease.holder_id, lease.manager_id)}
        written = {item.number: result for item, result in zip(old + new, results, strict=True)}
        exclusive = self._resources.exclusive if "exclusive" in self.given else None
        for item in items:
            if not isinstance(result := written[item.number], Problem):
                lease = item.stored if isinstance(result, Updated) else result
                item.version = version_after(lease, named[item.number], people, exclusive, is_new=not item.stored)
        rejected = {number for number, result in written.items() if isinstance(result, Problem)}
        tidy = not rejected or (
            used >= new_resources | people.created
            and rejected.isdisjoint([*closed, *tenancies.cancelled, *tenancies.corrected])
        )
        return written, tidy

    def _close(self, items: Sequence[Item], tenancies: Tenancies) -> dict[int, Updated | Problem]:
        """Move out of the way the leases that new tenancies replace."""
        edits = {
            item.number: (item.stored.id, values) for item in items if (values := tenancies.closing.get(item.number))
        }
        results = update_leases(list(edits.values()), actor=self.actor, reinstate=True, importing=True)
        stop_renewal([each.lease for each in records.accepted(results)])
        for item in items:
            if item.number in tenancies.cancelled:
                cancel_lease(item.stored.id, actor=self.actor, reason="A new tenancy has replaced it.")
        if self._dry_run_bookings:
            for each in records.accepted(results):
                self._dry_run_bookings.remember(each.lease, each.before)
        return dict(zip(edits, results, strict=True))

    def _people(self, items: Sequence[Item], tenancies: Tenancies) -> tuple[dict[int, Named], Parties]:
        """Whom each row names. A new lease whose own manager has left goes to the default one."""
        named = {item.number: self._successors.correct_manager(item, self._named(item)) for item in items}
        for number in named.keys() & tenancies.corrected.keys():
            named[number].pop("holder", None)
        people = Parties(named, self.id_space, self.actor)
        orphans = [item.number for item in items if not item.stored and people.manager_has_left(named[item.number])]
        if not (orphans and self._manager):
            return named, people
        self._naming_inactive.update(orphans)
        for number in orphans:
            named[number]["manager"] = self._manager
        again = Parties(named, self.id_space, self.actor)
        again.created |= people.created
        return named, again

    def _values(self, item: Item) -> dict[str, Any]:
        row, stored = item.values, item.stored
        end = row.get("ends_at")
        if not (stored and end and stored.ends_at and abs(stored.ends_at.year - end.year) <= 1):
            check_years(row.get("starts_at") or (stored and stored.starts_at), end, self.midnight)
        values: dict[str, Any] = {name: row[name] for name in ("starts_at", "ends_at") if name in row}
        values |= {name: row[name] or "" for name in ("type", "notes") if name in row}
        values |= self._amounts.values(item) | self._contracts.values(item)
        values["metadata"] = self.metadata(item)
        if zone_name := row.get("timezone") or (self._applies("timezone", item) and self.zone_name):
            values["timezone"] = zone_name
        if self._policy_id and self._applies("policy", item):
            values["policy_id"] = self._policy_id
        if item.stored:
            return values
        return {"starts_at": None, "ends_at": None, "external_id": item.external_id, **values}

    def _applies(self, setting: str, item: Item) -> bool:
        """A setting that is only remembered is for new leases, so that it undoes nothing that was done since."""
        return not item.stored or setting in self.given

    def _fills_gap(self, item: Item) -> bool:
        """The uploader also takes on the list's stored leases that have no manager, but not those of an export."""
        return "manager" in self.proposed and not item.stored.manager_id and not item.id

    def _named(self, item: Item) -> Named:
        row, named = item.values, Named()
        if "holder" in row or "holder_email" in row:
            named["holder"] = holder_of(item)
        if row.get("manager_email"):
            named["manager"] = Person("", row["manager_email"])
        elif self._manager and (self._applies("manager", item) or self._fills_gap(item)):
            named["manager"] = self._manager
        if not item.stored:
            return named
        return {role: person for role, person in named.items() if not stays(person, getattr(item.stored, role))}


def _is_stale_end(lease: Lease, values: dict[str, Any], policies: Policies) -> bool:
    """Put back, the end from before a renewal would renew again at once, and everyone would be told twice."""
    if not (lease.auto_renewals and values.get("ends_at")):
        return False
    end = read_term(lease, values)["ends_at"]
    return bool(end > timezone.now()) and planning.has_just_renewed_from(lease, end, policies.of(lease))


def _outcome(written: Lease | Updated) -> Outcome:
    return Outcome.of_change(written.changed) if isinstance(written, Updated) else Outcome.CREATED
