"""Rules that hold however a lease is made or changed."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from accounts.services.locks import lock_named_users
from core.errors import Conflict, Invalid
from core.records import check_lengths
from leases import terms
from leases.contracts import dates, reading
from leases.models import Lease, Resource
from leases.payments import money
from leases.payments.rent_terms import apply_rent
from leases.scheduling.bookings import name_for, stale_token
from leases.scheduling.journal import Journal

PEOPLE = ("holder_id", "manager_id")
PLAIN = (*PEOPLE, "policy_id", "external_id", "type", "notes", "metadata", "reserved_until")


class Reader:
    """Turns what callers give into a lease's fields. It is handed everything that a batch names."""

    def __init__(self, users: Collection[UUID], resources: Mapping[UUID, Resource], journal: Journal) -> None:
        self._users = users
        self._resources = resources
        self._policies, self._now, self._importing = journal.policies, journal.now, journal.importing

    def apply(self, lease: Lease, values: dict[str, Any]) -> list[str]:
        """Set the values, and return the names of the fields that changed."""
        check_lengths(Lease, values | {"currency": None})  # Its own check gives a better message.
        fields = {name: values[name] for name in PLAIN if name in values}
        if "term" in values:
            fields |= reading.read_term(lease, values)
        elif any(name in values for name in terms.TERM_KEYS):
            fields |= terms.read_term(lease, values)
        fields |= reading.read_rules(values)
        is_reimported = self._importing and "ends_at" in fields and not lease._state.adding
        if is_reimported and reading.is_old_end(lease, self._policies.of(lease), fields["ends_at"]):
            fields["ends_at"] = lease.ends_at
        if "amount" in values or "currency" in values:
            fields["currency"] = currency = money.clean_currency(values.get("currency", lease.currency))
            fields["amount_minor"] = money.to_minor(values.get("amount", lease.amount), currency)
        end, renewed = lease.ends_at, (lease.renewed_from, lease.former_renewals, lease.auto_renewals)
        runs = reading.renewal_runs(lease, self._policies.of(lease)) if lease.renewed_from else None
        changed = lease.assign(fields)
        for name in PEOPLE:
            if name in changed and fields[name] and fields[name] not in self._users:
                raise Invalid("No such user.", field=name)
        if "policy_id" in changed:
            self._policies.require(lease.policy_id)
        resource_id = values.get("resource_id", lease.resource_id)
        if resource_id is None or resource_id != lease.resource_id:
            resource = self._resources.get(resource_id)
            if resource is None or resource.deleted_at:
                raise Invalid("No such resource.", field="resource_id")
            lease.resource, lease.exclusive = resource, resource.exclusive
            changed.append("resource_id")
        if runs and not {"renewal_term", "auto_renew"}.isdisjoint(changed):
            # The ends that it has left behind are remembered, so that a spreadsheet which still has one moves nothing.
            lease.former_renewals, lease.renewed_from = runs, None
        if not reading.DATED.isdisjoint(changed):
            self._settle_term(lease, values, changed, end, renewed)
        if "reserved_until" in changed and lease.reserved_until:
            check_reservation(lease, "reserved_until")
        return changed + apply_rent(lease, values, changed, self._now)

    def _settle_term(
        self, lease: Lease, values: dict[str, Any], changed: list[str], end: datetime | None, renewed: tuple[Any, ...]
    ) -> None:
        """Check the term and bring it up to date. `end` and `renewed` are what the lease had before."""
        reading.check(lease, changed, values)
        if "ends_at" in changed:
            dates.count_from_new_end(lease)
        reading.catch_up(lease, self._policies.of(lease), self._now)
        if "ends_at" not in changed:
            changed += ["ends_at"] * (lease.ends_at != end)
        elif lease.ends_at == end and not lease._state.adding:  # An old end, which renews to the one that it had.
            changed.remove("ends_at")
            lease.renewed_from, lease.former_renewals, lease.auto_renewals = renewed
        elif lease.term and "term" not in changed and not ("starts_at" in changed and values.get("term")):
            lease.term = ""  # It no longer gives the end.
            changed.append("term")


def lock_people(items: Iterable[dict[str, Any]], *others: UUID | None) -> Collection[UUID]:
    """The users whom these name and who are not deleted. Call it before locking resources, as an erasure does."""
    return lock_named_users([*others, *(values.get(name) for values in items for name in PEOPLE)])


def check_grant(lease: Lease, journal: Journal) -> None:
    """Check a term that gives the holder time which they did not have."""
    if not lease.resource.in_service or lease.resource.deleted_at:
        message = f"{name_for(lease.resource, journal.actor)} is out of service."
        raise Conflict(message, field="resource_id", code="out_of_service")
    terms.check_length(lease, journal.policies.of(lease))


def check_reservation(lease: Lease, field: str) -> None:
    if not lease.exclusive or lease.ends_at is None:
        raise Invalid("Only a lease with an end, on an exclusive resource, can reserve time.", field=field)
    if lease.reserved_until and lease.reserved_until < lease.ends_at:
        raise Invalid("A reservation cannot end before its lease does.", field=field)


def check_token(lease: Lease, token: int | None) -> None:
    if token is not None and not token == lease.fencing_token == lease.resource.last_fencing_token:
        raise stale_token(token)
