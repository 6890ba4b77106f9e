"""Signed links by which a person manages their messages without logging in."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.http import HttpRequest
from django.utils import timezone

from accounts.models import User
from accounts.services.organisation import load_organisation
from core.actors import Actor
from core.crypto.links import signed_url
from core.language.speaking import switch_to
from core.language.tags import SHIPPED, language_of, wording_locale

UNSUBSCRIBE_LINK = "unsubscribe"
PREFERENCES_LINK = "preferences"
PREFERENCES_LINK_LIFETIME = timedelta(days=30)  # Whoever once held a token or a key must not keep a way in for good.


class Link(NamedTuple):
    url: str
    expires_at: datetime


def unsubscribe_url(user_id: UUID, categories: Iterable[str]) -> str:
    """A link that turns off email for these categories. It never expires."""
    return signed_url(UNSUBSCRIBE_LINK, user_id.hex, *categories)


def expiring_link(purpose: str, user_id: UUID, lifetime: timedelta) -> Link:
    end = timezone.now().replace(microsecond=0) + lifetime
    return Link(signed_url(purpose, user_id.hex, int(end.timestamp())), end)


def preferences_link(user_id: UUID) -> Link:
    return expiring_link(PREFERENCES_LINK, user_id, PREFERENCES_LINK_LIFETIME)


def speak_to(user: User) -> None:
    """Word the rest of a signed page as this user's messages are."""
    default = "" if language_of(user.locale) in SHIPPED else load_organisation().locale
    switch_to(wording_locale(user.locale, default))


def link_actor(request: HttpRequest, user: User) -> Actor:
    """The actor for a request through a signed link. It reaches only the user's own data, whatever their role."""
    return Actor("link", user.as_actor().name, user.id, ip=request.META.get("REMOTE_ADDR", ""))
