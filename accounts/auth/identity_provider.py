"""Tokens from an outside identity provider, checked against the keys that it publishes (JWKS)."""

import logging
import threading
import time
from functools import cache, lru_cache
from typing import Any

import jwt
from django.conf import settings

from accounts.models import User
from core.errors import Unavailable

logger = logging.getLogger(__name__)

# No HMAC: with it, a published key would serve as the secret.
ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
KEYS_TTL = 300  # Seconds until the keys are fetched again, and so until a withdrawn one stops working.
MIN_FETCH_INTERVAL = 10  # Seconds between fetches, or made-up key ids would turn each request into one to the provider.
TIMEOUT = 3
LEEWAY = 30  # Seconds by which the provider's clock may differ from ours.
USER_AGENT = "Duebell"  # Firewalls in front of some providers refuse those of Python's libraries.


def takes_outside_tokens() -> bool:
    return bool(settings.OIDC_ISSUER and settings.OIDC_AUDIENCE)


def is_outside(secret: str) -> bool:
    return takes_outside_tokens() and jwt.get_unverified_header(secret).get("alg") in ALGORITHMS


def logs_in_by_external_id(user: User) -> bool:
    """Whether this user's external id, or one that they are given, is a login. An import's own ids are not."""
    return takes_outside_tokens() and not user.id_space


def verify(secret: str, audience: str = "") -> dict[str, Any]:
    """The claims of a token for this audience, by default the API's."""
    key = _keys(settings.OIDC_ISSUER, settings.OIDC_JWKS_URL).find(jwt.get_unverified_header(secret).get("kid"))
    try:
        return jwt.decode(
            secret,
            key.key,
            ALGORITHMS,
            issuer=settings.OIDC_ISSUER,
            audience=audience or settings.OIDC_AUDIENCE,
            leeway=LEEWAY,
            options={"require": ["exp", "sub"]},
        )
    except TypeError:
        raise jwt.InvalidKeyError("The token's algorithm is for another kind of key.") from None


def discover() -> dict[str, Any]:
    """The provider's discovery document."""
    return _discovery(settings.OIDC_ISSUER, time.time() // KEYS_TTL)


@lru_cache(1)
def _discovery(issuer: str, period: float) -> dict[str, Any]:
    document = _get(f"{issuer.rstrip('/')}/.well-known/openid-configuration", "OIDC_ISSUER")
    if document.get("issuer") != issuer:
        raise Unavailable(
            f"The identity provider calls itself {document.get('issuer')}. OIDC_ISSUER must say the same."
        )
    schemes = ("https://", "http://") if issuer.startswith("http://") else "https://"
    for name in ("jwks_uri", *(("authorization_endpoint", "token_endpoint") if settings.OIDC_CLIENT_ID else ())):
        if not str(document.get(name)).startswith(schemes):
            raise Unavailable(f"The identity provider's discovery document has no https address as its {name}.")
    return document


def fetch_keys() -> dict[str | None, jwt.PyJWK]:
    """The provider's signing keys, by id. A token may leave the id out if there is only one."""
    url, setting = settings.OIDC_JWKS_URL, "OIDC_JWKS_URL"
    published = _get(url, setting) if url else _get(discover()["jwks_uri"], "OIDC_ISSUER")
    try:
        keys = [key for key in jwt.PyJWKSet.from_dict(published).keys if key.public_key_use in ("sig", None)]
    except (jwt.PyJWTError, TypeError, AttributeError):
        keys = []
    if not keys:
        raise Unavailable("The identity provider publishes no signing key that can be used.")
    return {key.key_id: key for key in keys} | ({None: keys[0]} if len(keys) == 1 else {})


def _get(url: str, setting: str) -> dict[str, Any]:
    import requests

    try:
        response = requests.get(url, headers={"User-Agent": USER_AGENT}, timeout=TIMEOUT)
        response.raise_for_status()
        return dict(response.json())
    except (OSError, ValueError, TypeError) as error:
        cause = f"status {response.status_code}" if isinstance(error, requests.HTTPError) else type(error).__name__
        raise Unavailable(f"The identity provider cannot be read ({cause}). If that lasts, check {setting}.") from None


class PublishedKeys:
    """While the provider does not answer, the keys that it last published stay in use."""

    def __init__(self) -> None:
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._lock = threading.Lock()
        self._tried_at = self._fetched_at = 0.0

    def find(self, key_id: str | None) -> jwt.PyJWK:
        known = key_id in self._keys
        if (not known or time.time() > self._fetched_at + KEYS_TTL) and self._lock.acquire(blocking=not known):
            try:
                self._fetch()
            finally:
                self._lock.release()
        if key := self._keys.get(key_id):
            return key
        if self._fetched_at < self._tried_at:
            raise Unavailable(
                "The identity provider's keys cannot be fetched. Try again shortly.", retry_after=MIN_FETCH_INTERVAL
            )
        raise jwt.InvalidKeyError("The identity provider has no such key.")

    def _fetch(self) -> None:
        if time.time() < self._tried_at + MIN_FETCH_INTERVAL:
            return
        self._tried_at = time.time()
        try:
            self._keys = fetch_keys()
            self._fetched_at = self._tried_at
        except Unavailable as problem:
            logger.warning("The identity provider's keys could not be fetched: %s", problem.message)


@cache
def _keys(issuer: str, url: str) -> PublishedKeys:
    return PublishedKeys()
