"""Turns exceptions into the API's one error shape."""

import logging
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, TooManyFieldsSent, ValidationError
from django.db import IntegrityError, connection
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.settings import api_settings

from core import errors
from core.archive.finding import explained
from core.http.pages import visitor_locale
from core.http.responses import problem_body, problem_response
from core.jobs.batches import DATABASE_TROUBLE
from core.language.speaking import speaking
from core.observe import disk

logger = logging.getLogger(__name__)

READ_ONLY = "25006"  # PostgreSQL's code for a refused write. Hosted servers turn read-only when their disk is full.
DISK_FULL = "The database's disk is full, so nothing can be saved until an operator makes room on it."
CODES = {problem.status: problem.code for problem in errors.Problem.__subclasses__() if problem.status != 422}


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    """DRF's `EXCEPTION_HANDLER`."""
    if (problem := as_problem(error)) is None:
        return None
    view = context["view"]
    if isinstance(problem, errors.NoSuchRow):
        problem = explained(problem, view.actor)
    if problem.status == 401 and (scheme := view.get_authenticate_header(view.request)):
        problem.headers["WWW-Authenticate"] = scheme
    return Response(problem_body(problem), problem.status, headers=problem.headers)


def invalid_fields(detail: Any) -> errors.Invalid:
    """Turn the `detail` of DRF's `ValidationError` into a flat list of paths and messages."""
    details = list(_flatten(detail, ""))
    summary = " ".join(f"{d['field']}: {d['message']}" if d["field"] else d["message"] for d in details[:5])
    return errors.Invalid(summary, details=details)


def _flatten(detail: Any, path: str) -> Iterator[dict[str, str]]:
    if isinstance(detail, Mapping):
        for key, inner in detail.items():
            whole = key in (api_settings.NON_FIELD_ERRORS_KEY, NON_FIELD_ERRORS)
            yield from _flatten(inner, path if whole else f"{path}.{key}" if path else str(key))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _flatten(inner if isinstance(inner, str) else {index: inner}, path)
    else:
        yield {"field": path, "message": str(detail)}


def _from_drf(error: exceptions.APIException) -> errors.Problem:
    message = " ".join(each["message"] for each in _flatten(error.detail, ""))
    problem = errors.Problem(message, code=CODES.get(error.status_code, error.default_code))
    problem.status = error.status_code  # type: ignore[misc]
    if (wait := getattr(error, "wait", None)) is not None:
        problem.headers["Retry-After"] = str(wait)
    return problem


def as_problem(error: Exception) -> errors.Problem | None:
    """The refusal that an exception stands for, or None for a fault of ours."""
    if isinstance(error, errors.Problem):
        return error
    if isinstance(error, exceptions.ValidationError | ValidationError):
        return invalid_fields(as_serializer_error(error))
    if isinstance(error, exceptions.APIException):
        return _from_drf(error)
    if isinstance(error, Http404):
        return _from_drf(exceptions.NotFound(*error.args[:1]))
    if isinstance(error, PermissionDenied):
        return _from_drf(exceptions.PermissionDenied(*error.args[:1]))
    if isinstance(error, TooManyFieldsSent):
        return errors.TooLarge("The query string has too many parameters.")
    if isinstance(error, IntegrityError):
        return errors.Conflict("Another request changed the same data at the same time. Try again.")
    if disk.note_refusal(error):
        # The connection stays open: on a full disk, SQLite may be unable to open another.
        return errors.Unavailable(DISK_FULL, retry_after=30)
    if isinstance(error, DATABASE_TROUBLE) or getattr(error.__cause__, "sqlstate", None) == READ_ONLY:
        logger.warning("A request could not use the database (%s)", type(error).__name__)
        if not connection.in_atomic_block:
            connection.close()
        return errors.Unavailable("The database is not available. Try again shortly.")
    return None


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        hint = "Routes have no trailing slash." if request.path.endswith("/") else "/api/docs lists the routes."
        return problem_response(errors.NotFound(f"No such route or object. {hint}"))
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.startswith("/api/"):
        return problem_response(errors.Broken("Something went wrong on our side. The log has this request's id."))
    if (error := sys.exception()) and disk.note_refusal(error):
        page = render_to_string("public/message.html", {"title": "This was not saved", "text": DISK_FULL})
        return HttpResponse(page, status=503)
    with speaking(visitor_locale(request)):  # Its template is given no request.
        return defaults.server_error(request)
