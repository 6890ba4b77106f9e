"""Keys that are generated once and kept in the data folder."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def stored_key(path: Path) -> str:
    """Read the key in `path`, making it first where there is none. Only the file's owner can read it."""
    try:
        if not path.exists():
            _generate(path)
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot keep a key in {path}: {error.strerror}. Set DUEBELL_DATA_DIR to a folder that you can write to."
        ) from error


def _generate(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_urlsafe(48) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        # Linking is atomic and never overwrites, so processes that start together agree on one key.
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
