"""The wording that Duebell comes with. Each app declares its own, and operators edit the stored copies."""

from dataclasses import dataclass
from typing import Any

from notifications.models import MessageTemplate


@dataclass(frozen=True)
class BuiltIn:
    name: str
    description: str
    subject: str
    content: str
    sample: dict[str, Any]  # Every variable that it is given. Previews use these, and an edit must work with them.
    html: str = ""


BUILT_IN: dict[str, BuiltIn] = {}


def declare(name: str, description: str, *, subject: str, content: str, sample: dict[str, Any], html: str = "") -> str:
    """Call this from the app's `wording` module. Returns the name."""
    BUILT_IN[name] = BuiltIn(name, description, subject, content, sample, html)
    return name


def install_templates() -> None:
    stored = set(MessageTemplate.objects.filter(channel="", deleted_at=None).values_list("name", flat=True))
    MessageTemplate.objects.bulk_create(
        MessageTemplate(
            name=name, description=each.description, subject=each.subject, content=each.content, html=each.html
        )
        for name, each in BUILT_IN.items()
        if name not in stored
    )
