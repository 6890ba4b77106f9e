"""Ask, wait, run the command, and give back whatever was got."""

import getpass
import os
import shutil
import signal
import socket
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from leases.pools.hold.client import Client, RefusedError, UnreachableError
from leases.pools.hold.keeping import Keeper, LostError
from leases.pools.hold.options import DEFAULT_RESERVE, parse
from leases.pools.hold.supervisor import ENDING_SIGNALS, PASSED_SIGNALS, Outcome, Supervisor, now

LONG_POLL = 50  # Seconds for which the server holds an answer.
TRIES, PAUSE, LONGEST_PAUSE = 3, 1.0, 5.0
REFUSED = 2
NO_HOLDER = "This key belongs to no person. Say whose lease this is with --holder EMAIL, or use a key of your own."


class InterruptedBySignalError(Exception):
    pass


def main(arguments: Sequence[str]) -> int:
    options = parse(arguments)
    if not shutil.which(options.command[0]):  # Better now than after an hour in the queue.
        say(f"{options.command[0]}: no such command, or it may not be run.")
        return 126 if os.sep in options.command[0] and os.path.lexists(options.command[0]) else 127
    hold = Hold(options)
    try:
        return hold.run()
    except InterruptedBySignalError:
        return 128 + hold.interrupted_by
    except RefusedError as refusal:
        say(NO_HOLDER if refusal.code == "no_holder" else str(refusal))
        return REFUSED
    except UnreachableError as error:
        say(str(error))
        return os.EX_UNAVAILABLE
    except LostError as error:
        say(f"{error} The command was not started.")
        return os.EX_TEMPFAIL
    finally:
        hold.give_back()


def say(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not keep the lease from being released.
        print(f"duebell hold: {text}", file=sys.stderr, flush=True)


class Hold:
    def __init__(self, options: Namespace) -> None:
        self.options, self.client = options, Client(options.url, options.key)
        self.request: dict[str, Any] = {}
        self.token: int | None = None
        self.supervisor: Supervisor | None = None
        self.interrupted_by = 0
        self.interruptible = True

    def run(self) -> int:
        for number in PASSED_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self.on_signal)
        try:
            self.ask()
            self.wait_for_grant()
            return self.run_command()
        finally:
            self.interruptible = False

    def on_signal(self, number: int, frame: object) -> None:
        if self.supervisor:
            if not (number in (signal.SIGINT, signal.SIGQUIT) and _has_keyboard()):  # Or it would get Ctrl-C twice.
                self.supervisor.pass_on(number)
        elif number in ENDING_SIGNALS:
            self.interrupted_by = number
            self.stop_if_interrupted()

    def stop_if_interrupted(self) -> None:
        if self.interrupted_by and self.interruptible:
            self.interruptible = False
            raise InterruptedBySignalError

    def tell(self, text: str) -> None:
        if not self.options.quiet:
            say(text)

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Try a few times. The idempotency key makes a write happen once."""
        options["headers"] = {"Idempotency-Key": str(uuid4())}
        for _ in range(TRIES - 1):
            with suppress(UnreachableError):
                return self.client.call(method, path, **options)
            time.sleep(PAUSE)
        return self.client.call(method, path, **options)

    def ask(self) -> None:
        options = self.options
        options.reserve = options.reserve or self.usual_length()
        options.term = min(options.term, options.reserve)
        body = {
            "resource_type": options.type,
            "holder_id": self.find_holder(),
            "duration_seconds": options.reserve,
            "heartbeat_seconds": options.term,
            "location": options.location,
            "metadata": dict(options.metadata or ()),
        }
        self.interruptible = False  # Only its answer tells us what to withdraw.
        try:
            self.request = self.call("POST", "/lease-requests", json=body)
        except RefusedError as refusal:
            if refusal.code != "no_holder" or not (holder := self.local_user()):
                raise
            self.request = self.call("POST", "/lease-requests", json=body | {"holder_id": holder})
        self.interruptible = True
        self.stop_if_interrupted()

    def usual_length(self) -> int:
        """The default, or the nearest to it that the pool's policy allows."""
        for pool in self.call("GET", "/pools", params={"resource_type": self.options.type})["pools"]:
            longest = pool["max_term_seconds"] or sys.maxsize
            return int(min(max(DEFAULT_RESERVE, pool["min_term_seconds"] or 0), longest))
        return DEFAULT_RESERVE

    def local_user(self) -> str | None:
        """A user who stands for this login on this machine, if the key may make one. The key itself is nobody's."""
        try:
            login = getpass.getuser()
        except (KeyError, OSError):  # In a container, the user may have no name.
            login = str(os.getuid())
        host = socket.gethostname()
        user = {"external_id": f"hold:{login}@{host}", "name": f"{login} on {host}"}
        try:
            self.call("POST", "/users", json=user)
        except RefusedError as refusal:
            if refusal.code != "external_id_taken":
                return None
        return f"external:{user['external_id']}"

    def find_holder(self) -> str | None:
        holder: str | None = self.options.holder
        if not holder or "@" not in holder or holder.startswith("external:"):
            return holder
        found = self.call("GET", "/users", params={"email": holder})["results"]
        if len(found) != 1:
            who = "Several users have" if found else "No user has"
            raise RefusedError(400, {"code": "invalid", "message": f"{who} the address {holder}."})
        return str(found[0]["id"])

    def wait_for_grant(self) -> None:
        give_up_at, said, pause = now() + (self.options.wait or float("inf")), "", PAUSE
        while self.request["status"] == "waiting":
            if (left := give_up_at - now()) <= 0:
                raise LostError(f"No {self.options.type} came free in time.")
            if (standing := _standing(self.request)) != said:
                self.tell(said := standing)
            sent, query = now(), {"wait_seconds": round(max(1, min(LONG_POLL, left)))}
            try:
                path = f"/lease-requests/{self.request['id']}"
                self.request, pause = self.client.call("GET", path, params=query, timeout=LONG_POLL + 15), PAUSE
            except UnreachableError as error:
                if pause == PAUSE:
                    say(f"{error} The request keeps its place.")
                pause = min(pause * 2, LONGEST_PAUSE)
            if self.request["status"] == "waiting":
                time.sleep(max(0, sent + pause - now()))
        if self.request["status"] != "granted":
            raise LostError(f"The request is {self.request['status']}.")

    def run_command(self) -> int:
        options, lease = self.options, self.call("GET", f"/leases/{self.request['lease_id']}")
        self.token = lease["fencing_token"]
        if self.token is None:
            raise LostError("The lease has no fencing token, so its resource may not be used.")
        name = self.call("GET", f"/resources/{lease['resource_id']}")["name"]
        keeper = Keeper(self.client, lease, options.term, options.reserve, say)
        margin, grace = max(0.5, options.term / 30), options.term / 6
        for _ in range(TRIES):
            if keeper.end - margin - grace <= now():
                time.sleep(keeper.step() * bool(keeper.trouble))
        if keeper.end - margin - grace <= now():
            raise LostError("The lease could not be renewed.")
        self.tell(f"You have {name}, with fencing token {self.token}.")
        env = os.environ | {
            "DUEBELL_RESOURCE": name,
            "DUEBELL_RESOURCE_ID": lease["resource_id"],
            "DUEBELL_LEASE_ID": lease["id"],
            "DUEBELL_FENCING_TOKEN": str(self.token),
        }
        self.interruptible = False
        self.supervisor = supervisor = Supervisor(options.command, env, keeper.end - margin, grace)
        if self.interrupted_by:
            supervisor.pass_on(self.interrupted_by)
        outcome, why = _keep_alive(supervisor, keeper, margin, grace)
        if outcome.was_stopped:
            say(f"{why or 'The lease was about to end.'} The command was stopped.")
            return os.EX_TEMPFAIL
        if outcome.error:
            say(outcome.error)
        return outcome.exit_code

    def give_back(self) -> None:
        path, lease_id = f"/lease-requests/{self.request.get('id')}", self.request.get("lease_id")
        try:
            if self.request.get("status") == "waiting":
                try:
                    self.call("DELETE", path, timeout=5)
                    self.tell("The request is withdrawn.")
                except RefusedError:  # It has just been granted.
                    lease_id = self.call("GET", path, timeout=5)["lease_id"]
            if lease_id:
                body = {"reason": "Released by duebell hold."} | ({"fencing_token": self.token} if self.token else {})
                self.call("POST", f"/leases/{lease_id}/cancel", json=body, timeout=5)
        except (RefusedError, UnreachableError) as error:
            if getattr(error, "status", None) != 409:  # It is no longer ours.
                say(f"{error} Without heartbeats, the lease ends by itself within {self.options.term} seconds.")


def _keep_alive(supervisor: Supervisor, keeper: Keeper, margin: float, grace: float) -> tuple[Outcome, str]:
    """Returns how the command ended, and what was wrong with the lease at that time."""
    pause, lost = 0.0, ""
    while (outcome := supervisor.wait(pause)) is None:
        if not lost:
            try:
                pause = keeper.step()
                supervisor.stop_by(keeper.end - margin)
            except LostError as error:
                pause, lost = grace, str(error)
                supervisor.stop_by(min(keeper.end - margin, now() + grace))
    return outcome, lost or keeper.trouble


def _standing(request: dict[str, Any]) -> str:
    text = f"Waiting for {request['resource_type']}: number {request['position']} in the queue"
    if request["over_quota"]:
        return f"{text}, until one of the holder's other leases ends."
    if start := request["estimated_start"]:
        moment = datetime.fromisoformat(start).astimezone()
        is_soon = moment - datetime.now(UTC) < timedelta(hours=12)
        return f"{text}, expected by {moment:%H:%M}{'' if is_soon else f' on {moment:%d %B}'}."
    return f"{text}."


def _has_keyboard() -> bool:
    """Whether the terminal sends its signals to our process group, which the command is in."""
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
