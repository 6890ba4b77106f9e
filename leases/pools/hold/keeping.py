"""Keeping a granted lease alive, and knowing by this machine's clock how long it lasts at least."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from leases.pools.hold.client import Client, RefusedError, UnreachableError
from leases.pools.hold.supervisor import now

LOST_CODES = ("lease_expired", "lease_cancelled", "stale_fencing_token", "not_found", "archived")
CHECK_EVERY = 3.0  # Seconds. A cancelled lease's resource goes to the next in line at once.
RETRY_AFTER = 1.0


class LostError(Exception):
    pass


class Keeper:
    """Times are counted from before a call is sent, so neither a slow answer nor a wrong clock makes them too late."""

    def __init__(self, client: Client, lease: dict[str, Any], term: int, reserve: int, say: Callable[[str], None]):
        self._client, self._path, self._say = client, f"/leases/{lease['id']}", say
        self._token, self._term, self._reserve = lease["fencing_token"], term, reserve
        self._timeout = term / 6
        self._reserved = float("inf")
        self._beat_at = self.end = 0.0
        self.trouble = ""  # Why the last heartbeat failed.

    def step(self) -> float:
        """Send a heartbeat if one is due, or else check that the lease is still ours. Returns the seconds to wait."""
        try:
            if now() >= self._beat_at:
                self.beat()
                self._note("")
            else:
                self._check()
        except (RefusedError, UnreachableError) as error:
            self._note(str(error))
            return min(RETRY_AFTER, self._timeout)
        return min(CHECK_EVERY, self._beat_at - now())

    def beat(self) -> None:
        """As the reservation runs out, ask for another. Failing that take a heartbeat's worth, or what is left."""
        left = self._reserved - now()
        if left < 2 * self._term:
            with suppress(RefusedError):
                return self._renew(self._term, reserve_seconds=self._reserve)
        try:
            return self._renew(self._term)
        except RefusedError:
            if 2 <= left < self._term + 1 and self.end < self._reserved - 2:
                self._renew(int(left - 1))
            raise

    def _renew(self, seconds: int, **more: int) -> None:
        sent, body = now(), {"duration_seconds": seconds, "fencing_token": self._token, **more}
        lease = self._call("POST", "renew", json=body)
        self.end, self._beat_at = max(self.end, sent + seconds), sent + self._term / 3
        if lease["reserved_until"] and lease["ends_at"]:
            beyond = datetime.fromisoformat(lease["reserved_until"]) - datetime.fromisoformat(lease["ends_at"])
            self._reserved = sent + seconds + beyond.total_seconds()

    def _check(self) -> None:
        sent, report = now(), self._call("GET", "status")
        if report["status"] != "active":
            raise LostError(f"The lease is {report['status']}.")
        if report["fencing_token"] != self._token:
            raise LostError("The lease has been given another fencing token.")
        if (left := report["seconds_left"]) is not None and now() + left + 1 < self.end:  # Someone has shortened it.
            self.end, self._beat_at = sent + left, 0

    def _call(self, method: str, action: str, **options: Any) -> Any:
        try:
            return self._client.call(method, f"{self._path}/{action}", timeout=max(self._timeout, 2), **options)
        except RefusedError as refusal:
            if refusal.code in LOST_CODES:
                raise LostError(str(refusal)) from None
            raise

    def _note(self, trouble: str) -> None:
        if trouble and not self.trouble:
            self._say(f"{trouble} Unless that changes, the lease ends in {max(0, self.end - now()):.0f} seconds.")
        elif self.trouble and not trouble:
            self._say("The lease is being renewed again.")
        self.trouble = trouble
