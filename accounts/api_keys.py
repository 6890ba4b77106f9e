"""API keys. Only a hash is stored; a fast one is enough, as a key is 256 random bits."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts.models import ApiKey
from accounts.scopes import Scope
from core import audit, records
from core.actors import Actor
from core.errors import Forbidden

PREFIX = "dbk_"


def hash_key(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def create_api_key(
    name: str, scopes: Sequence[str], *, actor: Actor, expires_at: datetime | None = None, rate_limit: int | None = None
) -> tuple[ApiKey, str]:
    """Return the record and the key itself, which cannot be shown again."""
    actor.require(Scope.SYSTEM_ADMIN)
    if not actor.covers(scopes):
        raise Forbidden("A key cannot have rights that you do not have.", field="scopes")
    secret = PREFIX + secrets.token_urlsafe(32)
    key = ApiKey.objects.create(
        name=name,
        prefix=secret[:10],
        secret_hash=hash_key(secret),
        scopes=sorted(set(scopes)),
        expires_at=expires_at,
        rate_limit=rate_limit,
    )
    audit.record(actor, "created", key, scopes=key.scopes)
    return key, secret


@transaction.atomic
def revoke_api_key(key_id: UUID, *, actor: Actor) -> ApiKey:
    actor.require(Scope.SYSTEM_ADMIN)
    key = records.fetch(ApiKey.objects.select_for_update(), id=key_id)
    if key.revoked_at is None:
        key.revoked_at = timezone.now()
        key.save(update_fields=["revoked_at"])
        audit.record(actor, "revoked", key)
    return key
