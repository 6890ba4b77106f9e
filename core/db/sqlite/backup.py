"""Copying the SQLite database while it is in use."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.db import connection

from core.errors import Conflict, Invalid


def back_up(target: Path) -> None:
    """Write one moment's data to a new file that only its owner can read. The file appears whole or not at all."""
    if target.exists():
        raise Conflict(f"{target} exists already. Name a new file.")
    connection.ensure_connection()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".duebell-backup-") as folder:
            draft = Path(folder) / target.name
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft)) as copy:
                # In one step it is one read transaction, which no writer waits for and no write can restart.
                connection.connection.backup(copy)
                copy.execute("PRAGMA journal_mode=DELETE")  # So that it is one file, and opens on read-only media.
                (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise Conflict(f"The database is damaged, so no backup was kept: {verdict}")
            draft.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise Invalid(f"Cannot write {target}: {getattr(error, 'strerror', error)}.") from error
