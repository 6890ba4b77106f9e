"""The one-time link that creates the first administrator."""

import time

from django import forms
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.addresses.countries import country_names
from accounts.auth.scopes import Role
from accounts.auth.sessions import BY_PASSWORD, WITHOUT_PASSWORD
from accounts.models import User
from accounts.services.organisation import update_organisation
from accounts.services.users import create_user
from accounts.views.access.logins import start_session
from core.actors import Actor
from core.admin.forms import problems_on
from core.crypto import links
from core.errors import Problem
from core.models import WrappedKey
from core.values.localtime import clean_zone

VALID_FOR = 24 * 3600


def _needed() -> bool:
    return not User.objects.filter(role=Role.ADMINISTRATOR).exists()


def setup_link() -> str | None:
    return links.signed_url("setup", int(time.time()) + VALID_FOR) if _needed() else None


class SetupForm(forms.Form):
    organisation = forms.CharField(
        label="Your organisation",
        required=False,
        max_length=200,
        help_text="People see this name on the emails and pages that they get.",
        widget=forms.TextInput({"autofocus": True}),
    )
    country = forms.ChoiceField(
        required=False,
        choices=lambda: {"": "Not chosen", **country_names()},
        help_text="With it, phone numbers need no country code.",
    )
    name = forms.CharField(label="Your name", required=False, max_length=200)
    username = forms.CharField(label="Login name", max_length=150, widget=forms.TextInput({"autocomplete": "username"}))
    password = forms.CharField(
        strip=False,
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    password_again = forms.CharField(
        required=False, strip=False, widget=forms.PasswordInput({"autocomplete": "new-password", "required": True})
    )
    email = forms.CharField(required=False, help_text="Optional: where your own messages go.")
    timezone = forms.CharField(required=False, widget=forms.HiddenInput)  # The browser's, which a script fills in.

    def clean_password_again(self) -> str:
        """The link works once, so a slip would lock its user out. A script may leave the field out."""
        again: str = self.cleaned_data["password_again"]
        if "password_again" in self.data and again != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ. Type both again.")
        return again

    def clean_timezone(self) -> str:
        try:
            return clean_zone(self.cleaned_data["timezone"])
        except Problem:  # Nobody could mend a hidden field.
            return ""


@transaction.atomic
def _create(given: dict[str, str]) -> User:
    actor, details = (
        Actor.command("setup"),
        {name: given[name] for name in ("username", "password", "email", "timezone")},
    )
    if given["organisation"] or given["country"]:
        update_organisation({"name": given["organisation"], "country": given["country"]}, actor=actor)
    return create_user({**details, "name": given["name"] or given["username"], "role": Role.ADMINISTRATOR}, actor=actor)


@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    values = links.unsign("setup", token)
    if values:
        list(WrappedKey.objects.select_for_update().values("pk"))  # Two people with the link must not both get through.
    if not values or int(values[0]) < time.time() or not _needed():
        text = "It has been used, or is over a day old. While there is no administrator, each start prints a new one."
        return render(request, "public/message.html", {"title": "This link no longer works", "text": text}, status=404)
    form = SetupForm(request.POST or None)
    if form.is_valid():
        with problems_on(form):
            user = _create(form.cleaned_data)
            start_session(request, user, BY_PASSWORD if settings.PASSWORD_LOGIN else WITHOUT_PASSWORD)
            return redirect("admin:index")
    text = "Create the administrator's login. You can change all of this later."
    context = {"title": "Welcome to Duebell", "text": text, "form": form, "button": "Create the administrator"}
    return render(request, "public/setup.html", context)
