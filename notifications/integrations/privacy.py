"""A person's messages are destroyed. Messages to others about them keep their outcome and lose their wording."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.privacy.holdings import ANONYMOUS, Erasure, Holding, export_rows, ids_of
from core import files
from core.actors import Actor
from core.archive.editing import discard, rewrite
from core.archive.finding import about, archived, archived_own
from core.archive.kinds import Values
from core.db import bulk
from core.files.store import exported_within_limit
from core.jobs.batches import in_batches
from core.models import File
from core.models.archive import ArchivedRecord
from notifications import outbox, selectors
from notifications.integrations import copied_addresses
from notifications.models import Batch, BatchPart, Notification, Pause, Provider, Suppression
from notifications.models.notifications import COPY
from notifications.outbox import groups

STAFF_ONLY = ("log", "error")
NOTICE = {"subject": "Erased", "text": "This message was about a person whose data has been erased."}
NO_MESSAGE: Values = {"variables": {}, "wording": NOTICE, "entities": [], "data": None, "window": None, "event_id": ""}
NO_MESSAGE |= {"attachments": [], "reply_to": "", "cc": [], "bcc": []}
BLANK: Values = {"content": NOTICE, "log": [], "error": ""}


class Notifications(Holding):
    def export(self, user: User, actor: Actor) -> dict[str, list[Values]]:
        without = () if actor.can(Scope.USER_ADMIN) else STAFF_ONLY
        messages = export_rows(user.notifications.all(), archived([user.id], "notification"), without=without)
        if not actor.can(Scope.USER_ADMIN):  # People read only what has reached them.
            sent = {str(message["id"]) for message in messages if message["sent_at"]}
            for message in messages:
                message["content"].pop("bcc", None)
                if sent.isdisjoint((str(message["id"]), str(message["digest_id"]))):
                    message["content"] = {}
        suppressions = Suppression.objects.filter(address_hash__in=[user.email_hash, user.phone_hash])
        return {
            "notifications": messages,
            "files": _export_files(user, messages),
            "suppressions": export_rows(suppressions, without=("address_hash",)),
        }

    def erase(self, erasure: Erasure) -> None:
        users = erasure.users
        batches = _leave_batches(set(map(str, users)))  # First, since it waits for a part that is becoming messages.
        own_ids = _destroy(Notification.objects.filter(user__any=users), archived(users, "notification"))
        copies = copied_addresses.forget(_own_emails(erasure))
        files.release(copies)
        _blank_batches_for_one(batches)
        forget_sources(erasure.ids)
        _forget_addresses(erasure)
        Pause.objects.filter(by__in=erasure.names).update(by=ANONYMOUS)
        erasure.ids |= own_ids | copies

    def numerous(self, user_id: UUID, limit: int | None = None) -> list[UUID]:
        own = Notification.objects.filter(user=user_id).values_list("id", "digest")[:limit]
        items_first = sorted(own, key=lambda row: (row[1] is None, row[0]))
        return [key for key, _ in items_first] + sorted(ids_of(archived_own([user_id], "notification")[:limit]))

    def erase_records(self, user_id: UUID, ids: Collection[UUID]) -> None:
        # Locked first, so that no digest among them takes in a further item.
        locked = ids_of(Notification.objects.filter(id__any=ids).select_for_update())
        items = ids_of(Notification.objects.filter(digest__any=locked, digest__isnull=False))
        _destroy(Notification.objects.filter(id__any=locked | items), ArchivedRecord.objects.filter(id__any=ids))


def forget_sources(ids: set[UUID]) -> None:
    """Stop and blank every message about these erased records."""
    groups.stop(ids)
    _blank_messages_about(ids)


def _destroy(own: QuerySet[Notification], old: QuerySet[ArchivedRecord]) -> set[UUID]:
    """Delete these live and archived messages with their copies and files, and return the ids of all."""
    live = dict(own.select_for_update().values_list("id", "source_id"))
    sources = live | dict(old.values_list("id", "subject_id"))
    ids = set(sources)
    for some in in_batches(live):
        bulk.delete(Notification, "id", some)
    discard(ids)
    ids |= _destroy_copies(ids)
    files.release(ids)
    _blank_batches_for_one(set(filter(None, sources.values())))
    return ids


def _export_files(user: User, messages: list[Values]) -> list[Values]:
    """The files of the exported messages. What the person uploaded may be about others, so it is only listed."""
    attached = {UUID(each["id"]) for message in messages for each in message["content"].get("attachments", ())}
    found = File.objects.filter(Q(id__in=attached) | Q(uploader_id=user.id)).order_by("id")
    return exported_within_limit(found, attached)


def _destroy_copies(originals: set[UUID]) -> set[UUID]:
    """Delete the Cc and Bcc copies of these messages, and return their ids."""
    destroyed: set[UUID] = set()
    for some in in_batches(originals):
        live, old = ids_of(selectors.about(some).filter(source_type=COPY)), about("notification", some)
        if live:
            bulk.delete(Notification, "id", live)
        discard(old)
        destroyed.update(live, old)
    return destroyed


def _blank_messages_about(ids: set[UUID]) -> None:
    """A digest keeps a copy of its items' text, so it is blanked with them. One that is unsent is worded afresh."""
    for sources in in_batches(ids):
        outbox.withdraw(sources, "It is about a person whose data was erased.")
        rows = Notification.objects.filter(source_id__any=sources, source_id__isnull=False)
        rows.update(**BLANK)
        files.release(ids_of(rows))
        Notification.objects.filter(id__in=rows.values("digest")).update(content=NOTICE)
    digests = set()

    def blank(values: Values) -> None:
        values.update(BLANK, withdrawn=True)
        if values["digest_id"]:
            digests.add(UUID(values["digest_id"]))

    rewrite(old := about("notification", ids), blank)
    files.release(old)
    rewrite(digests, lambda values: values.update(content=NOTICE))


def _leave_batches(keys: set[str]) -> set[UUID]:
    """Take these users out of bulk sends that have not reached them yet, and return those."""
    left = set()
    parts = BatchPart.objects.values_list("id", "recipients").iterator(chunk_size=10)
    ids = [part_id for part_id, recipients in parts if any(user_id in keys for user_id, _ in recipients)]
    for part in BatchPart.objects.filter(id__in=ids).select_for_update():
        part.recipients = [pair for pair in part.recipients if pair[0] not in keys]
        part.size = len(part.recipients)
        part.save(update_fields=["recipients", "size"])
        left.add(part.batch_id)
    return left


def _blank_batches_for_one(ids: set[UUID]) -> None:
    """What many people were told is about none of them. What only this one was told is theirs."""

    def blank(values: Values) -> None:
        if values["users"] == 1:
            values["message"] |= NO_MESSAGE
            files.release([UUID(values["id"])])

    for some in in_batches(ids):
        batches = list(Batch.objects.filter(id__any=some, users=1))
        for batch in batches:
            batch.message |= NO_MESSAGE
        bulk.update(batches, ["message"])
        files.release(batch.id for batch in batches)
        found = ArchivedRecord.objects.filter(id__any=some).values_list("id", "kind")
        rewrite([key for key, kind in found if kind == "batch"], blank)


def _own_emails(erasure: Erasure) -> set[str]:
    """Their email addresses, less those that someone who stays also has."""
    emails = {user.email_hash: user.email.lower() for user in erasure.users.values() if user.email}
    others = User.objects.exclude(id__any=erasure.users).filter(email_hash__any=emails, email_hash__isnull=False)
    return {emails[key] for key in emails.keys() - set(others.values_list("email_hash", flat=True))}


def _forget_addresses(erasure: Erasure) -> None:
    others, addresses = User.objects.exclude(id__any=erasure.users), erasure.addresses
    for field in ("email_hash", "phone_hash"):
        keys = {getattr(user, field) for user in erasure.users.values()} - {None}
        shared = others.filter(**{f"{field}__any": keys, f"{field}__isnull": False}).values_list(field, flat=True)
        suppressions = Suppression.objects.filter(address_hash__any=keys.difference(shared))
        suppressions.exclude(cause=Suppression.Cause.STOP).delete()
        suppressions.update(address="")  # The keyed hash is enough to go on honouring a STOP.
    for provider_id, error in Provider.objects.values_list("id", "last_error"):
        if any(address in error.lower() for address in addresses):
            Provider.objects.filter(id=provider_id).update(last_error="The reply has been erased.")
