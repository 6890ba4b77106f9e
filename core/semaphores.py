"""A semaphore that serves threads in order of arrival.

With those of `threading`, a thread that asks again straight after releasing wins every time, and the others starve.
"""

import threading
from contextlib import suppress


class FairSemaphore:
    def __init__(self, slots: int = 1) -> None:
        self.slots = slots  # May be changed. Those who wait notice at the next release.
        self._lock = threading.RLock()
        self._line: list[object] = []  # The holders, and then those who wait.
        self._turns: dict[object, threading.Condition] = {}  # One for each who waits, so a release wakes no crowd.

    def acquire(self, holder: object, timeout: float) -> bool:
        with self._lock:
            self._line.append(holder)
            if len(self._line) <= self.slots:
                return True
            turn = self._turns[holder] = threading.Condition(self._lock)
            if not (acquired := turn.wait_for(lambda: self._line.index(holder) < self.slots, timeout)):
                self._line.remove(holder)
            del self._turns[holder]
            return acquired

    def release(self, holder: object) -> None:
        """Does nothing if `holder` has no slot."""
        with self._lock, suppress(ValueError):
            self._line.remove(holder)
            for each in self._turns.keys() & self._line[: self.slots]:
                self._turns[each].notify()
