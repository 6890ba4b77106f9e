from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import connection

from core.db.sqlite.backup import back_up
from core.management.base import DuebellCommand, require_sqlite_file


class Command(DuebellCommand):
    help = (
        "Copy the SQLite database to a new file, also while Duebell runs. The keys are not in the copy. "
        "No file is overwritten."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the file to create")

    def prepare_database(self) -> None:
        """A database of any version can be copied."""
        if connection.vendor != "sqlite":
            raise CommandError("This command copies SQLite. Back up PostgreSQL with `pg_dump --format=custom`.")
        require_sqlite_file()

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        back_up(file)
        self.stdout.write(f"Wrote {file}. It cannot be read without the encryption keys, so keep a copy of those too.")
