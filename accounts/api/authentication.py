"""`Authorization: Bearer` with an API key or a JWT. Each request reads its caller afresh, so revoking acts at once."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework_simplejwt.exceptions import TokenError
from rest_framework_simplejwt.tokens import AccessToken

from accounts import api_keys
from accounts.models import ApiKey, User
from accounts.tokens import OWN_DATA_ONLY
from core.actors import Actor
from core.errors import Unauthenticated
from core.queries import quick

NOTE_USE_EVERY = timedelta(minutes=1)


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[None, Actor] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        secret, ip = secret.strip(), request.META.get("REMOTE_ADDR", "")
        return None, _from_key(secret, ip) if secret.startswith(api_keys.PREFIX) else _from_token(secret, ip)


def _from_key(secret: str, ip: str) -> Actor:
    key = next(iter(quick(ApiKey).filter(secret_hash=api_keys.hash_key(secret))), None)
    now = timezone.now()
    if key is None or key.revoked_at or (key.expires_at and key.expires_at <= now):
        raise Unauthenticated("This API key is unknown, revoked or expired.")
    if key.last_used_at is None or key.last_used_at <= now - NOTE_USE_EVERY:
        ApiKey.objects.filter(id=key.id).update(last_used_at=now)
    return Actor("key", key.name, key.id, frozenset(key.scopes), ip)


def _from_token(secret: str, ip: str) -> Actor:
    try:
        token = AccessToken(secret)  # type: ignore[arg-type]
    except TokenError:
        raise Unauthenticated("This token is not valid, or has expired.") from None
    user = next(iter(quick(User).filter(id=token["sub"], is_active=True)), None)
    if user is None:
        raise Unauthenticated("This user is not active.")
    actor = user.as_actor(ip)
    return replace(actor, scopes=frozenset()) if token.get(OWN_DATA_ONLY) else actor


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An API key or a JWT."}
