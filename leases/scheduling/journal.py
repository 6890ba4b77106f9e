"""The steps of a lease's life, and writing down all that they cause in a few queries for a whole batch."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.dispatch import Signal
from django.utils import timezone

from accounts.hours.outlines import Outline
from core.actors import Actor
from core.db import bulk, sql
from core.jobs import wake_for
from core.jobs.batches import in_batches
from core.observe import audit, logs
from leases import wording
from leases.contracts import dates
from leases.models import Decision, EventType, Lease, Resource, Status
from leases.payments.rent import follow_leases
from leases.scheduling import hours, notices, planning, stored_notices
from leases.scheduling.duty_names import EXPIRE
from leases.scheduling.grace import fit_grace
from leases.scheduling.history import History
from leases.selectors import Policies
from notifications import outbox
from notifications.outbox import groups
from notifications.outbox.timing import Way

PART = 200  # New leases that PostgreSQL stores while the next are planned.
STEP_FIELDS = [
    "state",
    "fencing_token",
    "ended_at",
    "last_notice_at",
    "minds_hours",
    "due_at",
    "revision",
    "updated_at",
]
TERM_FIELDS = [
    *("starts_at", "ends_at", "whole_days", "timezone", "grace_limit", "grace_until"),
    *("term_number", "armed_at", "request_id", "auto_renewals", "renewal_refused"),
    *("cancel_by", "deadline_at", "renewed_from", "former_renewals"),
    *("decision", "notice_given_on", "end_without_notice"),
]
WARNING_EVENTS = {
    wording.DEADLINE: EventType.DEADLINE_NEAR,
    wording.RENEWING: EventType.RENEWING,
    wording.EXPIRING: EventType.EXPIRING,
}
FREEING = {EventType.EXPIRED, EventType.CANCELLED, EventType.GRACE_STARTED, EventType.NOTICE_GIVEN}

# `journal`, `held`, `freed`: how pools, which use a journal themselves, follow what one has saved.
leases_saved = Signal()


class Journal:
    """Changes the state of a batch of leases, and collects the history, events and notices that this causes.

    Nothing is written until `insert` or `update`. Make one after taking the locks, so that its `now` is later than
    whatever their last holder did. Leases of one resource must share one `Resource`, which counts fencing tokens.
    """

    def __init__(
        self,
        actor: Actor,
        policies: Policies,
        *,
        importing: bool = False,
        serves_pools: bool = True,
        outlines: Mapping[UUID, Outline] | None = None,
    ) -> None:
        self._outlines = outlines  # Of the people whom the caller has read anyway.
        self.serves_pools = serves_pools  # False while a pool is being served.
        self.actor = actor
        self.policies = policies
        self.now = timezone.now()
        self.importing = importing
        self._notices: list[notices.Notice] = []
        self._history = History()
        self._granted: dict[UUID, Resource] = {}
        self._rebooked: set[UUID] = set()
        self._held: list[Lease] = []
        self._freed: dict[UUID, Resource] = {}
        self._moved = False
        self._early: dict[UUID, datetime | None] = {}
        self._outdated: dict[UUID, str] = {}
        self._warned_before: dict[UUID, Lease] = {}

    def note(self, lease: Lease, event_type: str, *, announce: bool = True, **details: Any) -> None:
        """Add to the lease's history and, with `announce`, tell the webhooks."""
        self._history.add(lease, event_type, details, announce=announce)
        if event_type in FREEING or "fields" in details:
            self._freed[lease.resource_id] = lease.resource
            self._moved |= "resource_id" in details.get("fields", ())

    def tell(self, lease: Lease, kind: str, planned_at: datetime | None = None) -> None:
        """Send a notice, named by its built-in template, once the lease is saved."""
        self._notices.append(notices.Notice(kind, lease, planned_at, imported=self.importing))

    def warn(self, lease: Lease, planned_at: datetime | None = None, **details: Any) -> None:
        """Warn of the deadline, the renewal or the end, in place of every notice whose time has passed."""
        policy = self.policies.of(lease)
        kind = notices.warning_for(lease, policy)
        lease.last_notice_at = self.now
        self.note(lease, WARNING_EVENTS[kind], **details)
        is_last = kind == wording.DEADLINE and not planning.next_notice(lease, policy)
        self._notices.append(notices.Notice(kind, lease, planned_at, imported=self.importing, escalates=is_last))

    def warn_early(self, lease: Lease) -> None:
        """Send the notices that are now due to go ahead of someone's night."""
        self._early[lease.id] = lease.due_at

    def warn_if_late(self, lease: Lease) -> None:
        """Warn now if the lease's new end is too near for any of its policy's notices."""
        if planning.too_late_for_notices(lease, self.policies.of(lease), self.now):
            self.warn(lease, catch_up=True)

    def withdraw(self, lease: Lease, why: str) -> None:
        self._outdated.setdefault(lease.id, why)

    def rebook(self, lease: Lease) -> None:
        """Note that the lease is taking or giving up time on its resource, which can move others' grace."""
        if lease.exclusive:
            self._rebooked.add(lease.resource_id)

    def move_deadline(self, lease: Lease) -> None:
        """Begin afresh with notices, for the same end under other rules of notice or renewal."""
        before = lease.deadline_at
        dates.set_deadline(lease, self.now)
        if before and lease.deadline_at == before and not lease.last_notice_at:
            return
        if lease.decision == Decision.RENEW and lease.deadline_at != before:
            lease.decision = ""
        lease.armed_at, lease.last_notice_at, lease.due_at = self.now, None, None
        self.withdraw(lease, "The lease's deadline or renewal changed.")

    def arm(self, lease: Lease, why: str = "The lease's end changed.") -> None:
        """Begin afresh with notices, grace and renewal, for an end that is new."""
        lease.term_number += 1
        lease.request_id = logs.request_id.get() or lease.request_id
        lease.armed_at, lease.last_notice_at, lease.renewal_refused, lease.due_at = self.now, None, False, None
        if lease.decision == Decision.RENEW:
            lease.decision = ""
        dates.set_deadline(lease, self.now)
        past = lease.ends_at is not None and lease.ends_at <= self.now
        lease.grace_limit = lease.grace_until = None if past else planning.grace_limit(lease, self.policies.of(lease))
        if lease.fencing_token is None or lease.grace_limit:  # A running lease's end bears on no other's grace.
            self.rebook(lease)
        if not lease._state.adding:
            self.withdraw(lease, why)

    def adopt_policy(self, lease: Lease, *, rearm: bool) -> None:
        """Go by the policy as it is now, for the same end. With `rearm`, its notices that are past are not owed."""
        if rearm and not (lease.due_at and lease.due_at <= self.now):
            lease.armed_at = self.now
        if lease.last_notice_at:
            self._warned_before[lease.id] = lease
        limit = planning.grace_limit(lease, self.policies.of(lease))
        if limit != lease.grace_limit and not lease.is_over(self.now):
            lease.grace_limit = lease.grace_until = limit
            self.rebook(lease)

    def take_effect(self, lease: Lease) -> bool:
        """Make the lease active. Returns whether that is a new grant, and not the old one going on."""
        granted = lease.state not in (Status.ACTIVE, Status.GRACE) or (lease.exclusive and lease.fencing_token is None)
        was_active, lease.state = lease.state == Status.ACTIVE, Status.ACTIVE.value
        if lease.exclusive and lease.fencing_token is None:
            resource = lease.resource
            if resource.used_by and (resource.used_by != lease.id or resource.cleanup_since):
                self._held += [] if was_active else [lease]  # It gets its token when the clean-up is reported done.
                return False
            self._granted[lease.resource_id] = resource
            resource.last_fencing_token += 1
            lease.fencing_token = resource.last_fencing_token
            if resource.needs_cleanup and not resource.used_by:
                resource.used_by, resource.used_with_token = lease.id, lease.fencing_token
        return granted

    def expire(self, lease: Lease) -> None:
        lease.state, lease.ended_at = Status.EXPIRED.value, lease.expires_at

    def align(self, lease: Lease) -> bool:
        """Put a lease whose term was just set into the state that the clock gives it. Returns whether it started."""
        status = lease.status_at(self.now)
        if status == Status.ACTIVE:
            return self.take_effect(lease)
        if status == Status.SCHEDULED:
            lease.state, lease.fencing_token = Status.SCHEDULED.value, None
        elif status == Status.EXPIRED:
            self.expire(lease)
        return False

    def insert(self, new: Iterable[Lease]) -> None:
        """Store new leases, with their audit entries. Later ones are read from `new` while the first are stored."""
        leases: list[Lease] = []
        with sql.writing_behind():
            with sql.inserts_together():
                for part in in_batches(new, PART):
                    self._plan(part)
                    bulk.insert(part)
                    leases += part
                self._record(leases, "created")
            follow_leases(leases, self.policies, self.actor, self.now, new=True)
            self._finish(leases)

    def update(
        self, leases: Sequence[Lease], fields: Sequence[str] = (), *, revise: bool = True, action: str = ""
    ) -> None:
        """Store changed leases. With an `action`, each gets an audit entry."""
        if self._warned_before:
            leases = list(dict.fromkeys([*leases, *self._correct_warnings()]))
        self._plan(leases)
        if revise:
            for lease in leases:
                lease.revision, lease.updated_at = lease.revision + 1, self.now
        addressed = notices.address(self._notices, self.policies, self.now)
        with sql.writing_behind():
            with sql.inserts_together():
                self._record(leases, action)
            bulk.update(leases, dict.fromkeys([*STEP_FIELDS, *fields]))
            follow_leases(leases, self.policies, self.actor, self.now, new=False)
            self._finish(leases, addressed)

    def _record(self, leases: Sequence[Lease], action: str) -> None:
        self._history.store(self.actor, self.now)
        if action:
            audit.record_many(self.actor, action, leases)

    def _correct_warnings(self) -> list[Lease]:
        """Replace the waiting warnings that a change of policy has made untrue. Returns the leases that are warned."""
        outdated, warned = [], {}
        for each in stored_notices.about(list(self._warned_before)):
            if each.kind not in WARNING_EVENTS:
                continue
            lease = self._warned_before[each.lease_id]
            ahead = planning.milestone(lease, self.policies.of(lease))
            if ahead and (ahead.at, ahead.is_renewal) == (each.row.send_by, each.kind == wording.RENEWING):
                continue
            outdated.append(each)
            if each.is_waiting and ahead and ahead.at > self.now:
                warned[lease.id] = lease
        stored_notices.withdraw(outdated, "The lease's renewal changed.")
        for lease in warned.values():
            self.warn(lease, catch_up=True)
        return list(warned.values())

    def _plan(self, leases: Sequence[Lease]) -> None:
        if near := hours.plan_steps(leases, self.policies):
            planner = hours.Planner(near, self.policies, self.now, known=self._outlines)
            for lease in near:
                if lease.id in self._early:
                    self._notices += (self._early_notice(lease, *each) for each in planner.take_early(lease))
                planner.plan(lease)

    def _early_notice(self, lease: Lease, way: Way | None, timing: dict[str, Any]) -> notices.Notice:
        kind = notices.warning_for(lease, self.policies.of(lease))
        return notices.Notice(kind, lease, self._early[lease.id], early=(way, timing))

    def _finish(self, leases: Sequence[Lease], addressed: notices.Batch | None = None) -> None:
        fit_grace(self._rebooked, leases, self.now)
        bulk.update(list(self._granted.values()), ["last_fencing_token"])
        bulk.update([each for each in self._granted.values() if each.used_by], ["used_by", "used_with_token"])
        for why in dict.fromkeys(self._outdated.values()):
            lease_ids = [key for key, reason in self._outdated.items() if reason == why]
            if self.policies.name_groups:
                groups.stop(lease_ids)
            outbox.withdraw(lease_ids, why)
        self._history.report(to_webhooks=self.policies.have_listeners)
        notices.send(self._notices, self.policies, self.now, addressed)
        wake_for(EXPIRE, (lease.due_at for lease in leases))
        freed = list(self._freed.values())
        if self._moved and (left := self._rebooked - self._freed.keys()):
            freed += Resource.objects.filter(id__any=left)
        if self._held or freed:
            leases_saved.send(Journal, journal=self, held=self._held, freed=freed)
