"""The faults. Each one ends as it would under a process manager, and returns how many repeats it may cause."""

import signal
import time
from contextlib import ExitStack, contextmanager

from tests.faults.disk import full_disk, read_only
from tests.faults.ledger import RECOVERY
from tests.support.installation import PATIENCE
from tests.support.servers import wait_until

REPEATS_PER_KILL = 100
BURST = 250  # Enough that a sender which recorded its work too seldom would repeat more than it may.
DROPS = 3
TOO_FAST = "450 4.7.1 Error: too much mail from 127.0.0.1"
CLAIMS_LAPSE = 65  # Seconds, with some for another worker to take them over.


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

    def throttle_smtp(self):
        """The server takes a burst's first messages, and then answers as Postfix does once a quota is used up."""

        def is_throttled():
            time.sleep(0.3)
            pending = self.load.own.list_all("/notifications", status="pending")
            return any(row["reason"] == "throttled" for row in pending)

        self.mail.reply(TOO_FAST, at="mail", after=len(self.mail.messages) + BURST // 5, times=None)
        try:
            self.load.own.remind(self.load.users, BURST // 2, within=0.5)
            wait_until(is_throttled, RECOVERY, "a throttled message")
            self._linger()
        finally:
            self.mail.behave()
        return 0

    def fill_disk(self):
        with self._from_mid_send(full_disk(self.duebell), self.ledger.outages):
            self._see_a_503()
            self.duebell.api.get(f"/users/{self.load.users[0]}", expect=200)
        return 0

    def turn_postgresql_read_only(self):
        with self._from_mid_send(read_only(self.duebell.postgresql), self.ledger.outages):
            self._see_a_503()
        return 0

    def freeze_sender(self):
        with self._from_mid_send(self._frozen(self.sender), self.ledger.freezes):
            self._linger()
        return 0

    def freeze_sender_until_its_claims_lapse(self):
        """In a cluster another worker takes them over, and the first wakes with messages that it no longer owns."""
        with self._from_mid_send(self._frozen(self.sender), self.ledger.freezes):
            thaw_at = time.monotonic() + CLAIMS_LAPSE
            if self.duebell.way == "cluster":
                self.duebell.launch("worker-2", "worker", "--processes", "1")
                self.mail.wait_for(len(self.mail.messages) + BURST // 5, CLAIMS_LAPSE)
            time.sleep(max(0, thaw_at - time.monotonic()))
        self._linger()
        assert not any(self.duebell.stop("worker-2").values())
        return REPEATS_PER_KILL * self.senders

    def freeze_web_and_beat(self):
        with self._noted_in(self.ledger.freezes), self._frozen("web"), self._frozen("beat"):
            self._linger()
        return 0

    def freeze_postgresql(self):
        with self._from_mid_send(self.duebell.postgresql.frozen(), self.ledger.freezes):
            self._linger()
        return 0

    @contextmanager
    def _frozen(self, name):
        self.duebell.send_signal(name, signal.SIGSTOP)
        try:
            yield
        finally:
            self.duebell.send_signal(name, signal.SIGCONT)

    @contextmanager
    def _from_mid_send(self, trouble, spans):
        """The trouble begins in mid-send and lasts for the block. Its span is added to `spans`."""
        with ExitStack() as stack:
            with self._in_mid_send():
                stack.enter_context(self._noted_in(spans))
                stack.enter_context(trouble)
            yield

    @contextmanager
    def _noted_in(self, spans):
        began = time.time()
        try:
            yield
        finally:
            spans.append((began, time.time()))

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
        with self._from_mid_send(self._postgresql_stopped(how), self.ledger.outages):
            self._see_a_503()
        return 0

    @contextmanager
    def _postgresql_stopped(self, how):
        self.duebell.postgresql.stop(how)
        try:
            yield
        finally:
            self.duebell.postgresql.start()

    def _see_a_503(self):
        refused = len(self.ledger.refusals)
        wait_until(lambda: len(self.ledger.refusals) > refused, PATIENCE, "a 503")
        self._linger()


ANYWHERE = ["kill_sender", "stop_sender", "stall_smtp", "drop_smtp", "fill_disk", "freeze_sender", "throttle_smtp"]
IN_A_CLUSTER = [
    *("kill_one_worker_process", "kill_web", "kill_beat", "stop_web_and_beat", "second_beat"),
    *("stop_redis", "flush_redis", "restart_postgresql", "crash_postgresql", "freeze_web_and_beat"),
]
SLOW = ["stop_smtp", "freeze_sender_until_its_claims_lapse"]  # Each can take a minute.
KINDS = {
    "embedded": [*ANYWHERE, *SLOW],
    "cluster": [*ANYWHERE, *IN_A_CLUSTER, "turn_postgresql_read_only", "freeze_postgresql", *SLOW],
}
