"""The pages behind invitations, password resets and the shell's login links. Only a POST spends a link."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.auth.links import issuing, mail
from accounts.auth.sessions import BY_PASSWORD, WITHOUT_PASSWORD
from accounts.models import AccessLink, User
from accounts.views.access.logins import ip_of, let_in, login_page, show, start_session
from core.admin.forms import show_problem
from core.errors import NotFound, Problem

Purpose = AccessLink.Purpose


class ForgottenForm(forms.Form):
    login = forms.CharField(
        label="Login name or email address",
        max_length=254,
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none", "autofocus": True}),
    )


class PasswordForm(forms.Form):
    password = forms.CharField(
        strip=False, help_text="At least 10 characters.", widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    password_again = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))

    def clean(self) -> None:
        if self.cleaned_data.pop("password_again", None) != self.cleaned_data.get("password"):
            self.add_error("password_again", "The two passwords differ. Type both again.")


class InvitationForm(PasswordForm):
    username = forms.CharField(label="Login name", max_length=150, widget=forms.TextInput({"autocomplete": "username"}))
    field_order = ["username"]


def with_access_link(purpose: Purpose) -> Callable[[Callable[..., HttpResponse]], Callable[..., HttpResponse]]:
    """Give the view the link that its token stands for."""

    def decorate(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        @login_page
        def page(request: HttpRequest, token: str) -> HttpResponse:
            try:
                return view(request, issuing.find(purpose, token))
            except NotFound as problem:
                return show(request, "form", "This link no longer works", 404, text=f"{problem} Ask for a new one.")

        return page

    return decorate


@login_page
def forgotten(request: HttpRequest) -> HttpResponse:
    if not settings.PASSWORD_LOGIN:
        raise Http404
    if obstacle := mail.obstacle():
        return show(request, "form", "Reset your password", text=f"{obstacle} Ask an administrator for a new password.")
    form = ForgottenForm(request.POST or None)
    if not form.is_valid():
        return show(request, "form", "Reset your password", form=form, button="Email me a link")
    issuing.request_reset(form.cleaned_data["login"], ip_of(request))
    text = "If that login has an email address, a link is on its way. If none comes, ask an administrator."
    return show(request, "form", "Check your email", text=text)


@with_access_link(Purpose.RESET)
def reset_password(request: HttpRequest, link: AccessLink) -> HttpResponse:
    form = PasswordForm(request.POST or None)
    if _set_password(request, link, form):
        messages.success(request, "Your password was changed. Log in with it.")
        return redirect("admin:login")
    text = f"Your login name is {link.user.username}."
    return show(request, "form", "Choose a new password", text=text, form=form, button="Change the password")


@with_access_link(Purpose.INVITATION)
def invitation(request: HttpRequest, link: AccessLink) -> HttpResponse:
    context: dict[str, Any] = {"text": f"Set up your login as {link.user}."}
    if settings.OIDC_CLIENT_ID:
        context["sso_url"] = f"{request.path}/sso"
    if settings.PASSWORD_LOGIN:
        form = InvitationForm(request.POST or None, initial={"username": link.user.username or link.user.email})
        form.fields["username"].disabled = bool(link.user.username)
        if user := _set_password(request, link, form):
            return let_in(request, user, BY_PASSWORD, reverse("admin:index"))
        context |= {"form": form, "button": "Save and log in"}
    return show(request, "form", "Welcome to Duebell", **context)


@with_access_link(Purpose.LOGIN)
def login_link(request: HttpRequest, link: AccessLink) -> HttpResponse:
    if request.method != "POST":
        return show(request, "form", "Log in", text="This link works once.", button=f"Log in as {link.user}")
    with transaction.atomic():
        issuing.spend(link, ip_of(request))
    start_session(request, link.user, WITHOUT_PASSWORD)
    return redirect("admin:index")


def _set_password(request: HttpRequest, link: AccessLink, form: forms.Form) -> User | None:
    try:
        return issuing.set_password(link, form.cleaned_data, ip_of(request)) if form.is_valid() else None
    except NotFound:
        raise
    except Problem as problem:
        show_problem(form, problem)
        return None
