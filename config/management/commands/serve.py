from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command
from filelock import FileLock, Timeout

from accounts.views.setup import setup_link
from config import server
from core.crypto.keys import verify_keys
from core.db.schema import migrations_are_applied
from core.jobs import DUTIES
from core.jobs.collector import exempt_loaded_objects
from core.jobs.processes import run_observed
from core.jobs.runner import runner
from core.management.base import DuebellCommand
from notifications.services.providers import sync_environment_provider

WAIT_FOR_PREDECESSOR = 5


class Command(DuebellCommand):
    help = "Run everything in one process: migrate, then serve the web and run the sweeps."

    def add_arguments(self, parser: ArgumentParser) -> None:
        server.add_address_arguments(parser)
        parser.add_argument("--demo", action="store_true", help="use sample data in a folder of its own; send nothing")

    def prepare_database(self) -> None:
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.lock = FileLock(settings.DATA_DIR / "serve.lock")
        try:
            self.lock.acquire(timeout=WAIT_FOR_PREDECESSOR)
        except Timeout:
            raise CommandError(f"Duebell is already serving {settings.DATA_DIR}.") from None
        if not migrations_are_applied():
            call_command("migrate", verbosity=0, skip_checks=True)
        verify_keys()

    def handle(self, *args: Any, host: str, port: int, demo: bool, **options: Any) -> None:
        address = server.prepare(host, port)
        sync_environment_provider()
        lines = [f"Duebell is at {settings.PUBLIC_URL}/admin/", f"API docs: {settings.PUBLIC_URL}/api/docs"]
        if demo:
            from config.demo import start_demo

            lines += start_demo()
        elif link := setup_link():
            lines.append(f"Create the administrator (this link works once): {link}")

        def start() -> None:
            exempt_loaded_objects()
            runner.start(list(DUTIES), ticks_itself=lambda: True)
            self.stdout.write("\n".join([*lines, f"Data: {settings.DATA_DIR}"]))
            self.stdout.flush()

        def serve() -> None:
            try:
                server.serve_http(address, port, start)
            finally:
                runner.stop()

        run_observed(serve)
