"""A person's leases and payments outlast their erasure, without the free text that could tell who they were."""

from django.db.models import Exists, F, OuterRef, Q

from accounts.models import User
from accounts.privacy.holdings import ANONYMOUS, Erasure, Holding, archived, ids_of, register, with_archived
from accounts.scopes import Scope
from core.actors import Actor
from core.archive.editing import rewrite
from core.archive.kinds import Values
from core.batches import in_batches
from leases.models import Lease, LeaseEvent, NoticePolicy, Payment, Resource
from leases.selectors import OPEN_DEBT
from leases.services.locks import lock_resources

TERMS = ("id", "external_id", "resource_id", "type", "starts_at", "ends_at", "state", "amount_minor", "currency")
FREE_TEXT: Values = {"notes": "", "metadata": {}, "cancel_reason": ""}  # A holder does not see these.
PAYMENT = ("id", "lease_id", "due_date", "amount_minor", "currency", "method", "status", "paid_at", "reference")


@register
class Leases(Holding):
    def export(self, user: User, actor: Actor) -> dict[str, list[Values]]:
        fields = (*TERMS, *(FREE_TEXT if actor.can(Scope.USER_ADMIN) else ()))
        return {
            "leases": with_archived(user.leases.all(), archived(user, "lease").filter(user_id=user.id), *fields),
            "payments": with_archived(Payment.objects.filter(lease__holder=user), archived(user, "payment"), *PAYMENT),
        }

    def still_needed(self) -> Q:
        held = Lease.objects.filter(holder=OuterRef("id"), ended_at=None)
        return Q(Exists(held)) | Q(Exists(Payment.objects.filter(OPEN_DEBT, lease__holder=OuterRef("id"))))

    def erase(self, erasure: Erasure) -> None:
        user, own_space = erasure.user, f"user:{erasure.user.id}"
        held, old = user.leases.all(), archived(user, "lease").filter(user_id=user.id)
        resources = {*held.values_list("resource", flat=True), *old.values_list("subject_id", flat=True)}
        for batch in in_batches(sorted(filter(None, resources))):
            lock_resources(batch)
            # An import names a resource after the holder where the row has nothing else to go by.
            Resource.objects.filter(id__any=batch, name=f"Lease {user.name}"[:200]).update(name=f"Lease {ANONYMOUS}")
        held.update(**FREE_TEXT, error="", revision=F("revision") + 1)
        held.filter(id_space=own_space).update(external_id=None)
        payments = Payment.objects.filter(lease__holder=user)
        payments.update(reference="", error="", revision=F("revision") + 1)
        LeaseEvent.objects.filter(lease__holder=user).update(details={})
        LeaseEvent.objects.filter(actor_id=user.id, actor_id__isnull=False).update(actor_name=ANONYMOUS)
        NoticePolicy.also_notify.through.objects.filter(user=user).delete()

        def anonymise(lease: Values) -> None:
            if is_theirs := lease["holder_id"] == str(user.id):
                lease.update(FREE_TEXT, error="")
                if lease["id_space"] == own_space:
                    lease["external_id"] = None
            for event in lease["events"]:
                if is_theirs:
                    event["details"] = {}
                if event["actor_id"] == str(user.id):
                    event["actor_name"] = ANONYMOUS

        rewrite(ids_of(archived(user, "lease")), anonymise)
        old_payments = ids_of(archived(user, "payment"))
        rewrite(old_payments, lambda payment: payment.update(reference="", error=""))
        erasure.ids |= ids_of(held, old, payments) | old_payments
