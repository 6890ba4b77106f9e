"""HTTP load on loopback: wrk for the peak, and a steady rate for latency."""

import asyncio
import json
import re
import subprocess
import tempfile
import time
from typing import NamedTuple

CONNECTIONS = 16


class Call(NamedTuple):
    port: int
    key: str
    path: str
    body: dict | None = None

    @property
    def method(self):
        return "GET" if self.body is None else "POST"


def peak(call, seconds, lua=""):
    """Requests a second, with every answer a success. `lua` is added to wrk's script."""
    url = f"http://127.0.0.1:{call.port}/api/v1{call.path}"
    return wrk(url, call.body, seconds, lua, "-H", f"Authorization: Bearer {call.key}")


def wrk(url, body, seconds, lua="", *options):
    """As `peak`, for any server. With a body, the requests are POSTs."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        if body is not None:
            script.write('wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n')
            script.write(f"wrk.body = [=[{json.dumps(body)}]=]\n")
        script.write(lua)
        script.flush()
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", script.name, *options, url]
        report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])


def latencies(call, rate, seconds):
    """Milliseconds from when each request was meant to start, so that a stall counts against all that it delays."""
    return asyncio.run(_steady(call, rate, seconds))


async def _steady(call, rate, seconds):
    body = b"" if call.body is None else json.dumps(call.body).encode()
    request = (
        f"{call.method} /api/v1{call.path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {call.key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode() + body
    began = time.perf_counter() + 0.2
    starts = iter([began + number / rate for number in range(int(rate * seconds))])
    taken = []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", call.port)
        for start in starts:
            await asyncio.sleep(start - time.perf_counter())
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head[9:10] == b"2", head
            await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            taken.append((time.perf_counter() - start) * 1000)
        writer.close()

    await asyncio.gather(*(client() for _ in range(2 * CONNECTIONS)))
    return taken
