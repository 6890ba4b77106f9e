"""The pages behind a notice's signed links. GET only asks, because mail scanners follow links."""

from collections.abc import Callable
from uuid import UUID

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from accounts.models import User
from core import records
from core.actors import Actor
from core.errors import Conflict, Forbidden, NotFound, Problem
from core.links import unsign
from leases import terms
from leases.models import Lease
from leases.notices import EXTEND_LINK, RELEASE_LINK, describe_end
from leases.selectors import Policies
from leases.services.lifecycle import cancel_lease, extend_lease
from leases.services.locks import lock_lease

Page = Callable[[Lease, User, Actor | None], dict[str, str]]


def link_page(purpose: str) -> Callable[[Page], Callable[..., HttpResponse]]:
    """A page is given an actor only when it is to act. The token is the credential, so there is no CSRF check."""

    def decorate(page: Page) -> Callable[..., HttpResponse]:
        @csrf_exempt
        @never_cache
        @require_http_methods(["GET", "HEAD", "POST"])
        def view(request: HttpRequest, token: str) -> HttpResponse:
            try:
                if request.method != "POST":
                    return render(request, "public/form.html", page(*_open(purpose, token, lock=False), None))
                with transaction.atomic():
                    lease, holder = _open(purpose, token, lock=True)
                    actor = Actor("link", holder.as_actor().name, holder.id, ip=request.META.get("REMOTE_ADDR", ""))
                    return render(request, "public/message.html", page(lease, holder, actor))
            except Problem as problem:
                context = {"title": "Nothing was changed", "text": problem.message}
                return render(request, "public/message.html", context, status=problem.status)

        return view

    return decorate


@link_page(EXTEND_LINK)
def extend(lease: Lease, holder: User, actor: Actor | None) -> dict[str, str]:
    policy, zone_name = Policies.for_leases([lease]).of(lease), lease.timezone or holder.zone_name
    if not (policy.holder_can_extend and policy.link_extension_seconds):
        raise Forbidden("This lease can no longer be extended from a link.")
    if actor is None:
        return {
            "title": f"Extend your lease of {lease.resource}?",
            "text": f"Its end is {describe_end(lease, zone_name)}.",
            "button": f"Extend by {terms.spell(policy.link_extension_seconds)}",
        }
    lease = extend_lease(lease.id, seconds=policy.link_extension_seconds, actor=actor)
    return {
        "title": "Extended",
        "text": f"Your lease of {lease.resource} now ends on {describe_end(lease, zone_name)}.",
    }


@link_page(RELEASE_LINK)
def release(lease: Lease, holder: User, actor: Actor | None) -> dict[str, str]:
    if not Policies.for_leases([lease]).of(lease).holder_can_release:
        raise Forbidden("This lease can no longer be released from a link.")
    if actor is None:
        text = "Your lease ends at once, and others can take its place."
        return {"title": f"Release {lease.resource}?", "text": text, "button": "Release now"}
    cancel_lease(lease.id, reason="Released by its holder.", actor=actor)
    return {"title": "Released", "text": f"Your lease of {lease.resource} has ended."}


def _open(purpose: str, token: str, *, lock: bool) -> tuple[Lease, User]:
    if (values := unsign(purpose, token)) is None:
        raise NotFound("This link is not valid. Check that all of it was copied.")
    lease_id, holder_id, term_number = UUID(values[0]), UUID(values[1]), int(values[2])
    lease = lock_lease(lease_id) if lock else records.fetch(Lease.objects.filter(deleted_at=None), id=lease_id)
    if lease.is_over(timezone.now()):
        raise Conflict("This lease has ended.")
    if (lease.holder_id, lease.term_number) != (holder_id, term_number):
        raise Conflict("This link has been used, or the lease has changed since it was sent.")
    return lease, records.fetch(User.objects.filter(is_active=True), id=holder_id)
