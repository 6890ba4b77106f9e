"""The leases on a person's page."""

from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Q
from django.http import HttpRequest
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.person_page import PersonSection
from leases import phrases
from leases.admin.display import TONES
from leases.models import Lease, Status

SHOWN = 6  # Of those that they hold, and of those that they manage.


def leases_of(request: HttpRequest, person: User) -> dict[str, Any]:
    now, leases = timezone.now(), Lease.objects.filter(deleted_at=None).select_related("resource")
    running_first = ExpressionWrapper(Q(ended_at__isnull=False), BooleanField())
    held = list(leases.filter(holder=person).order_by(running_first, "-id")[:SHOWN])
    managed = list(leases.filter(manager=person, due_at__isnull=False).order_by("due_at")[:SHOWN])
    rows = [
        {"lease": lease, "part": part, "term": phrases.term(lease), "status": status, "tone": TONES.get(status, "")}
        for part, group in (("Holder", held), ("Manager", managed))
        for lease in group
        for status in [Status(lease.shown_status(now))]
    ]
    return {"rows": rows, "holds": bool(held), "manages": leases.filter(manager=person).exists()}


LEASES = PersonSection(15, Scope.LEASE_READ, "admin/leases/person.html", leases_of)
