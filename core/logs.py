"""JSON logs that carry the request id, and no personal data."""

import logging
import traceback
from contextvars import ContextVar
from typing import Any

import structlog
from django.http import HttpRequest
from structlog.typing import EventDict

request_id: ContextVar[str] = ContextVar("request_id", default="")


def route_of(request: HttpRequest) -> str:
    """The pattern that a request matched. Its path can hold a signed link or a caller's own id."""
    return f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"


def _add_context(logger: Any, method: str, event: EventDict) -> EventDict:
    """Code adds fields to a line with `extra={"facts": {...}}`."""
    record = event["_record"]
    event.update(getattr(record, "facts", {}))
    args = event.pop("positional_args", ())
    if isinstance(request := getattr(record, "request", None), HttpRequest) and args:
        event["event"] = record.msg % (*args[:-1], route_of(request))  # Django's lines end with the path.
    if current := request_id.get():
        event.setdefault("request_id", current)
    # An exception's own text can quote an address or a message, so only its type and place are logged.
    _, error, stack = event.pop("exc_info", None) or (None, None, None)
    if error is not None:
        event["error"] = type(error).__name__
        event["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(stack)]
    return event


def json_formatter() -> logging.Formatter:
    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(allow=["request_id"]),
            _add_context,
        ],
        pass_foreign_args=True,
        processor=structlog.processors.JSONRenderer(),
    )
