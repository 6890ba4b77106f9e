"""A person's messages are destroyed. Messages to others about them keep their outcome and lose their wording."""

from uuid import UUID

from accounts.models import User
from accounts.privacy.holdings import ANONYMOUS, Erasure, Holding, archived, ids_of, register, with_archived
from accounts.scopes import Scope
from core import bulk
from core.actors import Actor
from core.archive.editing import discard, rewrite
from core.archive.finding import about
from core.archive.kinds import Values
from core.archive.models import ArchivedRecord
from core.batches import in_batches
from notifications import outbox
from notifications.models import Batch, BatchPart, Notification, Pause, Provider, Suppression

EXPORTED = ("id", "channel", "category", "status", "reason", "content", "digest_id", "created_at", "sent_at", "read_at")
NOTICE = {"subject": "Erased", "text": "This message was about a person whose data has been erased."}
BLANK: Values = {"content": NOTICE, "log": [], "error": ""}


@register
class Notifications(Holding):
    def export(self, user: User, actor: Actor) -> dict[str, list[Values]]:
        messages = with_archived(user.notifications.all(), archived(user, "notification"), *EXPORTED)
        if not actor.can(Scope.USER_ADMIN):  # People read only what has reached them.
            sent = {str(message["id"]) for message in messages if message["sent_at"]}
            for message in messages:
                if sent.isdisjoint((str(message["id"]), str(message["digest_id"]))):
                    message["content"] = {}
        suppressions = Suppression.objects.filter(address_hash__in=[user.email_hash, user.phone_hash])
        return {"notifications": messages, "suppressions": list(suppressions.values("address", "cause", "created_at"))}

    def erase(self, erasure: Erasure) -> None:
        user = erasure.user
        batches = _leave_batches(user)  # First, since it waits for a part that is becoming messages.
        own, old = user.notifications.all(), archived(user, "notification")
        own_ids = ids_of(own.select_for_update(), old)
        batches |= {*own.values_list("source_id", flat=True), *old.values_list("subject_id", flat=True)} - {None}
        bulk.delete(own)
        discard(own_ids)
        _blank_batches_for_one(batches)
        for sources in in_batches(erasure.ids):
            outbox.withdraw(sources, "It is about a person whose data was erased.")
            Notification.objects.filter(source_id__any=sources, source_id__isnull=False).update(**BLANK)
        rewrite(about("notification", erasure.ids), lambda values: values.update(BLANK, withdrawn=True))
        _forget_addresses(user)
        Pause.objects.filter(by__in=erasure.names).update(by=ANONYMOUS)
        erasure.ids |= own_ids


def _leave_batches(user: User) -> set[UUID]:
    """Take the user out of bulk sends that have not reached them yet, and return those."""
    key, left = str(user.id), set()
    parts = BatchPart.objects.values_list("id", "recipients").iterator(chunk_size=10)
    ids = [part_id for part_id, recipients in parts if any(user_id == key for user_id, _ in recipients)]
    for part in BatchPart.objects.filter(id__in=ids).select_for_update():
        part.recipients = [pair for pair in part.recipients if pair[0] != key]
        part.size = len(part.recipients)
        part.save(update_fields=["recipients", "size"])
        left.add(part.batch_id)
    return left


def _blank_batches_for_one(ids: set[UUID]) -> None:
    """What many people were told is about none of them. What only this one was told is theirs."""

    def blank(values: Values) -> None:
        if values["users"] == 1:
            values["message"] |= {"variables": {}, "wording": NOTICE, "entities": [], "data": None, "event_id": ""}

    for some in in_batches(ids):
        for values in Batch.objects.filter(id__any=some, users=1).values("id", "users", "message"):
            blank(values)
            Batch.objects.filter(id=values["id"]).update(message=values["message"])
        found = ArchivedRecord.objects.filter(id__any=some).values_list("id", "kind")
        rewrite([key for key, kind in found if kind == "batch"], blank)


def _forget_addresses(user: User) -> None:
    others = User.objects.exclude(id=user.id)
    for field in ("email_hash", "phone_hash"):
        if (key := getattr(user, field)) and not others.filter(**{field: key}).exists():
            suppression = Suppression.objects.filter(address_hash=key)
            suppression.exclude(cause=Suppression.Cause.STOP).delete()
            suppression.update(address="")  # The keyed hash is enough to go on honouring a STOP.
    addresses = [address.lower() for address in (user.email, user.phone, user.slack) if address]
    for provider_id, error in Provider.objects.values_list("id", "last_error"):
        if any(address in error.lower() for address in addresses):
            Provider.objects.filter(id=provider_id).update(last_error="The reply has been erased.")
