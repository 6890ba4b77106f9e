"""What an orchestrator asks."""

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, JsonResponse

from core.models import KnownKey


def live(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    """Requests can be served as long as the database answers: Redis and the workers only affect sending."""
    try:
        KnownKey.objects.exists()
    except (DatabaseError, InterfaceError):
        return JsonResponse({"status": "unavailable"}, status=503)
    return JsonResponse({"status": "ok"})
