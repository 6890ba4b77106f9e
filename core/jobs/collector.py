"""The two ways in which Python's cycle collector is held back."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def exempt_loaded_objects() -> None:
    """Call it once the program is loaded. Collections then pass its objects by, and forked processes share them."""
    gc.freeze()


@contextmanager
def collector_paused() -> Iterator[None]:
    """A batch is thousands of short-lived objects, and going through them takes about 6% of its time.

    A server must not simply collect more rarely: requests lie in reference cycles, so their bodies would pile up.
    For the same reason, the end of any thread's batch ends the pause for all.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
