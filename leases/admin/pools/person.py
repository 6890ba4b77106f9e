"""A person's self-service link, from their page."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.person_page import PersonSection
from core.admin.base import actor_of, render_page
from core.admin.forms import problems_as_messages
from leases.models import NoticePolicy
from leases.pools.members.access import issue_member_link


def section(request: HttpRequest, person: User) -> dict[str, Any] | None:
    is_in_use = person.is_active and NoticePolicy.objects.filter(holder_can_book=True, deleted_at=None).exists()
    return {"member_url": f"{settings.PUBLIC_URL}/pools"} if is_in_use else None


@require_POST
def member_link_view(request: HttpRequest, user_id: UUID) -> HttpResponse:
    person = get_object_or_404(User, id=user_id, deleted_at=None)
    with problems_as_messages(request):
        link = issue_member_link(person.id, actor=actor_of(request))
        context = {"title": f"Self-service link for {person}", "person": person, "made": link}
        return render_page(request, "admin/leases/pools/link.html", context)
    return redirect(person)


SELF_SERVICE = PersonSection(26, Scope.LEASE_WRITE, "admin/leases/pools/person.html", section, side=True)
