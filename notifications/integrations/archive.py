from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.auth.scopes import Scope
from core.actors import Actor
from core.archive.kinds import Kind, Ref, Values
from core.errors import Problem
from notifications.explain import story
from notifications.integrations.copied_addresses import ANYONE_COPIED, FIELDS
from notifications.models import Batch, BatchPart, Notification
from notifications.models.notifications import IN_INBOX


class Batches(Kind):
    name, plural, period, model = "batch", "batches", "notifications", Batch
    read_scope, restore_scope = Scope.NOTIFICATION_READ, Scope.NOTIFICATION_SEND
    finished_field = "created_at"
    labels = {"users": "recipients"}

    def finished(self, before: datetime) -> QuerySet[Any]:
        recent = Q(due_at__isnull=False) | Q(updated_at__gte=before)
        return Batch.objects.filter(
            ~Exists(BatchPart.objects.filter(batch=OuterRef("id"))),
            ~Exists(Notification.objects.filter(recent, source_id=OuterRef("id"))),
            created_at__lt=before,
        )

    def mentions(self, values: Values) -> Iterable[UUID | None]:
        return [ANYONE_COPIED] if any(map(values["message"].get, FIELDS)) else []

    def shown(self, values: Values, actor: Actor) -> Values:
        return values if actor.can(Scope.NOTIFICATION_CONTENT) else values | {"message": {}}


class Notifications(Kind):
    name, model = "notification", Notification
    plural = period = "notifications"
    read_scope, restore_scope = Scope.NOTIFICATION_READ, Scope.NOTIFICATION_SEND
    finished_field, user_field, parent_field, subject_field = "updated_at", "user_id", "digest_id", "source_id"
    companions = [(Notification, "digest_id")]  # A digest's wording is made from its items, so they move as one.
    internal = (
        *("content", "source_type", "event_id", "dedupe_key", "personal", "bundle", "waits_for", "withdrawn"),
        *("chain_id", "step", "after_seconds", "bundle_key"),
        *("counted", "claims", "failures", "trips", "devices_done", "log", "default_send_by", "provider_message_id"),
        *("inbox_position", "has_copies"),
    )
    labels = {
        "archived_at": "put away in their inbox",
        "user": "to",
        "source_id": "about",
        "reason": "why",
        "scheduled_at": "meant to go",
    }

    def finished(self, before: datetime) -> QuerySet[Any]:
        waiting_items = Notification.objects.filter(digest=OuterRef("id"), due_at__isnull=False)
        return Notification.objects.filter(
            ~(IN_INBOX & Q(read_at=None)),
            ~Q(source_type="digest") | ~Exists(waiting_items),
            due_at=None,
            digest=None,
            updated_at__lt=before,
        )

    def mentions(self, values: Values) -> Iterable[UUID | None]:
        return [ANYONE_COPIED] if values["has_copies"] else []

    def admit(self, records: Sequence[Notification], actor: Actor) -> dict[UUID, Problem]:
        """A later message for the same event has the key now, just as if this one had never left."""
        if keys := [row.dedupe_key for row in records if row.dedupe_key]:
            stored = Notification.objects.filter(dedupe_key__any=keys, dedupe_key__isnull=False)
            taken = set(stored.values_list("dedupe_key", flat=True))
            for row in records:
                if row.dedupe_key in taken:
                    row.dedupe_key = None
                taken.add(row.dedupe_key)
        return {}

    def shown(self, values: Values, actor: Actor) -> Values:
        return values if actor.can(Scope.NOTIFICATION_CONTENT) else values | {"content": {}, "error": ""}

    def title(self, record: Notification, actor: Actor) -> str:
        return story.heading(record, actor)

    def readable(self, record: Notification, actor: Actor) -> Values:
        has_page = record.source_id and record.source_type in ("reminder", "lease", "payment", "batch")
        return {
            "source_id": Ref(record.source_type, record.source_id) if has_page and record.source_id else None,
            "subject": record.content.get("subject"),
            "text": record.content.get("text"),
        }

    def story(self, record: Notification) -> Sequence[tuple[datetime, str]]:
        return story.story(record)
