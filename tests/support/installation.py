"""Duebell in real processes on throw-away data, for acceptance tests, fault tests and benchmarks.

    with MailServer() as mail, Installation("cluster", EMAIL_URL=mail.url) as duebell:
        duebell.start()                                  # serve; or web, worker and beat
        user = duebell.api.post("/users", {"email": "ada@example.com"}, expect=201)
        duebell.launch("worker-2", "worker", "--processes", "1")
        duebell.kill("worker")
        duebell.start("worker")                          # again, with the arguments that it had
        print(duebell.log("worker"))

It needs neither pytest nor Django's settings.
"""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import psutil
import requests

from tests.support.servers import PostgreSQL, Redis, free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]
CHECKOUT = (sys.executable, str(ROOT / "manage.py"))
WAYS = {"embedded": ("serve",), "cluster": ("web", "worker", "beat")}
READY_LINES = {"worker": "Worker is ready", "beat": "Beat is ready"}
# Nothing else is inherited, so that a developer's own settings never reach a test.
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR")
PATIENCE = 90  # Seconds. A start on a busy machine takes many times as long as usual.


class Http(requests.Session):
    """Calls paths under one address. `expect` checks the status and returns the JSON in place of the response."""

    def __init__(self, base, key=None):
        super().__init__()
        self.base = base
        self.trust_env = False
        if key:
            self.headers["Authorization"] = f"Bearer {key}"

    def request(self, method, url, *, expect=None, **options):
        response = super().request(method, self.base + url, **{"timeout": PATIENCE, **options})
        if expect is None:
            return response
        assert response.status_code == expect, f"{method} {url}: {response.status_code} {response.text[:2000]}"
        return response.json() if response.content else None


class JsonApi(Http):
    """The second argument of `post`, `put` and `patch` is sent as JSON."""

    def request(self, method, url, *, data=None, json=None, **options):
        return super().request(method, url, json=json if data is None else data, **options)


class Installation:
    """Keyword arguments in capitals are environment variables; `env` may also be changed between starts.

    A cluster starts a PostgreSQL and a Redis of its own unless it is given some, and migrates on entry. Giving
    `postgresql` to an embedded installation runs `serve` on that. Servers that are given must not be running yet.
    """

    def __init__(self, way="embedded", *, program=CHECKOUT, postgresql=None, redis=None, **env):
        self.way = way
        self.program = program
        self.postgresql = postgresql or (PostgreSQL() if way == "cluster" else None)
        self.redis = redis or (Redis() if way == "cluster" else None)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {"PUBLIC_URL": self.url} | env
        self.processes = {}
        self.commands = {name: (name,) for name in WAYS[way]}
        self._log_starts = {}

    def __enter__(self):
        with ExitStack() as self._stack:
            self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="duebell-installation-")))
            self.data_dir = self.folder / "data"
            self.env["DUEBELL_DATA_DIR"] = str(self.data_dir)
            for name, server in {"DATABASE_URL": self.postgresql, "REDIS_URL": self.redis}.items():
                if server:
                    self.env.setdefault(name, self._stack.enter_context(server).url)
            self._stack.callback(self._end_all)
            self.http = self.browser()
            if self.way == "cluster":
                self.run("migrate")
            cleanup = self._stack.pop_all()
        self._stack = cleanup
        return self

    def __exit__(self, *error):
        self._stack.close()

    @cached_property
    def key(self):
        return self.run("create_api_key", "tests", "--admin").stdout.split()[-1]

    @cached_property
    def api(self):
        """A client for /api/v1 with every scope."""
        return self.client(self.key)

    def client(self, key):
        """Another API client. Each thread needs its own."""
        return self._stack.enter_context(JsonApi(f"{self.url}/api/v1", key))

    def browser(self):
        """A client for pages, with no key and cookies of its own."""
        return self._stack.enter_context(Http(self.url))

    def run(self, *command, check=True, timeout=PATIENCE, **env):
        """Run a `duebell` command to its end."""
        arguments = [*self.program, *map(str, command)]
        done = subprocess.run(
            arguments, cwd=self.folder, env=self.env | env, capture_output=True, text=True, timeout=timeout
        )
        assert not (check and done.returncode), f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def launch(self, name, *command, wait=True):
        """Start a long-lived command under a name. `serve` and `web` get this installation's port unless given one."""
        self.commands[name] = tuple(map(str, command))
        self.start(name, wait=wait)

    def start(self, *names, wait=True):
        """Start the named processes, or all that this way of running needs. Those that run already are left alone."""
        names = names or WAYS[self.way]
        for name in names:
            if self.is_running(name):
                continue
            port = () if "--port" in self.commands[name] or not self._port_of(name) else ("--port", str(self.port))
            with self._log_path(name).open("ab") as log:
                self._log_starts[name] = log.tell()
                self.processes[name] = subprocess.Popen(
                    [*self.program, *self.commands[name], *port],
                    cwd=self.folder,
                    env=self.env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # So that `kill` reaches its children too.
                )
        if wait:
            self.wait_until_ready(*names)

    def wait_until_ready(self, *names):
        for name in names:
            wait_until(lambda name=name: self._is_ready(name), PATIENCE, f"{name} to start")

    def is_running(self, name):
        return name in self.processes and self.processes[name].poll() is None

    def stop(self, *names):
        """Send SIGTERM to the named processes, or to all. Return each one's exit code by name."""
        running = {name: self.processes[name] for name in names or self.processes if self.is_running(name)}
        for process in running.values():
            process.terminate()
        return {name: process.wait(PATIENCE) for name, process in running.items()}

    def kill(self, *names):
        """End the named processes, or all, and their children, as a power cut would."""
        for name in names or self.processes:
            if self.is_running(name):
                self.send_signal(name, signal.SIGKILL)
                self.processes[name].wait()

    def send_signal(self, name, number):
        """Signal a process and its children, for example with SIGSTOP and SIGCONT."""
        os.killpg(self.processes[name].pid, number)

    def family(self, *names):
        """The named processes, or all that run, and their children, for measuring."""
        parents = [
            psutil.Process(self.processes[name].pid) for name in names or filter(self.is_running, self.processes)
        ]
        return [member for parent in parents for member in (parent, *parent.children(recursive=True))]

    def log(self, name):
        """What a process has printed since it was last started."""
        return self._log_path(name).read_bytes()[self._log_starts[name] :].decode(errors="replace")

    def logs(self):
        """All that every process has ever printed."""
        return "\n".join(f"--- {name}\n{self._log_path(name).read_text(errors='replace')}" for name in self.processes)

    def _log_path(self, name):
        return self.folder / f"{name}.log"

    def _port_of(self, name):
        command = self.commands[name]
        if command[0] in READY_LINES:
            return None
        return command[command.index("--port") + 1] if "--port" in command else self.port

    def _is_ready(self, name):
        assert self.is_running(name), f"{name} ended with {self.processes[name].returncode}:\n{self.log(name)}"
        if not (port := self._port_of(name)):
            return READY_LINES[self.commands[name][0]] in self.log(name)
        with suppress(requests.ConnectionError), Http(f"http://127.0.0.1:{port}") as http:
            return http.get("/ready").ok
        return False

    def _end_all(self):
        try:
            self.stop()
        finally:
            self.kill()
