"""Inviting staff, and the card on a person's page about how they log in."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from accounts.auth import second_factor
from accounts.auth.links import issuing
from accounts.auth.overview import access_of
from accounts.auth.scopes import Role, Scope
from accounts.auth.sso import identities
from accounts.models import AccessLink, User
from accounts.person_page import PersonSection
from core.admin.base import actor_of, confirmation_page, render_page
from core.admin.forms import problems_as_messages, problems_on
from core.admin.search import Hit
from core.admin.today import Line, counted
from core.observe.health import admin_list


class Change(NamedTuple):
    service: Callable[..., object]
    done: str
    question: str = ""
    consequence: str = ""


INVITED = "The invitation is on its way. Its link works once, within 7 days."
CHANGES = {
    "invite": Change(issuing.invite, INVITED),
    "withdraw": Change(issuing.withdraw_invitation, "The invitation no longer works."),
    "untie": Change(
        identities.untie,
        "The account was untied.",
        "Untie the single sign-on account of {}?",
        "They are logged out, and that account no longer logs in as them. If their role came from its groups, "
        "they lose that too.",
    ),
    "reset": Change(
        second_factor.reset,
        "The second factor was reset.",
        "Reset the second factor of {}?",
        "They are logged out, and their app and recovery codes stop working. Make sure that it is they who asked.",
    ),
}


class InviteForm(forms.Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    email = forms.CharField(max_length=254, widget=forms.EmailInput)
    role = forms.ChoiceField(
        choices=[("", "Choose one"), *Role.choices],
        help_text="A viewer reads. A lease manager looks after leases and people. An operator also does reminders and "
        "messages. An administrator also gives access and changes settings.",
    )


class TieForm(forms.Form):
    subject = forms.CharField(
        label="Account",
        max_length=identities.MAX_SUBJECT_LENGTH,
        help_text="Its subject at the identity provider. They are shown it when they try single sign-on.",
    )


def section(request: HttpRequest, person: User) -> dict[str, Any] | None:
    if not person.is_active or not (person.role or person.username):
        return None
    return access_of(person) | {"has_sso": bool(settings.OIDC_CLIENT_ID), "has_passwords": settings.PASSWORD_LOGIN}


def invite_view(request: HttpRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        with problems_on(form):
            person = issuing.invite_newcomer(form.cleaned_data, actor=actor_of(request))
            messages.success(request, INVITED)
            return redirect(person)
    text = "They get an email with a link, by which they set up their own login."
    return _form_page(request, "Invite a colleague", form, text, "Send the invitation")


def tie_view(request: HttpRequest, user_id: UUID) -> HttpResponse:
    person = get_object_or_404(User, id=user_id, deleted_at=None)
    form = TieForm(request.POST or None)
    if form.is_valid():
        with problems_on(form):
            identities.tie(person.id, form.cleaned_data["subject"], actor=actor_of(request))
            messages.success(request, "The account was tied.")
            return redirect(person)
    text = f"Whoever has this account will log in as {person}."
    return _form_page(request, "Tie a single sign-on account", form, text, "Tie the account")


@require_POST
def change_access(request: HttpRequest, user_id: UUID) -> HttpResponse:
    person = get_object_or_404(User, id=user_id, deleted_at=None)
    change, back = CHANGES.get(request.POST.get("do", "")), person.get_absolute_url()
    if change is None:
        raise Http404
    if change.question and (
        page := confirmation_page(request, change.question.format(person), change.consequence, back)
    ):
        return page
    with problems_as_messages(request):
        change.service(person.id, actor=actor_of(request))
        messages.success(request, change.done)
    return redirect(back)


def unsent_links(request: HttpRequest) -> Iterator[Line]:
    # The first try is due when the row is made, so a later time means that one was made and did not succeed.
    waiting = AccessLink.objects.filter(due_at__gt=timezone.now()).select_related("user").order_by("id")
    return counted(
        waiting,
        "invitation or password reset has not gone out",
        "invitations or password resets have not gone out",
        admin_list(User),
        lambda link: Hit(str(link.user), link.user.get_absolute_url()),
    )


def _form_page(request: HttpRequest, title: str, form: forms.Form, text: str, button: str) -> HttpResponse:
    context = {"title": title, "opts": User._meta, "form": form, "text": text, "button": button}
    return render_page(request, "admin/accounts/access/form.html", context)


ON_THEIR_PAGE = PersonSection(28, Scope.USER_ADMIN, "admin/accounts/person/access.html", section, side=True)
