"""Creating, changing and deleting users."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts import hooks
from accounts.addresses import address_hash, clean_email, clean_phone
from accounts.models import User
from accounts.scopes import ROLE_SCOPES, Scope
from core import audit, bulk, records
from core.actors import Actor
from core.api.inputs import clean_zone
from core.errors import Conflict, Forbidden, Invalid, Problem

ACCESS_FIELDS = ("username", "password", "role")
OWN_FIELDS = ("name", "timezone")  # What a person may change about themselves. An address could be someone else's.
CLEANERS = {"email": clean_email, "phone": clean_phone, "timezone": clean_zone}


def create_user(values: dict[str, Any], *, actor: Actor) -> User:
    return records.only(create_users([values], actor=actor))


@transaction.atomic(savepoint=False)
def create_users(items: Sequence[dict[str, Any] | Problem], *, actor: Actor) -> list[User | Problem]:
    actor.require(Scope.USER_WRITE)

    def build(values: dict[str, Any]) -> User:
        user = User(password=UNUSABLE_PASSWORD_PREFIX)
        _apply(user, values, actor)
        return user

    results = records.refuse_taken_ids(records.attempt_each(items, build))
    users = records.accepted(results)
    bulk.insert(users)
    audit.record_many(actor, "created", users)
    return results


@transaction.atomic
def update_user(user_id: UUID, values: dict[str, Any], *, actor: Actor) -> User:
    user = lock_user(user_id, actor)
    changed = _apply(user, values, actor)
    if not changed:
        return user
    for name in changed:
        if name not in OWN_FIELDS or user.id != actor.user_id:
            actor.require(Scope.USER_WRITE, field=name)
    if user.id == actor.user_id and ("role" in changed or not user.is_active):
        raise Forbidden("You cannot change your own role or deactivate yourself.")
    if "external_id" in changed:
        records.only(records.refuse_taken_ids([user]))
    user.revise()
    user.save()
    if "timezone" in changed:
        for hook in hooks.on_timing_changed:
            hook(user.id)
    audit.record(actor, "updated", user, fields=changed)
    return user


@transaction.atomic
def delete_user(user_id: UUID, *, actor: Actor) -> None:
    """Hide the user and stop their messages. Their data stays."""
    actor.require(Scope.USER_WRITE)
    user = lock_user(user_id, actor)
    if user.id == actor.user_id:
        raise Forbidden("You cannot delete yourself.")
    user.deleted_at, user.is_active, user.username = timezone.now(), False, None
    user.revise()
    user.save()
    audit.record(actor, "deleted", user)


def lock_user(user_id: UUID, actor: Actor) -> User:
    """Lock a user for a change by this actor, who must have every right that the user has."""
    user = records.lock(User, user_id)
    if user.id != actor.user_id and not actor.covers(user.scopes):
        raise Forbidden("This user has rights that you do not have.")
    return user


def _apply(user: User, values: dict[str, Any], actor: Actor) -> list[str]:
    values = {name: CLEANERS[name](value) if value and name in CLEANERS else value for name, value in values.items()}
    password = values.pop("password", None)
    changed = user.assign(values) + (["password"] if password else [])
    for name in changed:
        if name in ACCESS_FIELDS:
            actor.require(Scope.USER_ADMIN, field=name)
    if "role" in changed and not actor.covers(ROLE_SCOPES[user.role]):
        raise Forbidden("This role has rights that you do not have.", field="role")
    if "username" in changed and user.username and User.objects.filter(username=user.username).exists():
        raise Conflict("This login name is taken.", field="username")
    if password:
        try:
            validate_password(password)
        except ValidationError as error:
            raise Invalid(" ".join(error.messages), field="password") from None
        user.set_password(password)
    user.email_hash, user.phone_hash = address_hash(user.email), address_hash(user.phone)
    return changed
