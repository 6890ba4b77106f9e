"""Creating, changing and deleting users."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts import signals
from accounts.addresses import phones
from accounts.addresses.cleaning import (
    HIDDEN_URL,
    address_hash,
    clean_email,
    clean_phone,
    clean_slack,
    default_country,
    strip_invisible,
)
from accounts.auth import lockout
from accounts.auth.identity_provider import logs_in_by_external_id
from accounts.auth.scopes import ROLE_SCOPES, Scope
from accounts.auth.sessions import end_logins
from accounts.models import User
from accounts.privacy.holdings import holdings
from core import records
from core.actors import Actor
from core.db import bulk
from core.db.deadlocks import retry_deadlock
from core.db.locks import fetch_exclusively
from core.db.transactions import indexed_transaction
from core.errors import Conflict, Forbidden, Invalid, Problem
from core.jobs.sizing import BatchSizer
from core.language.tags import clean_locale
from core.observe import audit
from core.records import Change, Edit
from core.values.localtime import clean_zone

ACCESS_FIELDS = ("username", "password", "role")
ADDRESS_FIELDS = ("email", "phone", "slack")
# What a person may change about themselves. An address could be someone else's.
REACHING = frozenset({"timezone", "email", "phone", "slack", "is_active"})  # These decide whose hours apply.
OWN_FIELDS = ("name", "timezone", "locale")
CLEANERS = {"email": clean_email, "slack": clean_slack, "timezone": clean_zone, "locale": clean_locale}
MAX_PASSWORD_LENGTH = 1000
MAX_PASSWORDS = 10  # In one batch. Hashing each is slow by design, and the transaction is open meanwhile.
MAX_AT_ONCE = 500  # Records that a deletion stops in its own transaction.


def create_user(values: dict[str, Any], *, actor: Actor) -> User:
    return records.only(create_users([values], actor=actor))


@transaction.atomic(savepoint=False)
def create_users(items: Sequence[dict[str, Any] | Problem], *, actor: Actor, country: str = "") -> list[User | Problem]:
    """`country` is that of phone numbers that have no code, in place of the organisation's."""
    actor.require(Scope.USER_WRITE)
    if sum(bool(values.get("password")) for values in records.accepted(items)) > MAX_PASSWORDS:
        raise Invalid(f"At most {MAX_PASSWORDS} users in one call can be given a password.", field="items")
    usernames: set[str] = set()
    country = country or default_country(values.get("phone", "") for values in records.accepted(items))

    def build(values: dict[str, Any]) -> User:
        user = bulk.build(User, password=UNUSABLE_PASSWORD_PREFIX)
        _apply(user, values, actor, usernames, country)
        return user

    return records.create_each(items, build, actor)


def ensure_users(items: Sequence[dict[str, Any] | Problem], *, actor: Actor) -> list[tuple[User, bool] | Problem]:
    """Each user, and whether they are new. One whose external id is known is returned as they are stored."""
    results = create_users(items, actor=actor)
    refused = {
        index: item["external_id"]
        for index, (item, result) in enumerate(zip(items, results, strict=True))
        if isinstance(result, Conflict) and not isinstance(item, Problem) and item.get("external_id")
    }
    ensured: list[tuple[User, bool] | Problem] = records.attempt_each(results, lambda user: (user, True))
    if refused:
        stored = User.objects.filter(
            external_id__any=set(refused.values()), external_id__isnull=False, id_space="", deleted_at=None
        )
        known = {user.external_id: user for user in stored if actor.can(Scope.USER_READ) or actor.covers(user.scopes)}
        for index, external_id in refused.items():
            if external_id in known:
                ensured[index] = (known[external_id], False)
    return ensured


def update_user(user_id: UUID, values: dict[str, Any], *, actor: Actor) -> User:
    return records.only(update_users([(user_id, values)], actor=actor)).record


@transaction.atomic(savepoint=False)
def update_users(edits: Sequence[Edit | Problem], *, actor: Actor) -> list[Change[User] | Problem]:
    """With `move_reminders` among the values, reminders keep their local times in the user's new time zone."""
    usernames: set[str] = set()
    country = default_country(values.get("phone", "") for _, values in records.accepted(edits))
    old_zones: dict[UUID, str] = {}  # Of the users whose reminders move with them.

    def change(edit: tuple[User, dict[str, Any]]) -> Change[User]:
        user, values = edit
        require_rights_of(user, actor)
        old_zone = user.zone_name
        changed = _apply(user, values, actor, usernames, country)
        if values.get("move_reminders") and user.zone_name != old_zone:
            if user.id != actor.user_id:
                actor.require(Scope.REMINDER_WRITE, field="move_reminders")
            old_zones[user.id] = old_zone
        if "external_id" in changed and logs_in_by_external_id(user) and not actor.can(Scope.USER_ADMIN):
            message = f"The identity provider logs users in by their external_id. Changing it needs {Scope.USER_ADMIN}."
            raise Forbidden(message, field="external_id")
        for name in changed:
            if name not in OWN_FIELDS or user.id != actor.user_id:
                actor.require(Scope.USER_WRITE, field=name)
        if changed and user.id == actor.user_id and ("role" in changed or not user.is_active):
            raise Forbidden("You cannot change your own role or deactivate yourself.")
        return Change(user, changed)

    locked = records.lock_each(User.objects.filter(deleted_at=None), edits)
    results = records.refuse_taken_new_ids(records.attempt_each(locked, change))
    for fields, users in records.by_fields(results):
        _save(users, fields, actor)
        for user in users:
            if old_zone := old_zones.get(user.id):
                signals.zone_moved.send(User, user_id=user.id, old_zone=old_zone, new_zone=user.zone_name, actor=actor)
    return results


def _save(users: list[User], fields: list[str], actor: Actor) -> None:
    for user in users:
        user.revise()
    hashes = [f"{name}_hash" for name in ("email", "phone") if name in fields]
    trust = ["email_is_trusted"] if "email" in fields or "password" in fields else []
    bulk.update(users, [*fields, *hashes, *trust, "revision", "updated_at"])
    if not REACHING.isdisjoint(fields):
        signals.hours_changed.send(User, user_ids=[user.id for user in users])
    if "timezone" in fields:
        signals.timing_changed.send(User, user_ids=[user.id for user in users])
    if "is_active" in fields and (inactive := [user.id for user in users if not user.is_active]):
        end_logins(inactive)  # Or a stolen session would work again once they are active.
        signals.users_deactivated.send(User, user_ids=inactive, actor=actor)
    if "password" in fields:
        for user in users:
            _password_changed(user, actor)
    if others := [name for name in fields if name != "password"]:
        audit.record_many(actor, "updated", users, fields=others)


@transaction.atomic
def change_own_password(password: str, *, actor: Actor) -> User:
    """Set the actor's password. The caller has already checked the old one."""
    user = records.fetch(User.objects.select_for_update(no_key=True), id=actor.user_id)
    _set_password(user, password)
    user.save(update_fields=["password"])
    _password_changed(user, actor)
    return user


@transaction.atomic
def delete_user(user_id: UUID, *, actor: Actor) -> None:
    """Hide the user and stop their messages. Their history stays.

    Very many reminders are cancelled in steps after this transaction, so that other work goes on in between.
    """
    actor.require(Scope.USER_WRITE)
    user = fetch_exclusively(User.objects.filter(deleted_at=None), user_id)  # See `accounts.services.locks`.
    require_rights_of(user, actor)
    if user.id == actor.user_id:
        raise Forbidden("You cannot delete yourself.")
    was_active = user.is_active
    user.deleted_at, user.is_active, user.username = timezone.now(), False, None
    in_steps = sum(len(holding.running(user.id, MAX_AT_ONCE + 1)) for holding in holdings()) > MAX_AT_ONCE
    if in_steps:
        user.deleting_since = user.deleted_at
        transaction.on_commit(lambda: retry_deadlock(lambda: _stop_in_steps(user.id, actor)))
    user.revise()
    user.save()
    user.logins.all().delete()
    user.devices.all().delete()
    signals.users_deleted.send(User, user_ids=[user.id], actor=actor, in_steps=in_steps)
    if was_active:
        signals.users_deactivated.send(User, user_ids=[user.id], actor=actor)
    audit.record(actor, "deleted", user)


def finish_deletion(actor: Actor) -> int:
    """Take up a deletion whose process may have died. If it has not, the two share the work."""
    user_ids = list(User.objects.filter(deleting_since__isnull=False).values_list("id", flat=True))
    for user_id in user_ids:
        _stop_in_steps(user_id, actor)
    return len(user_ids)


def _stop_in_steps(user_id: UUID, actor: Actor) -> None:
    for holding in holdings():
        for batch in BatchSizer().batches(holding.running(user_id)):
            with indexed_transaction():
                holding.stop_records(user_id, batch, actor)
    User.objects.filter(id=user_id).update(deleting_since=None)


def lock_user(user_id: UUID, actor: Actor) -> User:
    """Lock a user for a change by this actor, who must have every right that the user has."""
    user = records.lock(User, user_id)
    require_rights_of(user, actor)
    return user


def lock_owner(user_id: UUID, actor: Actor) -> User:
    """Like `lock_user`, for a change to preferences or devices, which users may also make for themselves."""
    if user_id != actor.user_id:
        actor.require(Scope.USER_WRITE)
    return lock_user(user_id, actor)


def require_rights_of(user: User, actor: Actor) -> None:
    if user.id != actor.user_id and not actor.covers(user.scopes):
        raise Forbidden("This user has rights that you do not have.")


def clean_values(values: dict[str, Any], stored: User | None, country: str) -> dict[str, Any]:
    """The values in their stored form. A number that the user has already is not judged again."""
    values = values | {name: strip_invisible(values[name]) for name in ADDRESS_FIELDS if values.get(name)}
    if phone := values.get("phone"):
        is_stored = stored and stored.phone and phones.digits_of(phone) == stored.phone
        values["phone"] = stored.phone if stored and is_stored else clean_phone(phone, country)
    records.check_lengths(User, values)
    return values | {name: clean(values[name]) for name, clean in CLEANERS.items() if values.get(name)}


def _apply(user: User, values: dict[str, Any], actor: Actor, usernames: set[str], country: str) -> list[str]:
    """Check and set the values, and return the changed fields. `usernames` collects the batch's login names."""
    values = dict(values)
    password = values.pop("password", None)
    values.pop("move_reminders", None)
    if values.get("slack") == HIDDEN_URL and "://" in user.slack:
        del values["slack"]  # The caller has sent back what they were shown.
    if values.get("username"):
        values["username"] = User.normalize_username(values["username"])  # As the login form does.
    changed = user.assign(clean_values(values, user, country)) + (["password"] if password else [])
    for name in changed:
        if name in ACCESS_FIELDS:
            actor.require(Scope.USER_ADMIN, field=name)
    if "role" in changed and not actor.covers(ROLE_SCOPES[user.role]):
        raise Forbidden("This role has rights that you do not have.", field="role")
    username = user.username if "username" in changed else None
    if username and (username in usernames or User.objects.filter(username=username).exists()):
        raise Conflict("This login name is taken.", field="username")
    if password:
        _set_password(user, password)
    if password or "email" in changed:
        user.email_is_trusted = actor.can(Scope.USER_ADMIN)
    if username:
        usernames.add(username)
    user.email_hash, user.phone_hash = address_hash(user.email), address_hash(user.phone)
    return changed


def _set_password(user: User, password: str) -> None:
    if len(password) > MAX_PASSWORD_LENGTH:
        raise Invalid(f"A password can have at most {MAX_PASSWORD_LENGTH:,} characters.", field="password")
    try:
        validate_password(password)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="password") from None
    user.set_password(password)


def _password_changed(user: User, actor: Actor) -> None:
    user.logins.all().delete()  # Django ends the admin's sessions itself.
    lockout.unlock(user)
    audit.record(actor, "password changed", user)
