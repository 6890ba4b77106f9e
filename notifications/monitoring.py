"""Health checks and gauges of sending: the queues, providers, pauses and dead letters."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone
from prometheus_client.core import Metric

from core import backlogs, health, metrics
from core.backlogs import Backlog
from core.counting import capped_count
from core.health import Finding, Status, admin_list, how_long, how_many
from notifications import fanout, selectors, states
from notifications.channels import KINDS, ROUTES
from notifications.delivery.claiming import queue
from notifications.delivery.routing import Routes, channel_of, pause_key
from notifications.models import Notification, Pause, Provider
from notifications.states import ALL_CHANNELS, CHANNEL_CHOICES, Priority, Reason

# A breaker closes only when messages probe it. One that nothing has probed for this long says nothing about now.
BREAKER_IS_NEWS_FOR = timedelta(minutes=5)
LABELS = dict(CHANNEL_CHOICES)

backlogs.watch(Backlog("bulk_sends", "bulk sends", fanout.waiting_parts()))
for _channel, _label in CHANNEL_CHOICES:
    _parts = [queue(_channel).filter(priority=priority) for priority in Priority.values]
    backlogs.watch(Backlog(_channel, f"{_label} messages", queue(_channel), _parts))


def _parked() -> dict[str, int]:
    """How many messages wait behind each route, channel or pause that has any."""
    parked = Notification.objects.filter(waits_for__isnull=False).order_by("waits_for")
    counts, key = {}, ""
    while key := parked.filter(waits_for__gt=key).values_list("waits_for", flat=True).first() or "":
        counts[key] = capped_count(parked.filter(waits_for=key))
    return counts


@health.register
def sending() -> list[Finding]:
    parked = _parked()
    findings = [*_pauses(parked), *_missing_providers(parked), *_providers_down(parked)]
    return findings or [Finding("sending", Status.OK, "No channel is paused, and no message waits for a provider.")]


def _pauses(parked: dict[str, int]) -> Iterator[Finding]:
    for pause in Pause.objects.order_by("channel"):
        since = how_long((timezone.now() - pause.since).total_seconds())
        waiting = how_many(parked.get(pause_key(pause.channel), 0), "message waits", "messages wait")
        message = f"{pause} has been paused for {since}, and {waiting}. Resume it to send them."
        yield Finding(
            f"paused.{pause.channel}", Status.DEGRADED, message, admin_list(Notification, reason=Reason.PAUSED)
        )


def _missing_providers(parked: dict[str, int]) -> Iterator[Finding]:
    routes = Routes.load()
    for key, count in parked.items():
        if key in (*ROUTES, *ALL_CHANNELS) and not (routes.serves(key) or routes.serves_channel(key)):
            waiting = how_many(count, "message waits", "messages wait")
            message = f"{LABELS[channel_of(key)]} has no provider, and {waiting} for one. Add a provider to send them."
            url = admin_list(Notification, reason=Reason.NO_PROVIDER)
            yield Finding(f"no_provider.{key}", Status.DEGRADED, message, url)


def _providers_down(parked: dict[str, int]) -> Iterator[Finding]:
    now = timezone.now()
    for provider in Provider.objects.filter(is_active=True, probe_at__isnull=False):
        route = KINDS[provider.kind].route
        count = sum(parked.get(key, 0) for key in {route, channel_of(route)})
        if count or (provider.probe_at and provider.probe_at > now - BREAKER_IS_NEWS_FOR):
            waiting = f", and {how_many(count, 'message waits', 'messages wait')}" if count else ""
            message = f"The provider {provider.name} is down{waiting}. Check its last error and its settings."
            yield Finding(f"provider.{provider.name}", Status.DEGRADED, message, admin_list(Provider))


@metrics.at_each_scrape
def gauges() -> Iterator[Metric]:
    dead = selectors.matching(Notification.objects.all(), status=states.Status.FAILED).order_by("id")
    yield metrics.gauge("duebell_dead_letters", "Failed messages, up to 10,000.", [], {(): capped_count(dead)})

    providers = Provider.objects.filter(is_active=True).values_list("name", "kind", "probe_at")
    breakers = {(name, channel_of(KINDS[kind].route)): bool(probe_at) for name, kind, probe_at in providers}
    yield metrics.gauge(
        "duebell_breaker_open", "1 while a provider is held to be down.", ["provider", "channel"], breakers
    )

    paused = set(Pause.objects.values_list("channel", flat=True))
    pauses = {(channel,): channel in paused for channel in ALL_CHANNELS}
    yield metrics.gauge("duebell_channel_paused", "1 while a channel is paused.", ["channel"], pauses)

    parked = _parked()
    waiting = {
        (channel,): sum(n for key, n in parked.items() if channel_of(key) == channel) for channel in ALL_CHANNELS
    }
    description = "Messages whose provider is down or missing, up to 10,000 for each route."
    yield metrics.gauge("duebell_waiting_for_provider", description, ["channel"], waiting)
