"""The tick that frees parked messages once they can go, and wakes the senders that have work."""

from collections.abc import Iterable

from django.db.models import F, QuerySet
from django.utils import timezone

from core.db.transactions import indexed_transaction
from core.jobs import wake
from core.jobs.duties import LOOK_AHEAD
from notifications.channels import channel_of
from notifications.delivery.claiming import queue
from notifications.delivery.providers.breaker import CLOSE_AFTER
from notifications.delivery.providers.routing import Routes, pause_key
from notifications.models import Notification, Pause
from notifications.states import ALL_CHANNELS, sender_duty

RELEASE_AT_ONCE = 2000


def dispatch() -> int:
    released = _release_parked()
    horizon = timezone.now() + LOOK_AHEAD
    if queue(*ALL_CHANNELS).filter(due_at__lte=horizon).exists():
        for channel in ALL_CHANNELS:
            if queue(channel).filter(due_at__lte=horizon).values("due_at")[:1]:
                wake(sender_duty(channel), others_too=True)
    return released


def _release_parked() -> int:
    if not Notification.objects.filter(waits_for__isnull=False).order_by("waits_for").values("waits_for")[:1]:
        return 0
    now = timezone.now()
    paused = set(Pause.objects.values_list("channel", flat=True))
    free = {pause_key(channel) for channel in ALL_CHANNELS if channel not in paused}
    for route, providers in Routes.load().providers.items():
        keys = {route, channel_of(route)}
        if any(provider.is_working for provider in providers):
            free |= keys
        elif any((provider.probe_at or provider.retry_at or now) <= now for provider in providers):
            release(_parked(keys), CLOSE_AFTER)  # As probes. They are not counted, so that this tick frees no more.
    return release(_parked(free), RELEASE_AT_ONCE)


def _parked(keys: Iterable[str]) -> QuerySet[Notification]:
    # Those that have tripped a provider least come first, as they make the fairest probes.
    return Notification.objects.filter(waits_for__in=keys, waits_for__isnull=False).order_by("waits_for", "trips")


def release(parked: QuerySet[Notification], most: int) -> int:
    """Make the first of these messages due again."""
    if not parked.values("waits_for")[:1]:
        return 0
    with indexed_transaction(brief=True):
        ids = list(parked.select_for_update(skip_locked=True, no_key=True).values_list("id", flat=True)[:most])
        return Notification.objects.filter(id__any=ids).update(waits_for=None, due_at=F("scheduled_at")) if ids else 0
