"""A circuit breaker for each provider. It lives in the provider's row, so every worker shares it."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from notifications.channels.base import Fault, SendError
from notifications.delivery.attempts import Send
from notifications.models import Provider

logger = logging.getLogger(__name__)

OPEN_AFTER = 5
PROBE_AFTER = timedelta(seconds=60)
CLOSE_AFTER = 3
PROBE_AGAIN_AFTER = timedelta(seconds=5)  # After a probe that proves nothing, as its message had failed before.
FIELDS = ["failures_in_row", "probe_at", "probes_passed", "failing_since", "last_error"]


class Gates:
    """Which providers one batch may use."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._probes: Counter[UUID] = Counter()

    def admit(self, provider: Provider) -> bool:
        if provider.probe_at is None:
            return True
        if provider.probe_at <= self._now and provider.id not in self._probes:
            # Moving the time on keeps the breaker open for every other worker while this one probes.
            same = Provider.objects.filter(id=provider.id, probe_at=provider.probe_at)
            self._probes[provider.id] = CLOSE_AFTER * same.update(probe_at=self._now + PROBE_AFTER)
        if not self._probes[provider.id]:
            return False
        self._probes[provider.id] -= 1
        return True


def tripped(send: Send) -> bool:
    return isinstance(send.outcome, SendError) and send.outcome.fault is Fault.PROVIDER


def record(sends: Sequence[Send], now: datetime) -> set[UUID]:
    """Let the providers' breakers see these outcomes, in order. Return the ids of those that are now open."""
    answered = [send for send in sends if send.outcome is not None]
    affected = {
        send.provider.id for send in answered if send.provider.failing_since or send.provider.probe_at or tripped(send)
    }
    if not affected:
        return set()
    providers = list(Provider.objects.filter(id__in=affected).select_for_update(no_key=True).order_by("id"))
    for provider in providers:
        for send in answered:
            if send.provider.id == provider.id:
                (_failure if tripped(send) else _success)(provider, send, now)
        provider.save(update_fields=FIELDS)
    return {provider.id for provider in providers if provider.probe_at and not provider.probes_passed}


def _success(provider: Provider, send: Send, now: datetime) -> None:
    if provider.probe_at and not send.provider.probe_at:
        return  # It was on its way before the breaker opened.
    provider.failures_in_row, provider.failing_since = 0, None
    if provider.probe_at:
        provider.probes_passed += 1
        provider.probe_at = now
        if provider.probes_passed >= CLOSE_AFTER:
            provider.probe_at, provider.probes_passed = None, 0
            logger.info("The provider %s works again", provider.name)


def _failure(provider: Provider, send: Send, now: datetime) -> None:
    provider.failing_since, provider.last_error = provider.failing_since or now, str(send.outcome)
    # A message counts against each provider once. Otherwise one that always trips it would shut out all the others.
    fresh = send.attempt.row.trips <= send.standbys + 1
    if provider.probe_at:
        if fresh:
            provider.probe_at, provider.probes_passed = now + PROBE_AFTER, 0
        elif send.provider.probe_at and not provider.probes_passed:
            provider.probe_at = now + PROBE_AGAIN_AFTER
    elif fresh:
        provider.failures_in_row += 1
        if provider.failures_in_row >= OPEN_AFTER:
            provider.probe_at = now + PROBE_AFTER
            logger.warning("The provider %s is down; its messages go to the next one, or wait", provider.name)
