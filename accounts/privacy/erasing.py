"""Erasing a person. Their row stays, anonymous, so that leases and debts still add up."""

import re
from uuid import UUID

import orjson
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.utils import timezone

from accounts import hooks
from accounts.models import Device, Login, Mute, PreferenceSet, User
from accounts.privacy.holdings import ANONYMOUS, Erasure, archived, holdings, ids_of
from accounts.scopes import Scope
from core import audit, bulk, records
from core.actors import Actor
from core.archive.editing import rewrite
from core.archive.finding import about
from core.batches import in_batches
from core.errors import Forbidden
from core.models import AuditEntry, IdempotencyRecord, ImportSource, Upload

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
BLANK = {
    **dict.fromkeys(("email", "phone", "slack", "timezone", "role", "id_space"), ""),
    **dict.fromkeys(("email_hash", "phone_hash", "username", "external_id", "last_login")),
    "name": ANONYMOUS,
    "password": UNUSABLE_PASSWORD_PREFIX,
    "is_active": False,
}
GONE = {"code": "erased", "message": "This request was carried out. Its answer has been erased.", "details": []}


@transaction.atomic
def erase_person(user_id: UUID, *, actor: Actor) -> None:
    """It cannot be undone. A user who was deleted, or erased before, can be erased too."""
    actor.require(Scope.USER_ADMIN)
    user = records.fetch(User.objects.select_for_update(no_key=True), id=user_id)
    if user.id == actor.user_id:
        raise Forbidden("You cannot erase yourself.")
    if not actor.covers(user.scopes):
        raise Forbidden("This user has rights that you do not have.")
    for hook in hooks.on_deleted:
        hook(user.id, actor)
    actions = AuditEntry.objects.filter(actor_id=user.id)
    names = {user.name, user.username or "", *actions.values_list("actor_name", flat=True).distinct()} - {""}
    erasure = Erasure(user, names, {user.id, *ids_of(user.devices.all(), user.mutes.all())})
    for holding in holdings():
        holding.erase(erasure)

    actions.update(actor_name=ANONYMOUS, ip="")
    rewrite(ids_of(archived(user, "audit")), lambda values: values.update(actor_name=ANONYMOUS, ip=""))
    _erase_audit_details(user)
    _erase_stored_answers(erasure)
    _erase_import_settings(user)
    Upload.objects.filter(user=user).update(ip="")
    for model in (Device, Login, Mute, PreferenceSet):
        model.objects.filter(user=user).delete()
    now = timezone.now()
    user.assign({**BLANK, "metadata": {}, "deleted_at": user.deleted_at or now, "erased_at": now})
    user.revise()
    user.save()
    User.objects.filter(id=user.id).update(preferences_version=0)  # No cached copy is ever read again.
    audit.record(actor, "erased", user)


def _erase_audit_details(user: User) -> None:
    AuditEntry.objects.filter(object_id=user.id, object_id__isnull=False).update(details={})
    rewrite(about("audit", [user.id]), lambda values: values.update(details={}))


def _erase_stored_answers(erasure: Erasure) -> None:
    """The key stays, so that a request that is sent again is not carried out again."""
    ids = set(map(str, erasure.ids))
    answer = {"status": 410, "headers": {"Content-Type": "application/json"}}
    answer["body"] = orjson.dumps({"error": GONE | {"request_id": ""}}).decode()
    stored = IdempotencyRecord.objects.values_list("key", "response").iterator()
    keys = [key for key, response in stored if not ids.isdisjoint(ID.findall(response.get("body", "")))]
    for batch in in_batches(keys):
        IdempotencyRecord.objects.filter(key__any=batch).update(response=answer)


def _erase_import_settings(user: User) -> None:
    for source in ImportSource.objects.all() if user.email else ():
        kept = {key: value for key, value in source.settings.items() if str(value).lower() != user.email.lower()}
        if kept != source.settings:
            source.settings = kept
            bulk.update([source], ["settings"])
