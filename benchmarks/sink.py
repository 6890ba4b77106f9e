"""An SMTP server that only takes note of what arrives, cheap enough never to be what a benchmark measures.

    with Sink() as sink:
        ...  # Send to sink.url.
        sink.wait_for(1000)
        assert len({arrival.message_id for arrival in sink.arrivals()}) == sink.count() == 1000

It runs in a process of its own, takes questions on its standard input, and ends when that closes.
"""

import asyncio
import json
import re
import subprocess
import sys
import threading
import time
from email.header import decode_header, make_header
from typing import Any, NamedTuple, Self, cast

END_OF_BODY = b"\r\n.\r\n"
HEAD_BYTES = 8192  # How much of a long email is kept.
REPLIES = {
    b"EHLO": b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n",
    b"DATA": b"354 Go ahead\r\n",
    b"QUIT": b"221 Bye\r\n",
    **dict.fromkeys([b"HELO", b"MAIL", b"RCPT", b"RSET", b"NOOP"], b"250 Ok\r\n"),
}


class Arrival(NamedTuple):
    at: float  # time.time() at the end of the body.
    message_id: str
    subject: str


def _header(name: str, head: str) -> str:
    """The standard library's parser would take longer than the burst did."""
    found = re.search(rf"(?im)^{name}:(.*(?:\n[ \t].*)*)", head)
    value = found[1].replace("\r\n", "").strip() if found else ""
    return str(make_header(decode_header(value))).strip() if "=?" in value else value


class Sink:
    """`delay` is seconds before each message is answered. Connections past `max_connections` get a 421."""

    def __init__(self, *, delay: float = 0.0, max_connections: int | None = None) -> None:
        self._options = {"delay": delay, "max_connections": max_connections}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        command = [sys.executable, "-I", __file__, json.dumps(self._options)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.port: int = self._ask("port")
        self.url = f"smtp://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *exc_info: object) -> None:
        # A process forked meanwhile holds the pipe open, so the sink would not see it close.
        self._process.terminate()
        self._process.communicate()

    def count(self) -> int:
        return int(self._ask("count"))

    def cpu_seconds(self) -> float:
        """What the sink itself has used since it started."""
        return float(self._ask("cpu"))

    def wait_for(self, count: int, timeout: float = 120.0) -> None:
        deadline = time.monotonic() + timeout
        while (arrived := self.count()) < count:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{arrived} of {count} emails arrived in {timeout} s")
            time.sleep(0.02)

    def arrivals(self) -> list[Arrival]:
        """Every message in order of arrival, repeats included. Headers are parsed only now, after the timing."""
        return [
            Arrival(at, _header("Message-ID", head), _header("Subject", head)) for at, head in self._ask("arrivals")
        ]

    def reset(self) -> None:
        self._ask("reset")

    def _ask(self, question: str) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        with self._lock:
            print(question, file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())


class Server:
    def __init__(self, delay: float, max_connections: int | None) -> None:
        self.delay = delay
        self.max_connections = max_connections
        self.sessions: set[Session] = set()
        self.heads: list[tuple[float, bytes]] = []
        self.buffer = memoryview(bytearray(65_536))  # Otherwise asyncio allocates 256 KB for each read.

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        listener = await loop.create_server(lambda: Session(self), "127.0.0.1", 0, backlog=1024)
        answers = {
            b"port": lambda: listener.sockets[0].getsockname()[1],
            b"count": lambda: len(self.heads),
            b"cpu": time.process_time,
            b"arrivals": lambda: [(at, head.decode(errors="replace")) for at, head in self.heads],
            b"reset": self.heads.clear,
        }
        questions = asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(questions), sys.stdin)
        async for question in questions:
            print(json.dumps(answers[question.strip()]()), flush=True)


class Session(asyncio.BufferedProtocol):
    def __init__(self, server: Server) -> None:
        self.server = server
        self.unread = b""
        self.is_in_body = False
        self.is_delayed = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if len(self.server.sessions) == self.server.max_connections:
            self.transport.write(b"421 4.7.0 Too many connections\r\n")
            self.transport.close()
        else:
            self.server.sessions.add(self)
            self.transport.write(b"220 sink ESMTP\r\n")

    def connection_lost(self, exc: Exception | None) -> None:
        self.server.sessions.discard(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self.server.buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.unread += self.server.buffer[:nbytes]
        if not self.is_delayed:
            self.answer(b"")

    def answer(self, replies: bytes) -> None:
        """Answer all that has arrived in one write, after the `replies` that are already owed."""
        data, start, command = self.unread, 0, b""
        self.is_delayed = False
        while (end := data.find(END_OF_BODY if self.is_in_body else b"\r\n", start)) >= 0:
            if not self.is_in_body:
                command = data[start : start + 4].upper()
                replies += REPLIES.get(command, b"502 Not implemented\r\n")
                self.is_in_body = command == b"DATA"
                start = end + 2
                continue
            blank_line = data.find(b"\r\n\r\n", start, end + 2)
            self.server.heads.append((time.time(), data[start : end if blank_line < 0 else blank_line]))
            self.is_in_body = False
            start = end + len(END_OF_BODY)
            accepted = b"250 2.0.0 Ok: queued as %X\r\n" % len(self.server.heads)
            if self.server.delay:
                self.is_delayed = True
                asyncio.get_running_loop().call_later(self.server.delay, self.answer, accepted)
                break
            replies += accepted
        self.unread = data[start:]
        if self.is_in_body and len(self.unread) > 2 * HEAD_BYTES:  # Or each read would search an attachment again.
            self.unread = self.unread[:HEAD_BYTES] + b"-" + self.unread[-len(END_OF_BODY) :]
        if replies and not self.transport.is_closing():
            self.transport.write(replies)
        if command == b"QUIT":
            self.server.sessions.discard(self)
            self.transport.close()


if __name__ == "__main__":
    asyncio.run(Server(**json.loads(sys.argv[1])).run())
