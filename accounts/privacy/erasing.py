"""Erasing a person. Their row stays, anonymous, so that leases and debts still add up."""

import re
from collections.abc import Sequence
from uuid import UUID

import orjson
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts import signals
from accounts.auth.scopes import Scope
from accounts.models import AccessLink, Device, HandOver, Identity, Login, Mute, PreferenceSet, SecondFactor, User
from accounts.privacy.holdings import ANONYMOUS, Erasure, holdings, ids_of
from accounts.services.users import require_rights_of
from core.actors import Actor
from core.archive.editing import rewrite
from core.archive.finding import about, archived
from core.db import bulk
from core.db.deadlocks import retry_deadlock
from core.db.locks import fetch_exclusively
from core.db.sqlite.scrubbing import scrub_after_commit
from core.db.transactions import indexed_reads, indexed_transaction
from core.errors import Forbidden
from core.jobs.batches import in_batches
from core.jobs.sizing import BatchSizer
from core.models import AuditEntry, IdempotencyRecord, ImportSource, Upload, UploadPart
from core.models.writes import BY_A_PERSON
from core.observe import audit
from core.transfer.uploads.storage import pieces

DUTY = "accounts.prune"
MAX_AT_ONCE = 1000  # Records that one transaction erases in a fraction of a second.

BLANK: dict[str, object] = {
    **dict.fromkeys(("email", "phone", "slack", "timezone", "locale", "role", "id_space"), ""),
    **dict.fromkeys(
        ("email_hash", "phone_hash", "username", "external_id", "last_login", "calendar_key", "erasing_since")
    ),
    "name": ANONYMOUS,
    "password": UNUSABLE_PASSWORD_PREFIX,
    "is_active": False,
    "metadata": {},
    "preferences_version": 0,  # No cached copy is ever read again.
}

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
GONE = {"code": "erased", "message": "This request was carried out. Its answer has been erased.", "details": []}


@transaction.atomic
def erase_person(user_id: UUID, *, actor: Actor) -> None:
    """It cannot be undone. A user who was deleted, or erased before, can be erased too.

    One who has many records is shut out at once and erased in steps, so that other work goes on in between.
    """
    actor.require(Scope.USER_ADMIN)
    user = fetch_exclusively(User.objects.all(), user_id)  # See `accounts.services.locks`.
    if user.id == actor.user_id:
        raise Forbidden("You cannot erase yourself.")
    require_rights_of(user, actor)
    if sum(len(holding.numerous(user.id, MAX_AT_ONCE + 1)) for holding in holdings()) <= MAX_AT_ONCE:
        erase_people([user], actor)
    else:
        _shut_out(user, actor)
        # A deadlock that reached the caller would have it run this transaction again, although that has committed.
        transaction.on_commit(lambda: retry_deadlock(lambda: _erase_in_steps(user.id, actor)))


def finish_erasure() -> int:
    """Take up an erasure whose process may have died. If it has not, the two share the work."""
    unfinished = User.objects.filter(erasing_since__isnull=False).order_by("erasing_since")
    if user_id := unfinished.values_list("id", flat=True).first():
        _erase_in_steps(user_id, Actor.sweep(DUTY))
    return int(user_id is not None)


def _shut_out(user: User, actor: Actor) -> None:
    """From here on they cannot log in, be found or be given anything, and what is written to them is blank."""
    now = timezone.now()
    times = {"deleted_at": user.deleted_at or now, "erased_at": now, "erasing_since": now, "updated_at": now}
    User.objects.filter(id=user.id).update(is_active=False, **times, revision=F("revision") + 1)
    Login.objects.filter(user=user).delete()
    if user.is_active:
        signals.users_deactivated.send(User, user_ids=[user.id], actor=actor)
    audit.record(actor, "deleted", user)


def _erase_in_steps(user_id: UUID, actor: Actor) -> None:
    # The lowest app first, or messages would be blanked with their sources only to be deleted next.
    records = [(holding, holding.numerous(user_id)) for holding in reversed(holdings())]
    # First, since after a crash nothing would say that the records which are gone had been theirs.
    with indexed_reads():
        _erase_stored_answers({str(key) for _, ids in records for key in ids})
    for holding, ids in records:
        for batch in BatchSizer().batches(ids):
            with indexed_transaction():
                holding.erase_records(user_id, batch)
    with transaction.atomic():  # The whole erasure, which finds whatever was written meanwhile.
        user = fetch_exclusively(User.objects.all(), user_id)
        if user.erasing_since:
            erase_people([user], actor)


def erase_people(people: Sequence[User], actor: Actor) -> None:
    """Erase one batch, which the caller has locked, in the caller's transaction and on the caller's authority."""
    users = {user.id: user for user in people}
    signals.users_deleted.send(User, user_ids=list(users), actor=actor)
    if active := [user.id for user in people if user.is_active]:
        signals.users_deactivated.send(User, user_ids=active, actor=actor)
    actions = AuditEntry.objects.filter(BY_A_PERSON, actor_id__any=users)
    names = {name for user in people for name in (user.name, user.username or "")}
    names.update(actions.values_list("actor_name", flat=True).distinct())
    ids = ids_of(Device.objects.filter(user__any=users), Mute.objects.filter(user__any=users))
    erasure = Erasure(users, names - {""}, ids.union(users))
    for holding in holdings():
        holding.erase(erasure)

    actions.update(actor_name=ANONYMOUS, ip="")
    rewrite(ids_of(archived(users, "audit")), lambda values: values.update(actor_name=ANONYMOUS, ip=""))
    AuditEntry.objects.filter(object_id__any=users, object_id__isnull=False).update(details={})
    rewrite(about("audit", users), lambda values: values.update(details={}))
    _erase_copies(erasure)
    for model in (AccessLink, Device, HandOver, Identity, Login, Mute, PreferenceSet, SecondFactor):
        model.objects.filter(user__any=users).delete()
    now = timezone.now()
    times = {"deleted_at": Coalesce("deleted_at", Value(now)), "erased_at": now, "updated_at": now}
    User.objects.filter(id__any=users).update(**BLANK, **times, revision=F("revision") + 1)
    audit.record_many(actor, "erased", people)
    if people:
        scrub_after_commit()


def _erase_copies(erasure: Erasure) -> None:
    """No column links these copies of people's data to them, so they have to be searched for."""
    _erase_stored_answers(set(map(str, erasure.ids)))
    _erase_import_settings(erasure.addresses)
    _delete_import_reports(erasure.addresses | {name.lower() for name in erasure.names})
    Upload.objects.filter(user__any=erasure.users).update(ip="")


def _erase_stored_answers(ids: set[str]) -> None:
    """Blank stored API responses that name these ids. Their keys stay, so a repeated request still does nothing."""
    answer = {"status": 410, "headers": {"Content-Type": "application/json"}}
    answer["body"] = orjson.dumps({"error": GONE | {"request_id": ""}}).decode()
    stored = IdempotencyRecord.objects.values_list("key", "response").iterator()
    keys = [key for key, response in stored if not ids.isdisjoint(ID.findall(response.get("body", "")))]
    for batch in in_batches(keys):
        IdempotencyRecord.objects.filter(key__any=batch).update(response=answer)


def _erase_import_settings(addresses: set[str]) -> None:
    for source in ImportSource.objects.all():
        kept = {key: value for key, value in source.settings.items() if str(value).lower() not in addresses}
        if kept != source.settings:
            source.settings = kept
            bulk.update([source], ["settings"])


def _delete_import_reports(words: set[str]) -> None:
    """Delete finished imports that mention these words in their choices, sample rows or lists of results."""
    for upload in Upload.objects.filter(state=Upload.State.DONE):
        report = orjson.dumps([upload.name, upload.survey, upload.answers, upload.options, upload.result])
        kinds = (UploadPart.Of.REJECTED, UploadPart.Of.MISSING, UploadPart.Of.CHANGES)
        lists = [piece for kind in kinds for piece in pieces(upload, kind)]
        text = b"".join([report, *lists]).decode().lower()
        if any(word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) for word in words):
            upload.delete()
