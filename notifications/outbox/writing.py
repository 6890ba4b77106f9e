"""Turning drafts into stored notifications, and withdrawing them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from accounts.channels import CHANNELS, Channel
from accounts.models import Category, User
from accounts.preferences.categories import load_categories
from accounts.selectors.recipients import Recipient, load_recipients
from core.db import bulk, sql
from core.db.fields import first_id_at
from core.jobs import wake_for
from core.observe import logs
from notifications import selectors
from notifications.delivery.decision import BUNDLE_WAIT
from notifications.delivery.providers.routing import Routes
from notifications.models import Notification
from notifications.outbox import attachments, bundling, fallbacks, outcomes, reach, reporting, timing
from notifications.outbox.drafts import EXTRAS, EXTRAS_BY_CHANNEL, Draft
from notifications.outbox.filling import word
from notifications.states import Reason, Status, sender_duty
from notifications.templating.library import Library
from notifications.templating.plain_text import with_text
from notifications.templating.rendering import BadTemplate

PART = 250  # Rows that PostgreSQL stores while the next are worded.
_FALLS_BACK = "(EXISTS (SELECT 1 FROM accounts_category WHERE fallback <> '[]'))"


def enqueue(drafts: Sequence[Draft]) -> list[Notification]:
    """Write the drafts' notifications. One whose template cannot be filled in is stored as failed, with the cause."""
    rows: list[Notification] = []
    with sql.writing_behind():
        for part in _prepare_parts(drafts):
            _insert(part)
            rows += part
        _follow_up(rows)
    return rows


def prepare(
    drafts: Sequence[Draft],
    *,
    strict: bool = False,
    recipients: Mapping[UUID, Recipient] | None = None,
    categories: dict[str, Category] | None = None,
) -> list[Notification]:
    """The drafts' notifications, unsaved. With `strict`, a template that cannot be filled in raises.

    A caller that has loaded the `recipients` or the `categories` passes them in.
    """
    return [row for part in _prepare_parts(drafts, strict, recipients, categories) for row in part]


def _prepare_parts(
    drafts: Sequence[Draft],
    strict: bool = False,
    recipients: Mapping[UUID, Recipient] | None = None,
    categories: dict[str, Category] | None = None,
) -> Iterator[list[Notification]]:
    """All rows of a draft are in one part."""
    now, current_request = timezone.now(), logs.request_id.get()
    library = Library(draft.template for draft in drafts)
    choosing = any(not draft.channels for draft in drafts)
    routes = Routes.load() if choosing else Routes()
    if recipients is None:
        recipients = load_recipients(
            (draft.user_id for draft in drafts if not draft.channels or draft.template in library.about_user),
            devices=choosing and routes.serves_channel(Channel.PUSH),
        )
    erased, locales, may_fall_back = _exceptions(drafts, recipients)
    if categories is None:
        categories = load_categories() if choosing or may_fall_back else {}
    defaults = {key: category.fallback for key, category in categories.items() if category.fallback}
    rows: list[Notification] = []
    for draft in drafts:
        if len(rows) >= PART:
            yield rows
            rows = []
        recipient = recipients.get(draft.user_id)
        channels, passed_over = draft.channels, ""
        if not channels:
            channels, passed_over = _preferred(draft, recipient, categories, routes, library)
        steps = draft.fallback or ()
        if draft.fallback is None and draft.category in defaults:
            steps = [step for step in defaults[draft.category] if _is_worded(draft, step["channel"], library)]
        if steps:
            first, steps = fallbacks.arrange(channels, steps, named=bool(draft.channels))
            channels = [*first, *(step["channel"] for step in steps)]
        for channel in channels:
            row = _build(draft, channel, current_request, now)
            if draft.user_id in erased:
                row.content = {}
                row.move(Status.SKIPPED, Reason.INACTIVE_USER, now)
            elif draft.template:
                try:
                    word(row, draft, library, recipient, locales.get(draft.user_id, ""), now)
                except BadTemplate as problem:
                    if strict:
                        raise
                    row.move(Status.FAILED, Reason.TEMPLATE, now, reply=problem.message)
            if strict and channel == Channel.EMAIL:
                attachments.check_images(row.content)
            if passed_over:
                row.note(now, "passed_over", why=passed_over)
            rows.append(row)
        if steps:
            fallbacks.link(rows[-len(channels) :], steps)
        if draft.window:
            for row in rows[-len(channels) :]:
                bundling.hold(row, draft.window)
    yield rows


def _is_worded(draft: Draft, channel: str, library: Library) -> bool:
    return not draft.template or library.serves(draft.template, channel)


def _exceptions(
    drafts: Sequence[Draft], recipients: Mapping[UUID, Recipient]
) -> tuple[set[UUID], dict[UUID, str], bool]:
    """Which of the users are erased, and the locales of those who are not among the loaded recipients.

    Last, whether some category may have a fallback. That is asked in the same query, to cost nothing where none has.
    """
    locales, may_fall_back = {}, any(draft.fallback is None for draft in drafts)
    erased = {user_id for user_id, recipient in recipients.items() if recipient.erased_at}
    if others := {draft.user_id for draft in drafts} - recipients.keys():
        unusual = f"id = ANY(%s) AND (erased_at IS NOT NULL OR locale <> '' OR {_FALLS_BACK})"
        found = sql.select_values(User, ("id", "erased_at", "locale", _FALLS_BACK), unusual, others)
        may_fall_back = may_fall_back and any(falls_back for *_, falls_back in found)
        for user_id, erased_at, locale, _ in found:
            locales[user_id] = locale
            if erased_at:
                erased.add(user_id)
    return erased, locales, may_fall_back


def _build(draft: Draft, channel: str, request_id: str, now: datetime) -> Notification:
    extras = {key: value for key in EXTRAS_BY_CHANNEL.get(channel, EXTRAS) if (value := getattr(draft, key))}
    if draft.timing:
        extras[timing.KEY] = draft.timing
    if draft.window:
        extras["bundle"] = dict(draft.window)
    return bulk.build(
        Notification,
        user_id=draft.user_id,
        channel=channel,
        category=draft.category,
        priority=draft.priority,
        source_type=draft.source_type,
        source_id=draft.source_id,
        event_id=draft.event_id,
        request_id=request_id or draft.request_id,
        personal=draft.personal,
        bundle=draft.bundle and channel != Channel.IN_APP,
        has_copies="cc" in extras or "bcc" in extras or None,
        created_at=now,
        updated_at=now,
        scheduled_at=draft.send_at or now,
        due_at=draft.send_at or now,
        send_by=draft.send_by,
        content=with_text(draft.wording, channel) | extras,
    )


def _preferred(
    draft: Draft, recipient: Recipient | None, categories: dict[str, Category], routes: Routes, library: Library
) -> tuple[list[str], str]:
    """The channels to use and, where none of them is outside the inbox, why not."""
    category = categories.get(draft.category) or Category(draft.category)  # It can be deleted just as it is named.
    worded = [channel for channel in CHANNELS if _is_worded(draft, channel, library)]
    last_resort = worded[-1:] or [Channel.IN_APP]  # With no way to reach them, one row still records why.
    if recipient is None:
        return last_resort, ""
    obstacles = {channel: reach.obstacle(channel, recipient, category, routes) for channel in worded}
    usable = [channel for channel in worded if not obstacles[channel]]
    if usable and usable != [Channel.IN_APP]:
        return usable, ""
    reasons = {channel: obstacles.get(channel, Reason.TEMPLATE) for channel in reach.OUTSIDE_INBOX}
    return usable or last_resort, reach.describe(reasons)


def store(rows: Sequence[Notification]) -> None:
    _insert(rows)
    _follow_up(rows)


def _insert(rows: Sequence[Notification]) -> None:
    timing.combine(rows, timezone.now())
    fallbacks.plan(rows)
    bulk.insert(rows)


def _follow_up(rows: Sequence[Notification]) -> None:
    if listed := {row.id: row.content["attachments"] for row in rows if "attachments" in row.content}:
        attachments.hold(listed)
    reporting.created(rows)
    outcomes.announce([row for row in rows if row.reason])
    wake_senders(rows)


def wake_senders(rows: Sequence[Notification]) -> None:
    for channel in {row.channel for row in rows}:
        wake_for(sender_duty(channel), (row.due_at for row in rows if row.channel == channel))


def awaiting_bundles(user_ids: Sequence[UUID], now: datetime) -> set[UUID]:
    """Those of these users whose bundle still waits, so that one more message can join it."""
    recent = Notification.objects.filter(user__any=user_ids, id__gte=first_id_at(now - BUNDLE_WAIT), bundle=True)
    return set(user_ids).intersection(recent.values_list("user", flat=True))


def withdraw(source_ids: Iterable[UUID], why: str) -> int:
    """Make sure that nothing more is sent about these sources. `why` is a sentence for each message's log."""
    ids = set(source_ids)
    return outcomes.withdraw(selectors.about(ids), why) if ids and outcomes.any_could_go(ids) else 0


def withdraw_from(users: Mapping[UUID, UUID], why: str) -> None:
    """Withdraw each source's messages to one user only. `users` maps a source's id to that user's."""
    rows = selectors.about(users).values_list("id", "source_id", "user")
    if ids := [key for key, source, user in rows if source and users[source] == user]:
        outcomes.withdraw(Notification.objects.filter(id__any=ids), why)
