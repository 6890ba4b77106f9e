"""An HTTP server that accepts every POST as Twilio would and keeps its body, cheap enough never to be what is measured.

It runs in a process of its own, takes questions on its standard input, and ends when that closes.
"""

import asyncio
import json
import re
import subprocess
import sys
import time

BODY = b'{"sid": "SM1", "num_segments": "1"}'
ANSWER = b"HTTP/1.1 201 Created\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
LENGTH = re.compile(rb"\r\n[Cc]ontent-[Ll]ength: (\d+)")


class HttpSink:
    """`delay` is seconds before each request is answered."""

    def __init__(self, *, delay=0.0):
        self._delay = delay

    def __enter__(self):
        command = [sys.executable, "-I", __file__, str(self._delay)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.url = f"http://127.0.0.1:{self._ask('port')}"
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.communicate()

    def wait_for(self, count, timeout=600):
        """The times and bodies of the requests since the last call, having checked that each came exactly once."""
        deadline = time.monotonic() + timeout
        while (arrived := self._ask("count")) < count:
            assert time.monotonic() < deadline, f"{arrived} of {count} requests arrived in {timeout} s."
            time.sleep(0.05)
        time.sleep(0.3)  # For any repeat to show.
        arrivals = self._ask("take")
        assert len({body for _, body in arrivals}) == len(arrivals) == count, "Requests were repeated."
        return arrivals

    def _ask(self, question):
        print(question, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


class Session(asyncio.BufferedProtocol):
    buffer = memoryview(bytearray(65_536))  # Otherwise asyncio allocates 256 KB for each read.

    def __init__(self, arrivals, delay):
        self.arrivals, self.delay, self.unread = arrivals, delay, b""

    def connection_made(self, transport):
        self.transport = transport

    def get_buffer(self, sizehint):
        return self.buffer

    def buffer_updated(self, nbytes):
        self.unread += self.buffer[:nbytes]
        head, blank_line, body = self.unread.partition(b"\r\n\r\n")
        if blank_line and len(body) == int(LENGTH.search(head)[1]):
            self.unread = b""
            self.arrivals.append((time.time(), body))
            if self.delay:
                asyncio.get_running_loop().call_later(self.delay, self.transport.write, ANSWER)
            else:
                self.transport.write(ANSWER)


async def serve(delay):
    def take():
        taken = [(at, body.decode()) for at, body in arrivals]
        arrivals.clear()
        return taken

    loop, arrivals = asyncio.get_running_loop(), []
    listener = await loop.create_server(lambda: Session(arrivals, delay), "127.0.0.1", 0, backlog=1024)
    answers = {b"port": lambda: listener.sockets[0].getsockname()[1], b"count": lambda: len(arrivals), b"take": take}
    questions = asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(questions), sys.stdin)
    async for question in questions:
        print(json.dumps(answers[question.strip()]()), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
