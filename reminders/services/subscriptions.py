"""Subscribing to calendars. `reminders.calendars.polling` reads them."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.models import User
from core import records
from core.actors import Actor
from core.db.comparing import assign
from core.errors import Conflict, Invalid
from core.jobs import wake
from core.jobs.batches import in_batches
from core.models import ImportSource
from core.observe import audit
from core.values.localtime import clean_zone
from reminders.calendars import polling
from reminders.models import CalendarSubscription, Reminder, Status
from reminders.services.cancelling import cancel_reminders
from reminders.services.editing import CLEANERS


@transaction.atomic
def create_subscription(values: dict[str, Any], *, actor: Actor) -> CalendarSubscription:
    actor.require(Scope.REMINDER_WRITE)
    subscription = CalendarSubscription(**_clean(values))
    _refuse_twin(subscription)
    _save_and_read(subscription)
    audit.record(actor, "created", subscription)
    return subscription


@transaction.atomic
def update_subscription(key: UUID, values: dict[str, Any], *, actor: Actor) -> CalendarSubscription:
    values = _clean(values)
    subscription = _lock(key, actor)
    if changed := assign(subscription, values):
        _refuse_twin(subscription)
        _save_and_read(subscription)
        audit.record(actor, "updated", subscription, fields=changed)
    return subscription


@transaction.atomic
def read_now(key: UUID, *, actor: Actor) -> CalendarSubscription:
    subscription = _lock(key, actor)
    if not subscription.is_active:
        raise Conflict("This subscription is switched off.", code="subscription_off")
    _save_and_read(subscription)
    return subscription


@transaction.atomic
def delete_subscription(key: UUID, *, actor: Actor) -> None:
    """Its coming reminders are cancelled, since nothing would tell them of a change any more."""
    subscription = _lock(key, actor)
    source = polling.source_of(subscription)
    own = Reminder.objects.filter(id_space=source.id_space, external_id__isnull=False, deleted_at=None)
    ahead = own.filter(Q(status__in=[Status.ACTIVE, Status.PAUSED]) | Q(trigger_time__gt=timezone.now()))
    for batch in in_batches(list(ahead.order_by("id").values_list("id", flat=True))):
        cancel_reminders({each: {} for each in batch}, "Its calendar's subscription was deleted.", actor=actor)
    audit.record(actor, "deleted", subscription)
    ImportSource.objects.filter(id=source.id).delete()
    subscription.delete()


def _lock(key: UUID, actor: Actor) -> CalendarSubscription:
    actor.require(Scope.REMINDER_WRITE)
    return records.fetch(CalendarSubscription.objects.select_for_update(), id=key)


def _clean(values: dict[str, Any]) -> dict[str, Any]:
    values = values | {
        name: CLEANERS[name](values[name] or ()) for name in ("lead_times", "channels") if name in values
    }
    if "url" in values:
        from reminders.calendars.fetching import clean_url  # The HTTP client loads only where it is needed.

        values["url"] = clean_url(values["url"])
    if values.get("timezone"):
        values["timezone"] = clean_zone(values["timezone"])
    if (user_id := values.get("user_id")) and not User.objects.filter(id=user_id, deleted_at=None).exists():
        raise Invalid(f"There is no user {user_id}.", field="user_id", plain="That person has been deleted.")
    return values


def _refuse_twin(subscription: CalendarSubscription) -> None:
    for other in CalendarSubscription.objects.exclude(id=subscription.id):
        same_people = other.user_id == subscription.user_id or (other.attendees and subscription.attendees)
        if other.url == subscription.url and same_people:
            message = f'"{other}" already reads this calendar for the same people, who would be told twice.'
            raise Conflict(message, field="url", code="already_subscribed")


def _save_and_read(subscription: CalendarSubscription) -> None:
    """A reading that is under way loses its claim. The next one asks for the whole calendar."""
    subscription.claims += 1
    subscription.validators, subscription.requested = {}, subscription.is_active
    subscription.due_at = timezone.now() if subscription.is_active else None
    subscription.save()
    wake(polling.DUTY)
