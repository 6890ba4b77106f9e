"""A person's calendar link, on their page."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.person_page import PersonSection
from accounts.services.calendar_links import SCOPES, calendar_url, issue_calendar_link, revoke_calendar_link
from core.admin.base import actor_of, confirmation_page, holds
from core.admin.forms import problems_as_messages


def section(request: HttpRequest, person: User) -> dict[str, Any] | None:
    may_see = all(holds(request, scope) for scope in SCOPES)
    if not person.is_active or not (may_see or person.calendar_key):
        return None
    return {"url": calendar_url(person) if may_see else ""}


@require_POST
def change_link(request: HttpRequest, user_id: UUID) -> HttpResponse:
    person = get_object_or_404(User, id=user_id, deleted_at=None)
    back = f"{person.get_absolute_url()}#calendar-feed"
    with problems_as_messages(request):
        if "revoke" not in request.POST:
            issue_calendar_link(person.id, actor=actor_of(request))
        elif page := confirmation_page(
            request, f"Revoke the calendar link of {person}?", "Calendars that use it stop being updated.", back
        ):
            return page
        else:
            revoke_calendar_link(person.id, actor=actor_of(request))
            messages.success(request, "The calendar link no longer works.")
    return redirect(back)


CALENDAR_FEED = PersonSection(25, Scope.USER_WRITE, "admin/accounts/person/calendar_feed.html", section, side=True)
