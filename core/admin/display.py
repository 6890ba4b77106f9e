"""How values look on a page. Templates get the same through `{% load console %}`."""

from collections.abc import Iterable
from contextvars import ContextVar
from datetime import date, datetime
from functools import singledispatch
from typing import Any
from urllib.parse import urlsplit

from django.contrib import admin
from django.contrib.admin.utils import quote
from django.db.models import Model
from django.http import HttpRequest
from django.urls import Resolver404, resolve, reverse
from django.utils import formats, timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from core.values.localtime import zone

NOTHING = "\N{EN DASH}"

# The site sets it for each page, as Django gives no request to the methods that fill a list's columns.
current_request: ContextVar[HttpRequest] = ContextVar("current_request")


def may_open(url: str) -> bool:
    """Whether the viewer's role opens this address. It knows models' pages, and views wrapped in `guarded`."""
    request = current_request.get(None)
    try:
        match = resolve(urlsplit(url).path)
    except Resolver404:
        return True
    if hasattr(match.func, "allows"):
        return request is not None and bool(match.func.allows(request))
    if page := getattr(match.func, "model_admin", None):
        right = {"add": "add", "delete": "delete"}.get(str(match.url_name).rpartition("_")[2], "view")
        return request is not None and bool(getattr(page, f"has_{right}_permission")(request))
    return True


def link(target: Model | str | None, text: object = None) -> SafeString:
    """A link to an object's page or to an address. It is plain text where the viewer may not open it."""
    text = text or target or NOTHING
    url = page_of(target) if isinstance(target, Model) else target
    return format_html('<a href="{}">{}</a>', url, text) if url and may_open(url) else format_html("{}", text)


def page_of(obj: Model) -> str | None:
    if not admin.site.is_registered(type(obj)) or getattr(obj, "deleted_at", None):
        return None
    request = current_request.get(None)
    if request and not admin.site.get_model_admin(type(obj)).has_view_permission(request, obj):
        return None
    return url_of(obj)


def url_of(obj: Model) -> str:
    """The address of an object's page, whoever asks."""
    if hasattr(obj, "get_absolute_url"):
        return str(obj.get_absolute_url())
    return reverse(f"admin:{obj._meta.app_label}_{obj._meta.model_name}_change", args=[quote(obj.pk)])


def badge(text: object, tone: str = "") -> SafeString:
    """A status. The tones are good, warn, bad and calm. With none it is grey."""
    return format_html('<span class="badge {}">{}</span>', tone, text)


def local_time(moment: date | None, zone_name: str = "") -> SafeString:
    """A day, or a time in the named zone or else the viewer's."""
    if moment is None:
        return format_html("{}", NOTHING)
    if isinstance(moment, datetime):
        moment = timezone.localtime(moment, zone(zone_name) if zone_name else None)
    shown = formats.date_format(moment, "DATETIME_FORMAT" if isinstance(moment, datetime) else "DATE_FORMAT")
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), shown)


def facts(rows: Iterable[tuple[object, object]]) -> SafeString:
    """Labels and their values."""
    return format_html('<dl class="fact-list">{}</dl>', format_html_join("", "<dt>{}</dt><dd>{}</dd>", rows))


def labelled_rows(value: Any) -> SafeString:
    """Any JSON value, such as metadata, for reading."""
    if isinstance(value, bool):
        return format_html("{}", "Yes" if value else "No")
    if value is None or value in ("", [], {}):
        return format_html("{}", NOTHING)
    if isinstance(value, dict):
        return facts((key, labelled_rows(each)) for key, each in value.items())
    if isinstance(value, list):
        items = format_html_join("", "<li>{}</li>", ((labelled_rows(each),) for each in value))
        return format_html('<ul class="values">{}</ul>', items)
    return format_html("{}", value)


def copyable(value: object, label: str, element_id: str = "") -> SafeString:
    """A secret, an address or an id, with a button that copies it."""
    return format_html(
        '<span class="copyable"><input{} type="text" readonly autocomplete="off" aria-label="{}" value="{}">'
        '<button type="button" class="button" data-copy aria-live="polite">Copy</button></span>',
        format_html(' id="{}"', element_id) if element_id else "",
        label,
        value,
    )


@singledispatch
def choice_label(obj: Model) -> str:
    """What a chooser calls an object. Register more for a model whose names can repeat."""
    return str(obj)
