"""Taking a batch of due messages: each is decided, and those that may go now are claimed for sending."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts.channels import Channel
from accounts.models import Category, Organisation
from accounts.preferences.categories import load_categories
from accounts.selectors.recipients import Recipient, load_recipients
from accounts.services.organisation import load_organisation
from core import files
from core.db import bulk, sql
from core.db.locks import SKIP_LOCKED
from core.jobs.batches import latest, process_due
from core.values.hours import Span
from notifications import outbox, wording
from notifications.calendars.invitations import attach_event
from notifications.delivery import bundles, decision, digests, parts
from notifications.delivery.attempts import CLAIM_LASTS, Attempt, Send
from notifications.delivery.composing import compose, compose_email
from notifications.delivery.decision import Action, Verdict
from notifications.delivery.providers.assigning import assign
from notifications.delivery.providers.routing import Addresses, Routes, pause_key
from notifications.models import Notification, Pause
from notifications.outbox import bundling, limits, outcomes, stopping
from notifications.outbox.filling import update_time_left
from notifications.services import inbox
from notifications.states import Priority, Reason, Status
from notifications.templating.library import Library
from notifications.templating.rendering import BadTemplate

MAX_NEWCOMERS = 16  # Looked at for each batch of a backlog. Each costs a walk through its user's messages.
CLAIM_FIELDS = ["status", "reason", "due_at", "updated_at", "waits_for", "claims", "counted", "default_send_by"]
_FIRST_IN_QUEUE = (
    f"priority IN {(*Priority.values,)} AND channel = %s AND due_at <= %s ORDER BY priority, due_at LIMIT %s"
)


def queue(*channels: str) -> QuerySet[Notification]:
    # Naming every priority lets the index jump to the due rows of each, past all that are not due yet.
    rows = Notification.objects.filter(priority__in=Priority.values, channel__in=channels)
    return rows.order_by("priority", "due_at") if len(channels) == 1 else rows


def _newcomers(due: QuerySet[Notification], last: Notification) -> QuerySet[Notification]:
    """The newest messages of the backlog's own priority. None overtakes an earlier one to the same person."""
    newest = latest(due.filter(priority=last.priority), last).values_list("id", "user")[:MAX_NEWCOMERS]
    firsts = {user: key for key, user in newest if user}  # Each person's earliest among them.
    if not firsts:
        return due.none()
    # The comparisons are hidden from the planner, which might otherwise walk the backlog in place of one user's rows.
    own = Notification.objects.filter(user=OuterRef("user"))
    earlier = own.alias(at=Coalesce("due_at", "due_at"), way=Coalesce("channel", "channel"))
    earlier = earlier.filter(at__lt=OuterRef("due_at"), way=last.channel)
    chosen = Notification.objects.filter(id__any=list(firsts.values())).alias(at=Coalesce("due_at", "due_at"))
    return chosen.filter(~Exists(earlier), at__lte=timezone.now()).order_by()


def claim(channel: str, size: int) -> tuple[int, list[Attempt]]:
    """Handle up to `size` due messages. Return how many moved on, and the attempts that are now to be made."""
    attempts: dict[UUID, Attempt] = {}
    still_due: set[UUID] = set()

    def handle(rows: list[Notification], now: datetime) -> None:
        batch = DueBatch(channel, rows, now)
        attempts.update((attempt.row.id, attempt) for attempt in batch.run())
        still_due.update(row.id for row in batch.left)

    def first_due(now: datetime, size: int) -> list[Notification]:
        return sql.select(Notification, _FIRST_IN_QUEUE, str(channel), now, size, lock=SKIP_LOCKED)

    taken = process_due(queue(channel), handle, size=size, newcomers=_newcomers, first_due=first_due)
    return taken - len(still_due), list(attempts.values())


class DueBatch:
    """One locked batch on one channel, with everything that deciding on it needs."""

    def __init__(self, channel: str, rows: list[Notification], now: datetime) -> None:
        self.channel, self.now = channel, now
        rows, staying = bundles.settle_turns(rows, now)
        gathered, self.left = digests.gather(rows, now)  # What is left stays due, untouched.
        self.left += staying
        if channel == Channel.EMAIL:
            gathered, too_large = parts.split_by_room(gathered)
            self.left += too_large
        self.growing = digests.still_growing(gathered, now)
        self.rows = [row for row in gathered if row not in self.growing] if self.growing else gathered
        user_ids = (row.user_id for row in rows if row.user_id)
        self.recipients: dict[Any, Recipient] = load_recipients(user_ids, devices=channel == Channel.PUSH)
        self.categories = load_categories()
        self.paused = bool(sql.select(Pause, "channel = %s", str(channel)))
        self.routes = Routes() if channel == Channel.IN_APP else Routes.load()
        self.addresses = Addresses(channel, self.rows, self.recipients)
        self.items = digests.items_of(self.rows)
        stopping.mark_withdrawn([*self.rows, *chain(*self.items.values())])
        self.moved: list[Notification] = []
        self.merging: list[Notification] = []

    def run(self) -> list[Attempt]:
        """Decide on every row and save the outcome. Return the attempts of those that are claimed for sending."""
        ready = [row for row in self._word_digests() if self._may_go(row)]
        over = limits.count([row for row in ready if decision.counts_against_limit(row)], self.categories)
        held = {row.id for row, _, until in over if not self._may_go(row, limited_until=until)}
        ready = [row for row in ready if row.id not in held] if held else ready
        update_time_left(ready, self.recipients, self.now)
        attempts = self._show_in_inbox(ready) if self.channel == Channel.IN_APP else self._claim(ready)
        for digest in self.growing:
            digest.due_at = self.now + decision.BUNDLE_WAIT
        bulk.update(self.growing, ["due_at"])
        outcomes.save(self.moved, also=["default_send_by", "counted"])
        self._merge()
        return attempts

    def _merge(self) -> None:
        made, staying = digests.merge(self.merging, self.now)
        self.left += staying
        outbox.store(made)
        outcomes.save([row for row in self.merging if row.digest_id], also=["digest"])

    def _may_go(
        self, row: Notification, *, limited_until: datetime | None = None, down: bool = False, line: str = ""
    ) -> bool:
        """Decide on a row. Unless it may go now, put it where the verdict says.

        `line` is where it must wait its turn, if no provider has room for it.
        """
        targets, unreachable = self.addresses.of(row)
        blocked = ""
        if self.paused:
            blocked = Reason.PAUSED
        elif line:
            blocked = Reason.THROTTLED
        elif down:
            blocked = Reason.PROVIDER_DOWN
        elif not any(self.routes.serves(target.route) for target in targets):
            blocked = Reason.NO_PROVIDER
        verdict = decision.decide(
            row,
            self.recipients.get(row.user_id),
            self.categories.get(row.category),
            self.now,
            unreachable=unreachable,
            blocked=blocked,
            limited_until=limited_until,
            window=self._window(row),
        )
        if verdict.action is Action.SEND:
            return True
        if verdict.action is Action.MERGE:
            self.merging.append(row)
        else:
            routes = {target.route for target in targets if not down or self.routes.serves(target.route)}
            behind = routes.pop() if len(routes) == 1 else self.channel
            self._enact(row, verdict, pause_key(self.channel) if self.paused else line or behind)
        return False

    @cached_property
    def organisation(self) -> Organisation:
        return load_organisation()

    def _window(self, row: Notification) -> Span | None:
        if self.channel == Channel.IN_APP or not (row.is_digest or row.source_type in decision.SCHEDULED_SOURCES):
            return None
        items = self.items[row.id] if row.is_digest else [row]
        return decision.window_for(items, self.channel, self.organisation.windows)

    def _enact(self, row: Notification, verdict: Verdict, waits_for: str | None = None) -> None:
        decision.enact(row, verdict, self.now, waits_for)
        if verdict.reason == Reason.INACTIVE_USER and getattr(self.recipients.get(row.user_id), "erased_at", None):
            row.content = {}  # A sweep wrote it while its recipient was being erased.
            bulk.update([row], ["content"])
            files.release([row.id])
        self.moved.append(row)

    def _word_digests(self) -> list[Notification]:
        """The batch's rows, with each digest made afresh from the items that may still go."""
        if not any(row.is_digest for row in self.rows):
            return self.rows
        own = map(bundling.template_of, chain(*self.items.values()))
        library = Library([wording.DIGEST, wording.SUMMARY, *own])
        busy = self._drop_refused_items()
        self.left += [row for row in self.rows if row.id in busy]
        update_time_left(self._lock_counting_items(), self.recipients, self.now)
        free = [row for row in self.rows if row.id not in busy]
        rows = [row for row in free if not row.is_digest or self._word_digest(row, library)]
        bulk.update([row for row in rows if row.is_digest], ["content"])
        return rows

    def _drop_refused_items(self) -> set[UUID | None]:
        """Take out the items that may no longer go. Return the digests that stay due, as such an item is locked.

        Waiting for it could deadlock: a withdrawal that holds it may itself be waiting for a row of this batch.
        """
        refusals = {item.id: verdict for item in chain(*self.items.values()) if (verdict := self._screen(item))}
        if not refusals:
            return set()
        stored = Notification.objects.filter(id__any=refusals).select_for_update(skip_locked=True, no_key=True)
        dropped = set()
        for item in stored:
            self._enact(item, refusals[item.id])
            dropped.add(item.id)
        for items in self.items.values():
            items[:] = [item for item in items if item.id not in dropped]
        return {key for key, items in self.items.items() if any(item.id in refusals for item in items)}

    def _screen(self, row: Notification) -> Verdict | None:
        return decision.screen(row, self.recipients.get(row.user_id), self.categories.get(row.category), self.now)

    def _lock_counting_items(self) -> list[Notification]:
        """The items that say how much time is left. One that is locked is being withdrawn, and is left alone."""
        counting = {item.id: item for items in self.items.values() for item in items if "countdown" in item.content}
        if not counting:
            return []
        stored = Notification.objects.filter(id__any=counting, withdrawn=False)
        locked = stored.select_for_update(skip_locked=True, no_key=True)
        return [counting[key] for key in locked.values_list("id", flat=True)]

    def _word_digest(self, digest: Notification, library: Library) -> bool:
        recipient, live = self.recipients.get(digest.user_id), self.items[digest.id]
        digest.send_by = min((item.send_by for item in live if item.send_by), default=None)  # Only ever limits a hold.
        try:
            if live:
                if not (digest.bundle_key and bundles.word(digest, live, library, recipient)):
                    digests.word(digest, live, self.categories, library, recipient)
                if digest.bundle_key:
                    bundles.inherit(digest, live)
                return True
            digest.move(Status.CANCELLED, Reason.WITHDRAWN, self.now, why="Nothing was left in the digest.")
        except BadTemplate as problem:
            digest.move(Status.FAILED, Reason.TEMPLATE, self.now, reply=problem.message)
        self.moved.append(digest)
        return False

    def _show_in_inbox(self, rows: Sequence[Notification]) -> list[Attempt]:
        for row in rows:
            row.mark_sent(self.now)
            row.attempts += 1
        inbox.give_positions(rows, self.now)
        outcomes.save(rows, also=["sent_at", "attempts", "counted", "inbox_position"])
        return []

    def _claim(self, rows: Sequence[Notification]) -> list[Attempt]:
        """Assign providers, and mark the rows that got one as being sent. The others wait, or stay due."""
        assignment = assign(rows, self.addresses, self.routes, self.now)
        for row in assignment.down:
            self._may_go(row, down=True)
        for row, line in assignment.waiting:
            self._may_go(row, line=line)
        self.left += assignment.left
        if counted := [row.id for row in assignment.left if row.counted]:
            Notification.objects.filter(id__any=counted, counted=False).update(counted=True)
        attempts = []
        organisation = self.organisation if assignment.plans and self.channel == Channel.EMAIL else None
        lapses, default_send_by = self.now + CLAIM_LASTS, self.now + decision.DEFAULT_LIFETIME
        for attempt, plan in assignment.plans:
            row = attempt.row
            row.status, row.reason, row.waits_for = Status.PROCESSING, "", None
            row.due_at, row.updated_at, row.claims = lapses, self.now, row.claims + 1
            row.default_send_by = row.default_send_by or default_send_by
            recipient = self.recipients.get(row.user_id)
            for target, provider in plan:
                standbys = len(self.routes.providers[target.route]) - 1
                if organisation:
                    message = compose_email(row, target, recipient, self._categories_of(row), organisation)
                    if "event" in row.content:
                        attach_event(message, row.content["event"], provider.config.get("from_email", ""))
                else:
                    message = compose(row, target, recipient)
                attempt.sends.append(Send(attempt, target, provider, standbys, message))
            attempts.append(attempt)
        bulk.update([attempt.row for attempt in attempts], CLAIM_FIELDS)
        return attempts

    def _categories_of(self, row: Notification) -> list[Category]:
        keys = dict.fromkeys(item.category for item in self.items[row.id]) if row.is_digest else [row.category]
        return [self.categories[key] for key in keys if key in self.categories]
