"""Bundles by a caller's key. Each message waits for its window, and the first to be due takes the rest along."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from accounts.selectors.recipients import Recipient
from core.db import bulk
from core.db.locks import BY_ID
from notifications.delivery import digests
from notifications.models import Notification
from notifications.outbox import bundling, fallbacks, outcomes
from notifications.outbox.filling import fill_in
from notifications.outbox.writing import store
from notifications.states import Reason, Status
from notifications.templating.library import Library
from notifications.templating.rendering import BadTemplate

MAX_MESSAGES = 5000  # That one bundle gathers. The rest make the next.
GIVE_WAY = timedelta(seconds=2)
WAITING = (Reason.BUNDLE, Reason.FALLBACK)  # Steps that come due together are bundled as their first messages were.


def settle_turns(rows: list[Notification], now: datetime) -> tuple[list[Notification], list[Notification]]:
    """Put back the steps that are early, and close the bundles whose time has come.

    Return the rows that are still to be decided, and those that are to stay due.
    """
    if not any(row.reason in WAITING for row in rows):
        return rows, []
    rows, staying = _gather(rows, now)
    closing = {row for row in rows if row.bundle_key and row.reason in WAITING}
    rows = fallbacks.release(rows, now)
    store(_close([row for row in rows if row in closing], now))
    outcomes.save([row for row in rows if row.status == Status.DIGESTED], also=["digest"])
    return [row for row in rows if row.status != Status.DIGESTED], staying


def _gather(rows: list[Notification], now: datetime) -> tuple[list[Notification], list[Notification]]:
    """The batch with the other rows of its bundles, now locked; and its rows that are to stay due.

    Where senders hold parts of one bundle, the one with its oldest row tries again, and the others put theirs off.
    """
    keys = {row.bundle_key for row in rows if row.bundle_key and row.reason in WAITING}
    if not keys:
        return rows, []
    unsent = Notification.objects.filter(bundle_key__any=keys, bundle_key__isnull=False, due_at__isnull=False)
    members: dict[str | None, list[UUID]] = defaultdict(list)
    for key, row_id, reason, at in unsent.order_by(BY_ID).values_list("bundle_key", "id", "reason", "scheduled_at"):
        if reason in WAITING and at <= now and len(members[key]) < MAX_MESSAGES:
            members[key].append(row_id)
    wanted = {row_id for ids in members.values() for row_id in ids} - {row.id for row in rows}
    locked = Notification.objects.filter(id__any=wanted).select_for_update(skip_locked=True, no_key=True)
    others = list(locked) if wanted else []
    busy = wanted - {row.id for row in others}
    shared = {key for key, ids in members.items() if not busy.isdisjoint(ids)}
    parted = {row for row in rows if row.bundle_key in shared and row.reason in WAITING}
    giving_way = {row for row in parted if members[row.bundle_key][0] in busy}
    for row in giving_way:
        row.due_at = now + GIVE_WAY
    bulk.update(list(giving_way), ["due_at"])
    joining = [row for row in others if row.bundle_key not in shared and row.reason in WAITING]
    return [row for row in rows if row not in parted] + joining, list(parted - giving_way)


def _close(rows: Sequence[Notification], now: datetime) -> list[Notification]:
    """Put these rows into a digest for each key, and return those. A lone row goes as itself. Nothing is saved."""
    by_key = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.id):
        row.reason = ""
        by_key[row.bundle_key].append(row)
    made = []
    for key, items in by_key.items():
        if len(items) > 1:
            digest = digests.make(items, now)
            digest.bundle_key = key
            digest.category = items[0].category if len({item.category for item in items}) == 1 else ""
            made.append(digest)
    return made


def word(digest: Notification, items: list[Notification], library: Library, recipient: Recipient | None) -> bool:
    """Word a bundle with its latest message's template. Return False where that is not written for bundles."""
    latest = items[-1].content
    if not (template := bundling.template_of(items[-1])):
        return False
    listed = [bundling.as_item(item.content) for item in items[-digests.MAX_ITEMS :]]
    variables = latest["bundle"]["variables"] | bundling.variable(latest["bundle"]["key"], listed, len(items))
    digest.content = {}
    try:
        fill_in(digest, template, variables, library, recipient)
    except BadTemplate:  # The digest's wording is better than none.
        return False
    return True


def inherit(digest: Notification, items: list[Notification]) -> None:
    """Give a worded bundle what its latest message has for programs, so that an app can open what it is about."""
    latest = items[-1].content
    digest.content |= {name: latest[name] for name in ("data", "entities") if name in latest}
    if kept := latest.get("bundle"):
        digest.content["bundle"] = {"key": kept["key"], "window_seconds": kept["window_seconds"], "count": len(items)}
