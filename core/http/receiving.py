"""Receiving request bodies on the event loop, under a deadline and within a budget of memory."""

import asyncio
from io import BytesIO
from typing import Any

from granian.rsgi import RSGIProtocolClosed, RSGIReadError

from core.errors import Invalid, TimedOut, Unavailable

MAX_PAUSE = 30.0  # Seconds.
MIN_RATE = 10_000  # Bytes a second, on average, once the first `MAX_PAUSE` is over.


class Budget:
    """The memory for bodies that are arriving or being handled.

    When it runs out, the body that has been silent longest is dropped, so stalled clients cannot keep others out.
    """

    def __init__(self, size: int) -> None:
        self.free = size
        self.arriving: dict[Body, None] = {}  # In the order of their last piece.

    def make_room(self) -> None:
        while self.free < 0 and self.arriving:
            next(iter(self.arriving)).drop("Too many requests are sending their bodies at once.")


class Body:
    """One request's body. Close it to give its memory back."""

    def __init__(self, protocol: Any, budget: Budget, declared: int = 0) -> None:
        self.data = BytesIO()
        self.size = 0
        self.ended = False
        self._reader, self._budget = protocol.reader(), budget
        self._declared = declared
        self._began = asyncio.get_running_loop().time()
        self._dropped_because = ""

    async def receive(self, limit: int) -> bool:
        """Go on receiving. Return True at the body's end, or False as soon as it has more than `limit` bytes."""
        try:
            async with asyncio.timeout_at(self._deadline()) as self._timeout:
                self._budget.arriving[self] = None
                while not self.ended and self.size <= limit:
                    piece, self.ended = await self._reader.read()
                    if not self._dropped_because:
                        self._keep(piece)
                    if self._dropped_because:
                        raise TimeoutError
        except TimeoutError:
            if self._dropped_because:
                raise Unavailable(f"{self._dropped_because} Try again shortly.") from None
            raise TimedOut("The request's body arrived too slowly.") from None
        except (RSGIReadError, RSGIProtocolClosed):
            raise Invalid("The request's body was cut short.") from None
        finally:
            self._budget.arriving.pop(self, None)
        return self.size <= limit

    def move_to(self, budget: Budget) -> None:
        self._budget.free += self.size
        self._budget = budget
        budget.free -= self.size

    def drop(self, because: str) -> None:
        """Make the `receive` that is under way give up."""
        self._dropped_because = because
        del self._budget.arriving[self]
        self.close()
        if not self._timeout.expired():
            self._timeout.reschedule(0)

    def close(self) -> None:
        self._budget.free += self.size
        self.size = 0
        self.data.close()

    def _keep(self, piece: bytes) -> None:
        self.size += self.data.write(piece)
        self._budget.free -= len(piece)
        self._budget.arriving[self] = self._budget.arriving.pop(self)
        self.ended |= 0 < self._declared == self.size  # Saves asking the server's thread once more.
        if not (self.ended or self._timeout.expired()):
            self._timeout.reschedule(self._deadline())
        self._budget.make_room()

    def _deadline(self) -> float:
        return MAX_PAUSE + min(asyncio.get_running_loop().time(), self._began + self.size / MIN_RATE)
