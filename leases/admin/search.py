"""Leases and resources in the search box."""

from django.db.models import Q
from django.utils import timezone

from accounts.admin.search import matching_people
from accounts.auth.scopes import Scope
from core.admin.display import url_of
from core.admin.search import MAX_SHOWN, Hit, Matches, Results, Search, SearchSource, when, with_ids
from core.db.matching import has_words
from core.observe.health import admin_list
from leases.models import Lease, Resource, Status


def lease_hit(lease: Lease, *details: str) -> Hit:
    """A lease as one row. Fetch it with its resource and holder."""
    now = timezone.now()
    status = lease.shown_status(now)
    last = None if status == Status.CANCELLED else lease.last_day or lease.ends_at
    end = when("Ends" if lease.runs_on(now) else "Ended", last)
    title = f"{lease.resource}, {lease.holder}" if lease.holder else str(lease.resource)
    return Hit(title, url_of(lease), [end, *details], "" if status == Status.ACTIVE else str(Status(status).label))


def matching_resources(text: str) -> Matches:
    return Matches(Resource.objects.filter(Q(external_id=text) | has_words(text, "name", "location")))


def find_resources(search: Search) -> Results:
    ids = [*search.once(matching_resources).ids, *filter(None, [search.id])]
    hits = [
        Hit(row.name, url_of(row), [row.type, row.location], "" if row.in_service else "Out of service")
        for row in Resource.objects.filter(id__any=ids, deleted_at=None).order_by("name", "id")[: MAX_SHOWN + 1]
    ]
    return Results(hits, admin_list(Resource, q=search.text))


def find_leases(search: Search) -> Results:
    named = Lease.objects.filter(external_id=search.text, deleted_at=None).values_list("id", flat=True)
    found = with_ids(named) | search.once(matching_people).named_in("holder", "manager")
    found |= search.once(matching_resources).named_in("resource")
    if search.id:
        found |= Q(id=search.id) | Q(resource=search.id)
    rows = Lease.objects.filter(found, deleted_at=None).prefetch_related("resource", "holder", "manager")
    hits = [
        lease_hit(lease, f"Managed by {lease.manager}" if lease.manager else "")
        for lease in rows.order_by("-id")[: MAX_SHOWN + 1]
    ]
    return Results(hits, admin_list(Lease, q=search.text))


LEASES = SearchSource(20, Scope.LEASE_READ, "Leases", "By their resource, holder or manager, or by id.", find_leases)
RESOURCES = SearchSource(30, Scope.LEASE_READ, "Resources", "By part of a name or location, or by id.", find_resources)
