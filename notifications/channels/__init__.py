"""The kinds of provider. A route is a channel or, where a channel has several sorts of address, one sort."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from notifications.channels.base import Transport


class Kind(NamedTuple):
    label: str
    route: str
    path: str  # Imported only once a provider of this kind is used.


KINDS = {
    "smtp": Kind("Email: SMTP", "email", "smtp.Smtp"),
}
# Routes that need no setting up, as each address says all there is to know.
BUILT_IN_KINDS: dict[str, Kind] = {}
# What the demo uses for every route.
CAPTURE = "capture"

ROUTES = ("email", "sms", "push:fcm", "push:web", "slack:bot", "slack:hook", "in_app", "webhook")


@cache
def transport_class(kind: str) -> "type[Transport]":
    path = "capture.Capture" if kind == CAPTURE else (KINDS | BUILT_IN_KINDS)[kind].path
    return import_string(f"{__name__}.{path}")  # type: ignore[no-any-return]
