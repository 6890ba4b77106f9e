"""The process between `hold` and its command.

It does nothing but watch the clock, so it stops the command in time even if `hold` hangs in a call or is killed.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
PASSED_SIGNALS = (*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2)
TICK = 0.05
PR_SET_CHILD_SUBREAPER = 36
# Linux's monotonic clock stands still while a laptop sleeps, and the lease does not.
CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def now() -> float:
    return time.clock_gettime(CLOCK)


class Outcome(NamedTuple):
    exit_code: int  # As a shell gives it.
    was_stopped: bool = False
    error: str = ""  # Why it could not be started.


class Supervisor:
    """The command gets SIGTERM `grace` seconds before its deadline, and SIGKILL at it."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], deadline: float, grace: float) -> None:
        self._pipe, theirs = Pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                self._pipe.close()
                theirs.send(_supervise(command, env, theirs, deadline, grace))
            finally:
                os._exit(0)
        theirs.close()

    def stop_by(self, deadline: float) -> None:
        self._send("deadline", deadline)

    def pass_on(self, number: int) -> None:
        self._send("signal", number)

    def wait(self, seconds: float) -> Outcome | None:
        """How the command ended, once it and all that it started have gone."""
        if not self._pipe.poll(max(0, seconds)):
            return None
        outcome: Outcome = self._pipe.recv()
        os.waitpid(self._pid, 0)
        return outcome

    def _send(self, *message: object) -> None:
        with suppress(OSError):
            self._pipe.send(message)


def _supervise(
    command: Sequence[str], env: Mapping[str, str], pipe: Connection, deadline: float, grace: float
) -> Outcome:
    for number in PASSED_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # The command would inherit SIG_IGN, but not a handler.
            signal.signal(number, lambda *_: None)
    if sys.platform == "linux":  # Orphans then become our children, so that not even a daemon gets away.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = subprocess.Popen(command, env=env, close_fds=False)  # noqa: S603
    except OSError as error:
        return Outcome(127 if isinstance(error, FileNotFoundError) else 126, error=f"{command[0]}: {error.strerror}.")
    while _reap(child) and child.returncode is None and now() < deadline - grace:
        try:
            kind, value = pipe.recv() if pipe.poll(TICK) else ("", 0)
        except (EOFError, OSError):  # `hold` has been killed.
            break
        if kind == "deadline":
            deadline = value
        elif kind == "signal" and value in ENDING_SIGNALS:
            _signal_all(value)
        elif kind == "signal":
            os.kill(child.pid, value)
    was_stopped, deadline = child.returncode is None, min(deadline, now() + grace)
    _signal_all(signal.SIGTERM)
    while _reap(child):
        if now() >= deadline:
            _signal_all(signal.SIGKILL)
        time.sleep(TICK)
    code = child.returncode
    return Outcome(code if code >= 0 else 128 - code, was_stopped)


def _reap(child: "subprocess.Popen[bytes]") -> bool:
    """Collect the children that have ended, and say whether any are left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child.pid:
                child.returncode = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def _signal_all(number: int) -> None:
    """Descendants, and not a process group: the command keeps the terminal, and its workers may start sessions."""
    children = defaultdict(list)
    for pid, parent in _processes():
        children[parent].append(pid)
    family = children.pop(os.getpid(), [])
    for pid in family:
        family += children.pop(pid, [])
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _processes() -> Iterator[tuple[int, int]]:
    """Each process with its parent."""
    if sys.platform == "linux":
        for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError, IndexError):
                yield int(name), int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1])
    else:
        for line in subprocess.check_output(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="]).splitlines():
            yield int(line.split()[0]), int(line.split()[1])
