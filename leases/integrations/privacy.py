"""A person's leases and payments outlast their erasure, without the text and documents that tell who they were."""

from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.privacy.holdings import ANONYMOUS, Erasure, Holding, export_rows, export_values, ids_of
from core import files
from core.actors import Actor
from core.archive.editing import rewrite
from core.archive.finding import archived, archived_own
from core.archive.kinds import Values
from core.files.store import exported_within_limit
from core.jobs.batches import in_batches
from leases.contracts.summary.sending import SOURCE_ID as SUMMARIES
from leases.models import Lease, LeaseEvent, NoticePolicy, Payment, Resource, SummarySchedule
from leases.selectors import OPEN_DEBT
from leases.services.documents import documents_of
from leases.services.locks import lock_resources

FREE_TEXT: Values = {"notes": "", "metadata": {}, "cancel_reason": ""}  # A holder does not see these.
STAFF_ONLY = (*FREE_TEXT, "error", "actor_id", "actor_name", "details")


class Leases(Holding):
    def export(self, user: User, actor: Actor) -> dict[str, list[Values]]:
        without = () if actor.can(Scope.USER_ADMIN) else STAFF_ONLY
        old = list(archived_own([user.id], "lease"))
        old_events = (event | {"lease_id": entry.id} for entry in old for event in entry.data["events"])
        payments, events = Payment.objects.filter(lease__holder=user), LeaseEvent.objects.filter(lease__holder=user)
        managed = ids_of(Lease.objects.filter(manager=user))
        managed |= {entry.id for entry in archived([user.id], "lease") if entry.data["manager_id"] == str(user.id)}
        policies = ids_of(NoticePolicy.objects.filter(Q(also_notify=user) | Q(escalate_to=user)))
        return {
            "leases": export_rows(user.leases.all(), old, without=without),
            "lease_events": export_values(events, old_events, without=without),
            "payments": export_rows(payments, archived([user.id], "payment"), without=without),
            "documents": _export_documents(ids_of(user.leases.all()) | {entry.id for entry in old}, actor),
            "summary_schedule": export_rows(SummarySchedule.objects.filter(user=user)),
            "managed_leases": [{"id": key} for key in sorted(managed)],  # The rest of them is their holders'.
            "notice_policies": [{"id": key} for key in sorted(policies)],
        }

    def still_needed(self) -> Q:
        held = Lease.objects.filter(holder=OuterRef("id"), ended_at=None)
        return Q(Exists(held)) | Q(Exists(Payment.objects.filter(OPEN_DEBT, lease__holder=OuterRef("id"))))

    def erase(self, erasure: Erasure) -> None:
        users = erasure.users
        held, old = Lease.objects.filter(holder__any=users), archived_own(users, "lease")
        pairs = [*held.values_list("resource", "holder"), *old.values_list("subject_id", "user_id")]
        if _rename_resources(pairs, users):
            erasure.ids.add(SUMMARIES)  # They list resources by name.
        files.release(ids_of(held, old))
        SummarySchedule.objects.filter(user__any=users).delete()
        keys = set(map(str, users))
        own_spaces = {f"user:{key}" for key in keys}
        held.update(**FREE_TEXT, error="", revision=F("revision") + 1)
        held.filter(id_space__any=own_spaces).update(external_id=None)
        payments = Payment.objects.filter(lease__holder__any=users)
        payments.update(reference="", error="", revision=F("revision") + 1)
        LeaseEvent.objects.filter(lease__holder__any=users).update(details={})
        LeaseEvent.objects.filter(actor_id__any=users, actor_id__isnull=False).update(actor_name=ANONYMOUS)
        NoticePolicy.also_notify.through.objects.filter(user__any=users).delete()
        NoticePolicy.objects.filter(escalate_to__any=users).update(escalate_to=None)

        def anonymise(lease: Values) -> None:
            if is_theirs := lease["holder_id"] in keys:
                lease.update(FREE_TEXT, error="")
                if lease["id_space"] in own_spaces:
                    lease["external_id"] = None
            for event in lease["events"]:
                if is_theirs:
                    event["details"] = {}
                if event["actor_id"] in keys:
                    event["actor_name"] = ANONYMOUS

        rewrite(ids_of(archived(users, "lease")), anonymise)
        old_payments = ids_of(archived(users, "payment"))
        rewrite(old_payments, lambda payment: payment.update(reference="", error=""))
        erasure.ids |= ids_of(held, old, payments) | old_payments


def _export_documents(lease_ids: set[UUID], actor: Actor) -> list[Values]:
    found = [each for each in documents_of(lease_ids) if actor.can(Scope.USER_ADMIN) or not each.staff_only]
    shown = exported_within_limit([each.file for each in found], {each.file.id for each in found})
    return [values | {"lease_id": each.record_id} for each, values in zip(found, shown, strict=True)]


def _rename_resources(resources_and_holders: list[tuple[Any, Any]], users: dict[UUID, User]) -> int:
    """An import names a resource after the holder where the row has nothing else to go by. This also locks them all."""
    named = {(key, f"Lease {users[holder].name}"[:200]) for key, holder in resources_and_holders}
    renamed = 0
    for batch in in_batches(sorted({key for key, _ in named})):
        theirs = [key for key, resource in lock_resources(batch).items() if (key, resource.name) in named]
        renamed += Resource.objects.filter(id__any=theirs).update(name=f"Lease {ANONYMOUS}")
    return renamed
