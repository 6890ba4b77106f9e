import os
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

COOKIELESS_PATHS = ("/api/v1/", "/live", "/ready", "/startup")


def _cookieless_handler() -> WSGIHandler:
    everything = settings.MIDDLEWARE
    settings.MIDDLEWARE = settings.API_MIDDLEWARE  # A handler reads this once, as it is built.
    try:
        return WSGIHandler()
    finally:
        settings.MIDDLEWARE = everything


_pages = get_wsgi_application()
_api = _cookieless_handler()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if not environ["PATH_INFO"].startswith(COOKIELESS_PATHS):
        return _pages(environ, start_response)
    response = _api(environ, start_response)
    try:
        return list(response)  # The server sends a list in one write.
    finally:
        response.close()
