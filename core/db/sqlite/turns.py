"""Letting bulk work see that someone, in any process, is waiting for SQLite's write lock.

SQLite makes a waiting writer poll, at last only ten times a second, so it would seldom hit the gap between two batches.
Each writer therefore shares a lock on a file beside the database, from before it waits until it is done.
"""

import fcntl
import os
import time
import weakref
from contextlib import suppress

LONGEST_PAUSE = 0.25  # Seconds. Bulk work still has to finish on a server that is never idle.
LULL = 0.005  # One write often leads to the next, as firing a reminder does to claiming its message.


class Writers:
    """One connection's handle on that file."""

    def __init__(self, database: str) -> None:
        # It stays empty. Anyone may read it, so that the service still can where a command run by root has made it.
        self._file = os.open(f"{database}-writers", os.O_RDONLY | os.O_CREAT, 0o644)
        weakref.finalize(self, os.close, self._file).atexit = False

    def join(self) -> None:
        with suppress(BlockingIOError):  # Someone is looking just now. Missing one turn is better than blocking here.
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def leave(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)

    def give_way(self) -> None:
        """Wait while others write or want to."""
        deadline, quiet = time.monotonic() + LONGEST_PAUSE, 1
        while (quiet := quiet + 1 if self._are_gone() else 0) < 2 and time.monotonic() < deadline:
            time.sleep(LULL)

    def _are_gone(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        self.leave()
        return True
