from argparse import ArgumentParser
from typing import Any

from core.commands import DuebellCommand
from notifications import services
from notifications.states import ALL_CHANNELS


class Command(DuebellCommand):
    help = "Hold outgoing messages until `duebell resume`. Everything else goes on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--channel", choices=ALL_CHANNELS, help="default: every channel")

    def handle(self, *args: Any, channel: str | None, **options: Any) -> None:
        services.pause(channel, actor=self.actor)
        self.stdout.write(f"Sending is paused on {channel or 'every channel'}.")
