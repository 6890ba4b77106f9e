"""The faults. Each one ends as it would under a process manager, and returns how many repeats it may cause."""

import signal
import time
from contextlib import contextmanager

from tests.faults.ledger import RECOVERY
from tests.support.installation import PATIENCE
from tests.support.servers import wait_until

REPEATS_PER_KILL = 100
BURST = 250  # Enough that a sender which recorded its work too seldom would repeat more than it may.
DROPS = 3


class Faults:
    def __init__(self, duebell, mail, load, random):
        self.duebell, self.mail, self.load, self.random = duebell, mail, load, random
        self.ledger = load.ledger
        self.sender, self.senders = ("worker", 2) if duebell.way == "cluster" else ("serve", 1)

    def no_fault(self):
        self._linger()
        return 0

    def kill_sender(self):
        with self._in_mid_send():
            self.duebell.kill(self.sender)
        self.duebell.start(self.sender)
        return REPEATS_PER_KILL * self.senders

    def kill_one_worker_process(self):
        with self._in_mid_send():
            self.random.choice(self.duebell.family("worker")[1:]).kill()
        self._linger()
        return REPEATS_PER_KILL

    def kill_web(self):
        return self._kill("web")

    def kill_beat(self):
        return self._kill("beat")

    def stop_sender(self):
        with self._in_mid_send():
            self.duebell.processes[self.sender].terminate()
            time.sleep(1)
        return self._restart_once_ended(self.sender)

    def stop_web_and_beat(self):
        for name in ("web", "beat"):
            self.duebell.processes[name].terminate()
        return self._restart_once_ended("web", "beat")

    def second_beat(self):
        self.duebell.launch("beat-2", "beat")
        self._linger()
        assert self.duebell.stop("beat-2") == {"beat-2": 0}
        return 0

    def stop_redis(self):
        self.duebell.redis.stop(signal.SIGKILL)
        self._linger()
        self.duebell.redis.start()
        return 0

    def flush_redis(self):
        with self._in_mid_send(), self.duebell.redis.client() as client:
            client.flushall()
        return 0

    def restart_postgresql(self):
        return self._without_database(signal.SIGINT)

    def crash_postgresql(self):
        return self._without_database(signal.SIGQUIT)  # No checkpoint: the next start replays the log.

    def stall_smtp(self):
        with self._in_mid_send():
            self._linger()
        return 0

    def drop_smtp(self):
        """The server keeps a message and hangs up before it says so, which no sender can tell from a loss."""
        before = len(self.mail.messages)
        self.mail.drop(at="accepted", times=DROPS)
        self.mail.wait_for(before + DROPS + 1, PATIENCE)
        return DROPS

    def stop_smtp(self):
        self.mail.stop()
        self._linger()
        self.mail.start()
        return REPEATS_PER_KILL * self.senders

    def _linger(self):
        time.sleep(self.random.uniform(1.5, 3))

    @contextmanager
    def _in_mid_send(self):
        """Part of a burst has gone, and the server has kept a message that it has not yet answered for."""
        self.mail.stall(at="accepted", after=len(self.mail.messages) + BURST * 2 // 3, times=None)
        try:
            self.load.own.remind(self.load.users, BURST, within=0.5)
            self.mail.wait_for_stall(RECOVERY)
            yield
        finally:
            self.mail.behave()

    def _kill(self, name):
        self.duebell.kill(name)
        self.duebell.start(name)
        return 0

    def _restart_once_ended(self, *names):
        for name in names:
            assert self.duebell.processes[name].wait(PATIENCE) == 0, f"{name} did not end cleanly"
        self.duebell.start(*names)
        return 0

    def _without_database(self, how):
        refused = len(self.ledger.refusals)
        with self._in_mid_send():
            gone = time.time()
            self.duebell.postgresql.stop(how)
        try:
            wait_until(lambda: len(self.ledger.refusals) > refused, PATIENCE, "a 503")
            self._linger()
        finally:
            self.duebell.postgresql.start()
            self.ledger.outages.append((gone, time.time()))
        return 0


ANYWHERE = ["kill_sender", "stop_sender", "stall_smtp", "drop_smtp"]
IN_A_CLUSTER = [
    *("kill_one_worker_process", "kill_web", "kill_beat", "stop_web_and_beat", "second_beat"),
    *("stop_redis", "flush_redis", "restart_postgresql", "crash_postgresql"),
]
KINDS = {"embedded": [*ANYWHERE, "stop_smtp"], "cluster": [*ANYWHERE, *IN_A_CLUSTER, "stop_smtp"]}
