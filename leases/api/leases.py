from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework.request import Request

from accounts.auth.scopes import Scope
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, is_first_page, page_of, paginate
from core.api.records import READS, RecordViewSet, record_operations
from core.errors import Conflict, Invalid, Problem
from leases import selectors
from leases.api import serializers
from leases.api.fields import for_caller
from leases.contracts import decisions, sentences
from leases.models import Lease, LeaseEvent, Status
from leases.scheduling import silence
from leases.services import lifecycle
from leases.services.checks import lock_people
from leases.services.creating import create_leases
from leases.services.locks import lock_lease
from leases.services.updating import update_lease


def _refuse_read_only_edits(lease: Lease, values: Mapping[str, Any], read_only: Mapping[str, Any]) -> None:
    """Someone who edits the status or a day in a lease that they read must not think that it was stored."""
    status = lease.status_at(timezone.now())
    given = str(read_only.get("status", status)).lower()
    if given != status and Status.CANCELLED in (given, status):  # Time alone moves it between the others.
        raise Conflict(f"It is {status}. Use cancel or reinstate to change that.", field="status")
    for name, instead in (("cancel_by", "Set notice_period."), ("decision", "Use give-notice or let-renew.")):
        if read_only.get(name) not in (None, str(getattr(lease, name))):
            raise Invalid(f"This field cannot be set. {instead}", field=name)
    for name, source in (("first_day", "starts_at"), ("last_day", "ends_at")):
        day, instant = getattr(lease, name), getattr(lease, source)
        if read_only.get(name) not in (None, str(day)) and values.get(source, instant) == instant:
            raise Invalid(f"This field cannot be set. Give the day as {source}.", field=name)


class LeaseViewSet(RecordViewSet[Lease]):
    operations = record_operations(
        read=Scope.LEASE_READ,
        write=Scope.LEASE_WRITE,
        own=[*READS, "create"],
        body=serializers.LeaseInput,
        query=serializers.LeaseQuery,
        response=serializers.LeaseOutput,
    )

    def visible(self) -> QuerySet[Lease]:
        return selectors.visible_leases(self.actor, str(self.operation.scope))

    def find_by_id(self, record_id: UUID) -> Lease:
        return selectors.find_lease(record_id, self.actor, str(self.operation.scope))

    def lock(self, record: Lease) -> Lease:
        lock_people([self.body])
        return lock_lease(record.id)

    def _permitted(self, lease_id: UUID) -> UUID:
        """For a service that looks the lease up itself. It is read first only if that could refuse the call."""
        is_plain = self.actor.can(str(self.operation.scope)) and "HTTP_IF_MATCH" not in self.request.META
        return lease_id if is_plain else self.get_object().id

    def serialize(self, obj: Any) -> dict[str, Any]:
        return for_caller(super().serialize(obj), self.actor, "notes", "metadata", "cancel_reason", "actor", "details")

    def create_many(self, items: Sequence[dict[str, Any] | Problem]) -> Sequence[Lease | Problem]:
        return create_leases(items, actor=self.actor)

    def change(self, record: Lease, values: dict[str, Any]) -> Lease:
        if self.ignored:
            _refuse_read_only_edits(record, values, self.ignored)
            if not record.timezone and values.get("timezone") == record.zone.key:
                values = values | {"timezone": ""}  # It has no zone of its own, and was shown with the default.
        return update_lease(record.id, values, actor=self.actor)

    def remove(self, record: Lease) -> None:
        lifecycle.delete_lease(record.id, actor=self.actor)
        if record.payments.filter(selectors.OPEN_DEBT).exists():  # The caller may have no right to see how much.
            self.headers["Duebell-Warning"] = "Money is still owed. Its payments stay, and overdue notices go on."

    def warnings_for(self, saved: Sequence[Lease]) -> Mapping[UUID, Sequence[str]]:
        if self.action == "give_notice":
            return sentences.after_notice(saved)
        # These change nothing about who is told, and serve as heartbeats.
        return silence.year_warnings(saved) if self.action in ("extend", "renew") else silence.warnings_for(saved)

    def list(self, request: Request) -> dict[str, Any]:
        """List them, newest first. With a filter on the deadline or the end, the soonest of those comes first."""
        if is_first_page(self.query):
            size = self.query["page_size"]
            return page_of(selectors.newest_leases(self.actor, size + 1), size)
        leases, query, now = self.visible(), self.query, timezone.now()
        by_end = {"ending_within_seconds", "ends_at__gt", "ends_at__lte"}.intersection(query)
        if status := query.pop("status", None):
            leases = leases.filter(selectors.has_status(status, now))
        if seconds := query.pop("ending_within_seconds", None):
            leases = leases.filter(selectors.ending_between(now, now + timedelta(seconds=seconds)))
        if {"cancel_by__gte", "cancel_by__lte"}.intersection(query):
            return paginate(leases.filter(ended_at=None), query, "cancel_by", by_day=True)
        return paginate(leases, query, "ends_at" if by_end else "-id")

    @action(detail=True)
    @Operation(Scope.LEASE_READ, own=True, response=serializers.LeaseStatusReportOutput)
    def status(self, request: Request, id: UUID) -> Lease:
        """Ask whether it is live, and for how long. The answer goes by the clock."""
        return self.get_object()

    @action(detail=True)
    @Operation(Scope.LEASE_READ, own=True, query=PageQuery, response=serializers.LeaseEventOutput, paged=True)
    def events(self, request: Request, id: UUID) -> dict[str, Any]:
        """List its history, oldest first."""
        return paginate(LeaseEvent.objects.filter(lease=self.get_object()), self.query, "id")

    @action(detail=True)
    @Operation(Scope.LEASE_READ, own=True, response=serializers.BalanceOutput)
    def balance(self, request: Request, id: UUID) -> dict[str, Any]:
        """Add up its payments, for each currency."""
        return {"balances": selectors.balances(self.get_object().id, timezone.now())}

    @action(detail=True, methods=["post"])
    @Operation(Scope.LEASE_WRITE, own=True, body=serializers.ExtendInput, response=serializers.LeaseOutput)
    def extend(self, request: Request, id: UUID) -> Lease:
        """Move the end later. A holder may where the policy allows it."""
        return lifecycle.extend_lease(self._permitted(id), actor=self.actor, **self.body)

    @action(detail=True, methods=["post"])
    @Operation(Scope.LEASE_WRITE, own=True, body=serializers.RenewInput, response=serializers.LeaseOutput)
    def renew(self, request: Request, id: UUID) -> Lease:
        """Make it last at least this long from now. It never shortens a lease, so it serves as a heartbeat."""
        return lifecycle.renew_lease(self._permitted(id), actor=self.actor, **self.body)

    @action(detail=True, methods=["post"])
    @Operation(Scope.LEASE_WRITE, own=True, body=serializers.CancelInput, response=serializers.LeaseOutput)
    def cancel(self, request: Request, id: UUID) -> Lease:
        """End it now and free its resource. A holder may where the policy allows it.

        Nobody is sent a message. Rent that is due by today stays owed.
        """
        return lifecycle.cancel_lease(self._permitted(id), actor=self.actor, **self.body)

    @action(detail=True, methods=["post"], url_path="give-notice")
    @Operation(Scope.LEASE_WRITE, body=serializers.NoticeInput, response=serializers.LeaseOutput)
    def give_notice(self, request: Request, id: UUID) -> Lease:
        """Record notice: it runs to its earliest possible end, and does not renew. The other party is not told."""
        return decisions.give_notice(self.get_object().id, actor=self.actor, **self.body)

    @action(detail=True, methods=["post"], url_path="let-renew")
    @Operation(Scope.LEASE_WRITE, response=serializers.LeaseOutput)
    def let_renew(self, request: Request, id: UUID) -> Lease:
        """Let the coming deadline pass, and stop its notices."""
        return decisions.let_renew(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["post"], url_path="undo-decision")
    @Operation(Scope.LEASE_WRITE, response=serializers.LeaseOutput)
    def undo_decision(self, request: Request, id: UUID) -> Lease:
        """Take back a notice, or the decision to let it renew. If the deadline has passed since, it renews."""
        return decisions.undo_decision(self.get_object().id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.LEASE_ADMIN, body=serializers.ReinstateInput, response=serializers.LeaseOutput)
    def reinstate(self, request: Request, id: UUID) -> Lease:
        """Bring back an expired or cancelled lease. Conflicts are checked again, and it gets a new fencing token.

        Without a new end it runs to its old one. If someone else has had the resource in between, its start moves to
        now.
        """
        return lifecycle.reinstate_lease(self.get_object().id, actor=self.actor, **self.body)
