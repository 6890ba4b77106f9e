"""All pools, one pool, asking on someone's behalf, and use by holder. A pool is named in the query, as `type`."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from core.admin.base import actor_of, confirmation_page, holds, render_page
from core.admin.exports import csv_download
from core.admin.forms import problems_as_messages, problems_on
from core.observe import audit
from core.transfer.tables import write_csv
from core.values.durations import spell
from leases.admin.pools.forms import AskForm, PeriodForm
from leases.admin.pools.person import member_link_view
from leases.models import Lease, Pool, RequestStatus, Resource
from leases.pools import overview
from leases.pools.board import members, waiting
from leases.pools.cleanup import report_ready
from leases.pools.requests import create_request, standings, withdraw_request
from leases.pools.usage import Use, use_by_holder

PER_PAGE = 50
MAX_HOLDERS_SHOWN = 200
STATES = {
    overview.FREE: ("Free", "good"),
    overview.IN_USE: ("In use", "calm"),
    overview.CLEANUP: ("Awaits clean-up", "warn"),
    overview.OUT: ("Out of service", "warn"),
}


def pool_urls(guarded: Callable[..., Any]) -> list[URLPattern]:
    read, write = Scope.LEASE_READ, Scope.LEASE_WRITE
    return [
        path("pools/", guarded(pools_view, read), name="pools"),
        path("pools/use/", guarded(use_view, read), name="pool_use"),
        path("pools/ask/", guarded(ask_view, write), name="pool_ask"),
        path("pools/act/", guarded(act_view, write), name="pool_act"),
        path("pools/link/<uuid:user_id>/", guarded(member_link_view, write), name="member_link"),
    ]


def pool_url(resource_type: str) -> str:
    return reverse("admin:pools", query={"type": resource_type})


def _type(request: HttpRequest) -> str:
    name = request.GET.get("type", "")
    if not name or "\0" in name or not (members(name).exists() or Pool.objects.filter(type=name).exists()):
        raise Http404
    return name


def pools_view(request: HttpRequest) -> HttpResponse:
    if "type" in request.GET:
        return _pool_page(request, _type(request))
    pools = overview.overviews(Resource.objects.all(), timezone.now())
    context = {"title": "Pools", "pools": pools, "member_url": f"{settings.PUBLIC_URL}/pools"}
    return render_page(request, "admin/leases/pools/list.html", context)


def _pool_page(request: HttpRequest, name: str) -> HttpResponse:
    now = timezone.now()
    pool = next(iter(overview.overviews(members(name), now)), overview.Overview(name, [], 0))
    needing_someone_first = sorted(pool.places, key=lambda place: place.state != overview.CLEANUP)
    places = Paginator(needing_someone_first, PER_PAGE).get_page(request.GET.get("resources"))
    prefetch_related_objects([each for place in places for each in (place.lease, place.next_lease) if each], "holder")
    context = {
        "title": f"Pool: {name}",
        "pool": pool,
        "name": name,
        "places": places,
        "rows": [(place, *STATES[place.state], place.lease and place.lease.booked_until(now)) for place in places],
        "is_open": any(place.policy.holder_can_book for place in pool.places),
        "may_write": holds(request, Scope.LEASE_WRITE),
        "now": now,
    }
    if stored := Pool.objects.filter(type=name).first():
        rows = waiting(stored, now).select_related("pool", "holder")
        queue = Paginator(rows, PER_PAGE).get_page(request.GET.get("queue"))
        found = standings(list(queue), now)
        context |= {
            "queue": queue,
            "requests": [(each, found[each.id], spell(each.duration_seconds)) for each in queue],
        }
    return render_page(request, "admin/leases/pools/pool.html", context)


@require_POST
def act_view(request: HttpRequest) -> HttpResponse:
    """Report a clean-up as done, or withdraw a request."""
    back, actor = pool_url(_type(request)), actor_of(request)
    try:
        ids = {name: UUID(request.POST[name]) for name in ("ready", "lease", "withdraw") if name in request.POST}
    except ValueError:
        raise BadRequest from None
    with problems_as_messages(request):
        if "ready" in ids:
            resource = report_ready(ids["ready"], lease_id=ids.get("lease"), actor=actor)
            messages.success(request, f"{resource} is reported ready.")
        elif "withdraw" in ids:
            consequence = "It loses its place. A new request would start at the end of the queue."
            if page := confirmation_page(request, "Withdraw this request?", consequence, back):
                return page
            messages.success(request, f"{withdraw_request(ids['withdraw'], actor=actor).holder} has left the queue.")
    return redirect(back)


def ask_view(request: HttpRequest) -> HttpResponse:
    name, form = _type(request), AskForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        holder = form.cleaned_data["holder"]
        with problems_on(form):
            values = form.cleaned_data | {"resource_type": name, "holder_id": holder.id}
            created = create_request(values, actor=actor_of(request))
            if created.state == RequestStatus.GRANTED:
                messages.success(request, f"{holder} gets {Resource.objects.get(leases=created.lease_id)}.")
            else:
                messages.success(request, f"{holder} is in the queue, and will be told when it is their turn.")
            return redirect(pool_url(name))
    context = {"title": f"Ask for any {name}", "name": name, "form": form}
    return render_page(request, "admin/leases/pools/ask.html", context)


def use_view(request: HttpRequest) -> HttpResponseBase:
    name, form = _type(request), PeriodForm(request.GET)
    context: dict[str, Any] = {"title": f"Use of {name}", "name": name}
    if form.is_valid():
        days, uses = form.cleaned_data, use_by_holder(name, *form.span())
        if "export" in request.GET:
            return _export(request, name, days, uses)
        total = sum(use.hours for use in uses)
        rows = [(use, 100 * use.hours / total) for use in uses[:MAX_HOLDERS_SHOWN]]
        context |= {"rows": rows, "total": total, "holders": len(uses)}
        form = PeriodForm(initial=days)
    return render_page(request, "admin/leases/pools/use.html", context | {"form": form})


def _export(request: HttpRequest, name: str, days: dict[str, Any], uses: list[Use]) -> HttpResponseBase:
    columns = ["pool", "from", "to", "holder", "holder_email", "leases", "hours", "holder_id"]
    filters = {"type": name, "from": str(days["first"]), "to": str(days["last"])}
    audit.record(actor_of(request), "exported", Lease, filters=filters, columns=columns)
    rows = [
        [
            name,
            days["first"],
            days["last"],
            who and who.name,
            who and who.email,
            use.leases,
            round(use.hours, 4),
            who and who.id,
        ]
        for use in uses
        for who in [use.holder]
    ]
    return csv_download(write_csv(columns, rows), f"use-{slugify(name)}-{days['first']}-{days['last']}.csv")
