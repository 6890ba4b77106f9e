"""JSON logs that carry the request id, and no personal data."""

import json
import logging
import random
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from django.http import HttpRequest

request_id: ContextVar[str] = ContextVar("request_id", default="")

PRINTED_FRAME = re.compile(r'^  File "(.+)", line (\d+), in (\S+)$', re.MULTILINE)


@contextmanager
def as_request(given: str = "") -> Iterator[str]:
    """Set the request id, given or new, for everything that is logged, audited and sent inside the block."""
    token = request_id.set(given or random.randbytes(12).hex())  # noqa: S311  It is no secret, and needs no system call.
    try:
        yield request_id.get()
    finally:
        request_id.reset(token)


def route_of(request: HttpRequest) -> str:
    """The pattern that a request matched. Its path can hold a signed link or a caller's own id."""
    return f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"


class JsonFormatter(logging.Formatter):
    """Code adds fields to a line with `extra={"facts": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "timestamp": datetime.fromtimestamp(record.created, UTC).isoformat().replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if isinstance(request := getattr(record, "request", None), HttpRequest) and (args := tuple(record.args or ())):
            line["event"] = str(record.msg) % (*args[:-1], route_of(request))  # Django's lines end with the path.
        if current := getattr(record, "request_id", "") or request_id.get():
            line["request_id"] = current
        # An exception's own text can quote an address or a message, so only its type and place are logged.
        _, error, stack = record.exc_info or (None, None, None)
        if error is not None:
            line["error"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(stack)]
        elif record.name.startswith("_granian") and "\n" in (text := record.getMessage()):
            # The server prints an error that Django did not catch, as in a streamed answer, into its message.
            line["event"] = text.partition("\n")[0]
            line["stack"] = [f"{file}:{number} {name}" for file, number, name in PRINTED_FRAME.findall(text)]
        return json.dumps(line, default=str)
