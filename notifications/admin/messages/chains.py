"""A message's fallbacks and its bundle, on its page."""

from collections.abc import Sequence

from django.utils.html import format_html, format_html_join

from core.admin.display import badge, link, local_time, url_of
from core.values.durations import spell
from core.values.text import count_of
from notifications.explain import story
from notifications.models import Notification
from notifications.outbox import fallbacks
from notifications.states import Status

ITEMS_SHOWN = 50


def chain_of(message: Notification) -> str:
    rows = fallbacks.chains([message.chain_id]).order_by("step", "id")
    return _listed([(_step(row, message), *_outcome(row)) for row in rows])


def bundle_of(message: Notification, *, with_words: bool) -> str:
    kept = message.content.get("bundle", {})
    key = f"the key “{kept['key']}”" if with_words and kept else "the same key"
    if not message.is_digest:
        within = f" within {spell(kept['window_seconds'])}" if kept else ""
        return f"It goes as one message with any others that have {key} and come{within} of the first."
    items = Notification.objects.filter(digest=message).order_by("id")
    lines = [
        (link(url_of(row), story.subject(row) if with_words else str(row)), *_outcome(row))
        for row in items[:ITEMS_SHOWN]
    ]
    count = items.filter(status=Status.DIGESTED).count()
    return format_html("<p>It stands for {} with {}.</p>{}", count_of(count, "message"), key, _listed(lines))


def _step(row: Notification, shown: Notification) -> str:
    name = row.get_channel_display()
    name = f"{name} (this one)" if row == shown else link(url_of(row), name)
    if row.after_seconds:
        return format_html("then {} if unread after {}", name, spell(row.after_seconds))
    return format_html("{} first", name)


def _outcome(row: Notification) -> tuple[str, str]:
    if row.read_at:
        return badge("Read", "good"), local_time(row.read_at)
    at, why = row.sent_at or row.next_attempt_at, row.log[-1].get("why") if row.log else ""
    words = local_time(at) if at else why or (row.reason and f"because {row.get_reason_display()}")
    return badge(row.status_in_words, row.status), words


def _listed(lines: Sequence[tuple[str, str, str]]) -> str:
    rows = format_html_join("", '<div class="cluster"><span>{}</span> {} <span class="quiet">{}</span></div>', lines)
    return format_html('<div class="stack">{}</div>', rows)
