"""Signed links by which a person manages their messages without logging in."""

from collections.abc import Iterable
from uuid import UUID

from core.links import signed_url


def unsubscribe_url(user_id: UUID, categories: Iterable[str]) -> str:
    """Turns off email for these categories. It never expires."""
    return signed_url("unsubscribe", user_id.hex, *categories)
