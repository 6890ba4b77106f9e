"""Filling a template in for one notification, in its reader's language."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from accounts.selectors.recipients import Recipient
from core.db import bulk
from core.language.speaking import localised, phrase, speaking
from notifications.models import Notification
from notifications.outbox import bundling, countdowns
from notifications.outbox.countdowns import Countdown
from notifications.outbox.drafts import Draft
from notifications.templating.filters import Reader
from notifications.templating.library import Library
from notifications.templating.plain_text import with_text
from notifications.templating.rendering import ANYONE, BadTemplate


def word(
    row: Notification, draft: Draft, library: Library, recipient: Recipient | None, locale: str, now: datetime
) -> None:
    """Fill in the draft's template. If that fails, the row keeps what a replay needs."""
    variables = draft.variables
    if draft.countdown:
        variables = {**variables, countdowns.VARIABLE: phrase(draft.countdown.words, max(now, row.scheduled_at))}
        row.content["countdown"] = draft.countdown.as_json()
    try:
        fill_in(row, draft.template, variables, library, recipient, locale)
    except BadTemplate:
        with speaking(row.content.get("locale", "")):
            row.content |= {"template": draft.template, "variables": localised(variables)}
        raise


def fill_in(
    row: Notification,
    template: str,
    variables: Mapping[str, Any],
    library: Library,
    recipient: Recipient | None,
    locale: str = "",
) -> None:
    """Render a template into the row's content. One with a countdown keeps its variables, to be rendered again.

    `locale` is the reader's, where their `recipient` was not loaded. Unless Duebell speaks English to them, the content
    keeps the "locale" in which it does.
    """
    version = library.version(template, row.channel, recipient.locale if recipient else locale)
    renderer, zone = version.renderer, ANYONE.zone
    if bundling.VARIABLE in renderer.variables and bundling.VARIABLE not in variables:
        variables = bundling.alone(row, template, variables)
    if version.variables_locale:
        with speaking(version.variables_locale):
            variables = {name: localised(variables[name]) for name in renderer.variables if name in variables}
    if version.wording_locale:
        row.content["locale"] = version.wording_locale
        if "actions" in row.content:
            with speaking(version.wording_locale):
                row.content["actions"] = localised(row.content["actions"])
    if recipient and template in library.about_user:
        zone = recipient.zone.key
        variables = {"user": recipient.as_variables() | {"locale": version.reader_locale}, **variables}
    if "delivery_channel" in renderer.variables:
        variables = {"delivery_channel": str(row.channel), **variables}
    reader = Reader(version.reader_locale, zone, version.language)
    row.content |= with_text(library.render(renderer, variables, reader), row.channel)
    if (countdown := row.content.pop("countdown", None)) and countdowns.VARIABLE in renderer.variables:
        used = {name: value for name, value in variables.items() if name in renderer.variables}
        row.content["countdown"] = countdown | {
            "template": template,
            "variables": used,
            "locale": version.variables_locale,
        }


def update_time_left(rows: Iterable[Notification], recipients: Mapping[Any, Recipient], now: datetime) -> None:
    """Word again, and save, those of these rows whose time left is no longer true."""
    stale = [(row, stored) for row in rows if (stored := row.content.get("countdown")) and not _still_true(stored, now)]
    if not stale:
        return
    library = Library(stored["template"] for _, stored in stale)
    for row, stored in stale:
        variables = stored["variables"] | {countdowns.VARIABLE: phrase(Countdown.from_json(stored).words, now)}
        try:
            fill_in(row, stored["template"], variables, library, recipients.get(row.user_id))
        except BadTemplate as problem:  # It was edited while the message waited. The old wording is better than none.
            row.note(now, "kept_wording", why=problem.message)
    bulk.update([row for row, _ in stale], ["content", "log"])


def _still_true(countdown: Mapping[str, Any], now: datetime) -> bool:
    with speaking(countdown.get("locale", "")):
        return bool(Countdown.from_json(countdown).words(now) == countdown["variables"][countdowns.VARIABLE])
