"""Choosing a provider for each message that may go now: the first that works and has room for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from core.jobs import wake
from notifications.channels import BUILT_IN_KINDS
from notifications.delivery.attempts import Attempt
from notifications.delivery.providers import pacing
from notifications.delivery.providers.breaker import BreakerGates
from notifications.delivery.providers.routing import Addresses, Routes, Target, turn_key
from notifications.models import Notification, Provider
from notifications.states import TURNS_DUTY

Plan = tuple[Attempt, list[tuple[Target, Provider]]]


class Obstacle(Enum):
    DOWN = auto()
    FULL = auto()
    HELD_ELSEWHERE = auto()


@dataclass
class Assignment:
    plans: list[Plan] = field(default_factory=list)
    down: list[Notification] = field(default_factory=list)  # No provider of theirs works.
    waiting: list[tuple[Notification, str]] = field(default_factory=list)  # Each with the line to wait its turn in.
    left: list[Notification] = field(default_factory=list)  # They stay due, for the process that has the connections.


def assign(rows: Sequence[Notification], addresses: Addresses, routes: Routes, now: datetime) -> Assignment:
    targets_of = [[target for target in addresses.of(row)[0] if routes.serves(target.route)] for row in rows]
    chooser = ProviderChooser([target for targets in targets_of for target in targets], routes, now)
    assignment, claimed_at = Assignment(), now.timestamp()
    for row, targets in zip(rows, targets_of, strict=True):
        choices = [(target, chooser.choose(row, target)) for target in targets]
        if plan := [(target, choice) for target, choice in choices if isinstance(choice, Provider)]:
            attempt = Attempt(row, claimed_at, row.log, unanswered=len(plan), left_out=len(plan) < len(targets))
            attempt.is_paced = bool(chooser.allowances)
            assignment.plans.append((attempt, plan))
        elif any(choice is Obstacle.HELD_ELSEWHERE for _, choice in choices):
            assignment.left.append(row)
        elif full := [target for target, choice in choices if choice is Obstacle.FULL]:
            assignment.waiting.append((row, turn_key(chooser.servers.get(full[0], full[0].route))))
        else:
            assignment.down.append(row)
    for allowance in chooser.allowances.values():
        if allowance.taken:
            allowance.save()
    if assignment.waiting:
        wake(TURNS_DUTY)
    return assignment


class ProviderChooser:
    """The providers that one batch may use, and how much of each."""

    def __init__(self, targets: Sequence[Target], routes: Routes, now: datetime) -> None:
        self._gates = BreakerGates(now)
        self._providers = {route: routes.providers[route] for route in {target.route for target in targets}}
        self.servers = {
            target: pacing.pace_key(provider, target)
            for target in set(targets)
            if (provider := self._providers[target.route][0]).kind in BUILT_IN_KINDS
        }
        providers = (provider for some in self._providers.values() for provider in some)
        self.allowances = pacing.allowances(providers, set(self.servers.values()), now)

    def choose(self, row: Notification, target: Target) -> Provider | Obstacle:
        providers, obstacle = self._providers[target.route], Obstacle.DOWN
        first = row.trips % len(providers)  # After a provider has failed it, a message starts with the next.
        for provider in providers[first:] + providers[:first]:
            allowance = self.allowances.get(self.servers.get(target, provider.id.hex)) if self.allowances else None
            if allowance and allowance.room and allowance.is_held_elsewhere and provider.is_working:
                return Obstacle.HELD_ELSEWHERE
            if not self._gates.admit(provider, row):
                continue
            if allowance is None:
                return provider
            if allowance.room and not allowance.is_held_elsewhere:
                allowance.take()
                return provider
            if provider.is_working:
                obstacle = Obstacle.FULL
        return obstacle
