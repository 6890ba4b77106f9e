"""The base of Duebell's management commands."""

import json
import os
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection

from core.actors import Actor
from core.crypto.keys import keep_announcing_key, require_known_keys, verify_keys
from core.db.schema import migrations_are_applied
from core.errors import Problem
from core.jobs.collector import exempt_loaded_objects
from core.observe import metrics
from core.observe.logs import as_request
from core.values.text import count_of

INTERRUPTED = 130
PARTLY_DONE = 3  # 2 is taken: it is what a mistake in the arguments gives.


def write_private(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file that, if it is new, only its owner can read."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(chunks)


def require_sqlite_file() -> None:
    """For commands that copy the database. A wrong data folder must not pass for an empty installation."""
    name = connection.settings_dict["NAME"]
    if not Path(name).exists() or not connection.introspection.table_names():
        raise CommandError(f"There is no database at {name}. Is DUEBELL_DATA_DIR right?")


class DuebellCommand(BaseCommand):
    """Makes sure of the database and the keys first, and turns a service's refusal into a message and exit code 1."""

    requires_system_checks: list[str] = []
    dry_run = False

    @property
    def actor(self) -> Actor:
        return Actor.command(self.__module__.rpartition(".")[2])

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        finally:
            metrics.try_to_flush()

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.prepare_database()
            return super().execute(*args, **options)
        except Problem as problem:
            raise CommandError(problem.message) from problem

    def prepare_database(self) -> None:
        if not migrations_are_applied():
            # A new SQLite file is ours to set up. Any other database may be in use by another version.
            if connection.vendor != "sqlite" or connection.introspection.table_names():
                raise CommandError("The database is not up to date. Run `duebell migrate` first.")
            call_command("migrate", verbosity=0, skip_checks=True)
        if self.dry_run:  # Noting a key that is only being tried out would stop every start without it.
            require_known_keys()
        else:
            verify_keys()

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """Gives a function to call with the rows done and the rows in all. The bar shows only on a terminal."""
        if not self.stderr.isatty():
            yield lambda done, total: None
            return
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)


class Summary(NamedTuple):
    data: dict[str, Any]  # What --json prints.
    lines: list[str]  # What a person reads.
    done: int = 0
    failed: int = 0


class ChangingCommand(DuebellCommand):
    """A command that changes data. It exits with 0 if all went well, 3 if some rows failed, and 1 if all did."""

    in_own_process = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="Say what would happen, and change nothing.")
        parser.add_argument("--json", action="store_true", help="Print the summary as one JSON object.")

    def run_from_argv(self, argv: list[str]) -> None:
        exempt_loaded_objects()
        self.in_own_process = True
        super().run_from_argv(argv)

    def execute(self, *args: Any, **options: Any) -> Any:
        self.dry_run = options["dry_run"]
        if self.in_own_process and not self.dry_run:
            keep_announcing_key(at_once=False)
        with as_request():
            return super().execute(*args, **options)

    def change(self, **options: Any) -> Summary:
        """Do the work in batches, or only count it if `self.dry_run`."""
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            summary = self.change(**options)
        except Problem as problem:
            if options["json"]:
                self.stdout.write(json.dumps({"error": problem.as_json()}))
            raise
        except KeyboardInterrupt:
            raise CommandError("Stopped. Run it again to finish.", returncode=INTERRUPTED) from None
        if options["json"]:
            self.stdout.write(json.dumps(summary.data))
        else:
            for line in [*summary.lines, *(["This was a dry run: nothing was changed."] if self.dry_run else [])]:
                self.stdout.write(line)
        if summary.failed:
            message = f"{count_of(summary.failed, 'row was', 'rows were')} rejected."
            raise CommandError(message, returncode=PARTLY_DONE if summary.done else 1)
