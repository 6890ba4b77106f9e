import re
import shlex
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from filelock import FileLock, Timeout

from core.crypto.keys import require_known_keys
from core.db.schema import migrations_are_applied
from core.management.base import INTERRUPTED, DuebellCommand, require_sqlite_file

PASSWORD = re.compile(r"(?<=password=)[^&]*|^([^:]*://[^:/@]*:).*(?=@)")


class Command(DuebellCommand):
    help = "Copy this installation from SQLite into an empty PostgreSQL database. Stop Duebell first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "url",
            help=(
                "the target, as in postgres://user:password@host:5432/duebell; the password can also come from "
                "PGPASSWORD"
            ),
        )

    def prepare_database(self) -> None:
        """The source is only read, so it is not migrated and no key is noted in it."""
        if connection.vendor != "sqlite":
            raise CommandError(
                "This command moves from SQLite, and DATABASE_URL names PostgreSQL. Unset it until the move is done. "
                "Between PostgreSQL servers, use pg_dump and pg_restore."
            )
        require_sqlite_file()
        if not migrations_are_applied():
            raise CommandError("The database is not up to date. Run `duebell migrate` first.")
        require_known_keys()

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        from core.db.sqlite.moving import IN_USE, move_database

        try:
            with FileLock(settings.DATA_DIR / "serve.lock", timeout=0), self.progress("Copying") as progress:
                move = move_database(url, say=lambda line: self.stderr.write(line, str), progress=progress)
        except Timeout:
            raise CommandError(IN_USE) from None
        except KeyboardInterrupt:
            raise CommandError("Stopped. Run it again to start afresh.", returncode=INTERRUPTED) from None
        self.stdout.write(f"Copied and verified {sum(move.rows.values()):,} rows in {len(move.rows)} tables.")
        if move.foreign_tables:
            self.stdout.write(f"Left out, because they are not Duebell's: {', '.join(move.foreign_tables)}.")
        self.stdout.write(next_steps(url))


def next_steps(url: str) -> str:
    shown = PASSWORD.sub(r"\1PASSWORD", url)
    secret = settings.DATA_DIR / "secret_key"
    in_use = secret.exists() and secret.read_text().strip() == settings.SECRET_KEY
    files = {"ENCRYPTION_KEYS": settings.ENCRYPTION_KEY_FILE, "SECRET_KEY": secret if in_use else None}
    return "\n".join(
        [
            f"\nNow set this{', with the real password,' if shown != url else ''} and start Duebell:",
            f"  DATABASE_URL={shlex.quote(shown)}",
            f"Keep every other setting, and the data folder {settings.DATA_DIR}.",
            "A process that does not have that folder also needs:",
            *(f"  {name}: {f'the contents of {file}' if file else 'as it is set now'}" for name, file in files.items()),
            f"{connection.settings_dict['NAME']} is unchanged. Do not run on both: each would send every message.",
        ]
    )
