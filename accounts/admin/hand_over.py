"""The page that hands a person's work over, and the offers that lead to it."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html

from accounts.admin.choosers import PersonField
from accounts.auth.scopes import Scope
from accounts.cover.handing_over import begin_hand_over, left_behind, move_all
from accounts.cover.responsibilities import Responsibility, Transfer, count_responsibilities, describe
from accounts.models import HandOver, User
from accounts.person_page import PersonSection
from accounts.services.users import update_user
from core.admin.actions import STEP_SECONDS
from core.admin.base import actor_of, holds, render_page
from core.admin.forms import problems_on
from core.registry import registered

MAX_OFFERS = 10


class HandOverForm(forms.Form):
    """The choices, and in hidden fields how much has moved. Each step posts them to the next."""

    to = PersonField(
        label="Who takes over",
        help_text="They get the notices from now on, with those that are waiting or still matter.",
    )
    include_held = forms.BooleanField(
        required=False, help_text="The new person becomes their holder, and owes what is unpaid on them."
    )
    deactivate = forms.BooleanField(required=False, help_text="They get no more messages, and lose their access.")

    def __init__(self, data: Any, person: User, held: str, *, may_deactivate: bool, **options: Any) -> None:
        super().__init__(data, **options)
        self.fields["include_held"].label = f"Also move their {held}"
        self.fields["deactivate"].label = f"Then deactivate {person}"
        if not held:
            del self.fields["include_held"]
        if not may_deactivate:
            del self.fields["deactivate"]
        for kind in registered(Responsibility):
            self.fields[kind.name] = forms.IntegerField(widget=forms.HiddenInput, required=False, min_value=0)


def hand_over_view(request: HttpRequest, key: UUID) -> HttpResponse:
    person, actor = get_object_or_404(User, id=key), actor_of(request)
    looked_after, everything = count_responsibilities(key), count_responsibilities(key, with_held=True)
    held = describe({name: count for name, count in everything.items() if name not in looked_after})
    may_deactivate = person.is_active and person != request.user and actor.covers(person.scopes | {Scope.USER_WRITE})
    data, initial = request.POST if request.method == "POST" else None, {"deactivate": "leaving" in request.GET}
    form = HandOverForm(data, person, held, may_deactivate=may_deactivate, initial=initial)
    context: dict[str, Any] = {"title": f"Hand over from {person}", "opts": User._meta, "person": person}
    context |= {"looked_after": describe(looked_after), "held": held, "back": _back(person)}
    if form.is_valid():
        chosen = form.cleaned_data
        moved = Counter({kind.name: chosen[kind.name] or 0 for kind in registered(Responsibility)})
        with_held = chosen.get("include_held", False)
        with problems_on(form):
            if moved.total() and HandOver.objects.filter(user=person, successor=chosen["to"]).exists():
                transfer = Transfer(person, chosen["to"], actor, with_held)
            else:
                transfer = begin_hand_over(person, chosen["to"].id, actor=actor, with_held=with_held)
            if _move_for_a_while(transfer, moved):
                return _finish(request, transfer, moved, deactivate=chosen.get("deactivate", False))
            form = HandOverForm(None, person, held, may_deactivate=may_deactivate, initial=chosen | moved)
            left = sum(count_responsibilities(key, with_held=with_held).values())
            context |= {"done": moved.total(), "total": moved.total() + left}
    return render_page(request, "admin/accounts/person/hand_over.html", context | {"form": form})


def _move_for_a_while(transfer: Transfer, moved: Counter[str]) -> bool:
    """Add to `moved`, and return whether the work is finished."""
    deadline = time.monotonic() + STEP_SECONDS
    for batch in move_all(transfer):
        moved.update(batch)
        if any(batch.values()) and time.monotonic() >= deadline:
            return False
    return True


def _finish(request: HttpRequest, transfer: Transfer, moved: Counter[str], *, deactivate: bool) -> HttpResponse:
    person, what = transfer.user, describe(moved)
    messages.success(request, f"{transfer.successor} took over {what} from {person}." if what else "Nothing was moved.")
    for warning in left_behind(transfer):
        messages.warning(request, warning)
    if deactivate:
        update_user(person.id, {"is_active": False}, actor=transfer.actor)
        messages.success(request, f"{person} was deactivated.")
    return redirect(transfer.successor)


def _back(person: User) -> str:
    return reverse("admin:accounts_user_changelist") if person.deleted_at else person.get_absolute_url()


def offer_hand_over(request: HttpRequest, people: Iterable[User], *, leaving: bool = False) -> None:
    """Warn of each of these people who looks after something. With `leaving`, the link also deactivates them."""
    offers = 0
    for person in people:
        if not (counts := count_responsibilities(person.id)):
            continue
        text = format_html("{} still has {}.", person, describe(counts))
        if holds(request, Scope.LEASE_WRITE):
            url = reverse("admin:hand_over", args=[person.id], query={"leaving": 1} if leaving else None)
            text = format_html('{} <a href="{}">Hand over to someone else</a>', text, url)
        messages.warning(request, text)
        if (offers := offers + 1) == MAX_OFFERS:
            messages.warning(request, "There may be more such people. Each person's page says what they look after.")
            return


def cover(request: HttpRequest, person: User) -> dict[str, Any] | None:
    counts = count_responsibilities(person.id)
    last = HandOver.objects.filter(user=person).select_related("successor").first()
    if not (counts or last):
        return None
    return {"looked_after": describe(counts), "last": last, "may_hand_over": holds(request, Scope.LEASE_WRITE)}


ON_THEIR_PAGE = PersonSection(25, Scope.LEASE_READ, "admin/accounts/person/cover.html", cover, side=True)
