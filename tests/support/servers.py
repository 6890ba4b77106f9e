"""Throw-away PostgreSQL and Redis servers on free loopback ports, for tests and benchmarks."""

import atexit
import errno
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import redis

HOW_TO_GET = "On Debian or Ubuntu: apt install postgresql redis-server. On macOS: brew install postgresql redis."
# Below the ports that Linux and macOS give to outgoing connections, so that none of those takes one by chance.
PORTS = range(20000, 32768)
MAX_RESERVATIONS = 100  # Each is an open file, and macOS allows a process 256.

_reservations = deque()


def free_port():
    """A port that no other test is given, even while its server has not started yet or is stopped for a while.

    The UDP port with the same number is held as a reservation, which the tests in other processes see too.
    """
    while True:
        address = ("127.0.0.1", secrets.choice(PORTS))
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(address)
            socket.create_server(address).close()
        except OSError as error:
            reservation.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _reservations.append(reservation)
            _release_ports(keep=MAX_RESERVATIONS)
            return address[1]


@atexit.register
def _release_ports(keep=0):
    while len(_reservations) > keep:
        _reservations.popleft().close()


def wait_until(check, timeout=30, what="it"):
    """Poll until `check` gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}.")
        time.sleep(0.05)
    return result


def find_program(name):
    """The path of a program, or None. Debian keeps servers and PostgreSQL's tools off an ordinary user's PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return str(installed[-1]) if installed else shutil.which(name) or shutil.which(name, path="/usr/sbin")


def missing_programs():
    return [name for name in ("initdb", "postgres", "redis-server") if not find_program(name)]


class Server:
    """Use as a context manager. In between, `stop` and `start` keep the port and the data."""

    account = None
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="duebell-server-"))
        if self.account:
            shutil.chown(self.folder, self.account)
        self.prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def spawn(self, *command):
        with (self.folder / "log").open("ab") as log:
            arguments = [find_program(command[0]), *map(str, command[1:])]
            return subprocess.Popen(arguments, cwd=self.folder, user=self.account, stdout=log, stderr=log)

    def start(self):
        self.process = self.spawn(*self.command())
        wait_until(lambda: self.process.poll() is not None or self.answers(), what=type(self).__name__)
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text())

    def stop(self, how=None):
        if self.process.poll() is None:
            self.process.send_signal(how or self.stop_signal)
            self.process.wait()

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        parent = psutil.Process(self.process.pid)
        parent.suspend()
        children = parent.children()
        try:
            for child in children:
                child.suspend()
            yield
        finally:
            for each in (*children, parent):
                with suppress(psutil.NoSuchProcess):
                    each.resume()


class PostgreSQL(Server):
    account = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    stop_signal = signal.SIGINT  # Does not wait for clients to leave.

    def __init__(self, durable=False, **options):
        super().__init__()
        self.options = {"max_connections": 200, "fsync": "on" if durable else "off", **options}

    @property
    def url(self):
        return self.url_of("postgres")

    def url_of(self, database):
        return f"postgres://duebell@127.0.0.1:{self.port}/{database}"

    def run(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def ask(self, query):
        with psycopg.connect(self.url, autocommit=True) as connection:
            return connection.execute(query).fetchone()[0]

    def create_database(self, name):
        self.run(f"CREATE DATABASE {name}")
        return self.url_of(name)

    def prepare(self):
        if self.spawn("initdb", "-D", "data", "-U", "duebell", "-A", "trust", "-E", "UTF8", "--no-locale", "-N").wait():
            raise RuntimeError((self.folder / "log").read_text())

    def command(self):
        options = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **self.options}
        return ["postgres", "-D", "data", "-p", self.port, *(f"--{name}={value}" for name, value in options.items())]

    def answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class Standby(PostgreSQL):
    """A streaming replica of a server that is running."""

    def __init__(self, primary):
        super().__init__()
        self.primary = primary

    def prepare(self):
        if self.spawn("pg_basebackup", "-d", self.primary.url, "-D", "data", "-R", "-N", "-c", "fast").wait():
            raise RuntimeError((self.folder / "log").read_text())


class Redis(Server):
    def __init__(self, *options):
        super().__init__()
        self.options = options

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def client(self):
        return redis.Redis.from_url(self.url)

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", "", *self.options]


class Sentinel(Redis):
    """Watches a Redis that is running, and decides alone. `options` are lines of its configuration."""

    NAME = "myPrimary"

    def __init__(self, primary, *options):
        super().__init__(*options)
        self.primary = primary

    def prepare(self):
        lines = [
            f"sentinel monitor {self.NAME} 127.0.0.1 {self.primary.port} 1",
            f"sentinel down-after-milliseconds {self.NAME} 1000",
            f"sentinel failover-timeout {self.NAME} 3000",
            *self.options,
        ]
        (self.folder / "sentinel.conf").write_text("\n".join(lines) + "\n")

    def command(self):
        return ["redis-server", "sentinel.conf", "--sentinel", "--bind", "127.0.0.1", "--port", self.port]


if __name__ == "__main__" and (missing := missing_programs()):
    sys.exit(f"Not found: {', '.join(missing)}. {HOW_TO_GET}")
