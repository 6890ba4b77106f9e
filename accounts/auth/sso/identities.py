"""Whom an account at the identity provider stands for."""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from accounts.addresses.cleaning import address_hash, clean_email
from accounts.auth.scopes import Scope
from accounts.auth.sessions import end_logins
from accounts.auth.sso.roles import follow_groups, role_for, with_expiring_role
from accounts.models import Identity, User
from accounts.services.users import create_user, lock_user
from core.actors import Actor
from core.crypto.keys import lookup_hash
from core.db.locks import advisory_lock
from core.errors import Conflict, Forbidden, Invalid, Problem
from core.observe import audit

MAX_SUBJECT_LENGTH = 255  # As OpenID Connect has it.


def identity_of(user: User) -> Identity | None:
    """One that was made under another issuer opens nothing, and does not count."""
    return Identity.objects.filter(user=user, issuer=settings.OIDC_ISSUER).first()


@transaction.atomic
def tie(user_id: UUID, subject: str, *, actor: Actor) -> None:
    """Let this account at the provider log in as this user, in place of any other."""
    actor.require(Scope.USER_ADMIN)
    if not settings.OIDC_CLIENT_ID:
        raise Conflict("Single sign-on is not set up. It needs OIDC_ISSUER, OIDC_CLIENT_ID and OIDC_CLIENT_SECRET.")
    if not 0 < len(subject) <= MAX_SUBJECT_LENGTH or not subject.isprintable():
        raise Invalid(f"Give the account's subject, of up to {MAX_SUBJECT_LENGTH} characters.", field="subject")
    known = _locked(subject)
    user = lock_user(user_id, actor)
    if known and known.user_id == user.id:
        return
    if known and not known.user.deleted_at:
        raise Conflict("That account at the identity provider belongs to someone else here.", field="subject")
    if known:
        known.delete()
    identity = Identity(user=user, issuer=settings.OIDC_ISSUER, subject=subject, subject_hash=_hash(subject))
    identity.role_expires_at = Identity.objects.filter(user=user).values_list("role_expires_at", flat=True).first()
    _untie(user, actor)
    identity.save(force_insert=True)
    audit.record(actor, "identity_tied", user)


@transaction.atomic
def untie(user_id: UUID, *, actor: Actor) -> None:
    """A role that came from the account's groups goes with it, as nothing would ever take it away."""
    actor.require(Scope.USER_ADMIN)
    user = lock_user(user_id, actor)
    if identity := with_expiring_role().filter(user=user).first():
        if user.id == actor.user_id:
            raise Forbidden("Your role comes from this account's groups, so another administrator has to untie it.")
        follow_groups(identity, "", actor)
    _untie(user, actor)


def admit(claims: dict[str, Any], ip: str) -> User:
    """The user whom an ID token logs in. Call it outside transactions: a role that is lost must stay lost."""
    actor = replace(Actor.sweep("single sign-on"), ip=ip)
    role = role_for(claims)
    with transaction.atomic():
        identity = _locked(claims["sub"]) or _join(claims, role, actor)
        if not identity.user.is_active:
            raise Forbidden("Your account here is not active. Ask an administrator.")
        follow_groups(identity, role, actor)
    if not identity.user.role:
        raise Forbidden("You have no role here. Ask an administrator for one.")
    return identity.user


def _join(claims: dict[str, Any], role: str, actor: Actor) -> Identity:
    """Add a member of a mapped group as a new person. An address never picks an existing one."""
    email = ""
    with suppress(Problem):
        email = clean_email(str(claims.get("email", "")))
    if not role or (email and User.objects.filter(email_hash=address_hash(email), deleted_at=None).exists()):
        raise Forbidden(
            "Your account is not tied to anyone here. Ask an administrator to invite you, or to tie this account "
            f"to you: {claims['sub']}"
        )
    name = "".join(filter(str.isprintable, str(claims.get("name") or claims.get("preferred_username") or "")))
    values = {"name": name[:200], "email": email if claims.get("email_verified") is True else ""}
    user = create_user(values, actor=actor)
    tie(user.id, claims["sub"], actor=actor)
    return Identity.objects.get(user=user)


def _untie(user: User, actor: Actor) -> None:
    if Identity.objects.filter(user=user).delete()[0]:
        end_logins([user.id])
        audit.record(actor, "identity_untied", user)


def _hash(subject: str) -> str:
    return lookup_hash(f"identity:{settings.OIDC_ISSUER}\n{subject}")


def _locked(subject: str) -> Identity | None:
    advisory_lock("identities", _hash(subject))  # There may be no row to lock yet.
    return Identity.objects.select_related("user").filter(subject_hash=_hash(subject)).first()
