"""An HTTP server that accepts every POST as Twilio would, and keeps its body."""

import asyncio
import re
import socket
import threading
import time
from contextlib import suppress

BODY = b'{"sid": "SM1", "num_segments": "1"}'
ANSWER = b"HTTP/1.1 201 Created\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)


class HttpSink:
    def __enter__(self):
        self.bodies = []
        self.last_at = 0.0
        self._stopping = threading.Event()
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(listener)])
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._stopping.set()
        self._thread.join()

    async def _serve(self, listener):
        server = await asyncio.start_server(self._answer, sock=listener)
        await asyncio.to_thread(self._stopping.wait)
        server.close()

    async def _answer(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                self.bodies.append(await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1])))
                self.last_at = time.time()
                writer.write(ANSWER)
        writer.close()
