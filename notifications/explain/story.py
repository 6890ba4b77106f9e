"""What happened to a message, in plain sentences."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.utils import dateformat, timezone

from accounts.auth.scopes import Scope
from core.actors import Actor
from core.values.text import plural
from notifications.models import Notification
from notifications.states import PUT_INTO_BUNDLE, Reason, Status

VERBS = {
    Status.PENDING: "Held",
    Status.SKIPPED: "Skipped",
    Status.CANCELLED: "Cancelled",
    Status.FAILED: "Failed",
    Status.DIGESTED: "Put into a digest",
    Status.DELIVERED: "The provider confirmed delivery",
    Status.SENT: "Counted as sent",
    "withdrawn": "Withdrawn",
    "passed_over": "No channel outside the inbox could be used",
    "kept_wording": "The time left could not be brought up to date",
}
ORIGINS = {
    "": "a direct send",
    "answer": "an answer",
    "api_key": "an expiring API key",
    "health": "a health check",
    "role": "an expiring role",
}


def origin(source_type: str) -> str:
    return ORIGINS.get(source_type, f"a {source_type}")


def when(moment: datetime) -> str:
    """With seconds, as a message's steps are often within one minute."""
    return dateformat.format(timezone.localtime(moment), "j M Y, H:i:s T")


def subject(row: Notification) -> str:
    return str(row.content.get("subject") or row.content.get("text", "")[:80])


def heading(row: Notification, actor: Actor) -> str:
    """What to call a message. Its words take a scope of their own."""
    words = subject(row) if actor.can(Scope.NOTIFICATION_CONTENT) else ""
    return f"{row.get_channel_display()} “{words}”" if words else f"{row.get_channel_display()} ({row.category})"


def story(row: Notification) -> list[tuple[datetime, str]]:
    return sorted(_steps(row), key=lambda step: step[0])


def _steps(row: Notification) -> Iterator[tuple[datetime, str]]:
    source = {"digest": "their digest", "webhook": f"the event {row.category}"}
    if row.bundle_key:
        source["digest"] = "a bundle"
    cause = source.get(row.source_type) or origin(row.source_type)
    yield row.created_at, f"Created by {cause}, due {when(row.scheduled_at)}."
    for entry in row.log:
        is_bundled = row.bundle_key and entry["what"] == Status.DIGESTED
        yield datetime.fromisoformat(entry["at"]), f"{PUT_INTO_BUNDLE}." if is_bundled else _sentence(entry)
    if row.sent_at:
        yield row.sent_at, f"Accepted by {row.provider}." if row.provider else "Put into their inbox."
    if row.read_at:
        yield row.read_at, "Read."
    if row.status == Status.PROCESSING:
        yield row.updated_at, "Being sent."


def _sentence(entry: dict[str, Any]) -> str:
    what = entry["what"]
    if what == "attempt":
        return f"An attempt through {entry.get('provider')} failed: {entry.get('reply', 'no reply')}"
    if what == "throttled":
        return f"{entry.get('provider')} asked for a slower pace: {entry.get('reply', 'no reply')}"
    if what == "billed":
        return f"Billed as {entry['segments']} SMS {plural(entry['segments'], 'segment')}."
    if what == "moved_earlier":
        planned = when(datetime.fromisoformat(entry["planned"]))
        return f"Moved forward from {planned}, because {Reason(entry['reason']).label} and could not wait."
    if "other" in entry:
        return f"Skipped because {Reason.COMBINED.label}, at {when(datetime.fromisoformat(entry['other']))}."
    if what == "replayed":
        return f"Replayed by {entry.get('by')}."
    until = f" until {when(datetime.fromisoformat(entry['until']))}" if "until" in entry else ""
    because = f" because {Reason(entry['reason']).label}" if "reason" in entry else ""
    first = f"{VERBS.get(what, what.capitalize())}{until}{because}."
    return " ".join(filter(None, [first, entry.get("why"), entry.get("reply")]))
