"""Asking for a code at login, and setting up, renewing and removing one's second factor."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.auth import second_factor
from accounts.models import SecondFactor, User
from accounts.services.organisation import load_organisation
from accounts.views.access.logins import PENDING, ip_of, login_page, pending_user, show, start_session
from core.admin.base import actor_of, render_page
from core.admin.forms import problems_on
from core.crypto.cipher import data_keys

NEW_SECRET = "new_second_factor"  # noqa: S105  In the session, encrypted, until a code confirms it.
SET_UP, RECOVERY_CODES = "Set up a second factor", "Your recovery codes"
FEW_CODES = 3


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=64,
        help_text="From your authenticator app, or one of your recovery codes.",
        widget=forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none", "autofocus": True}),
    )


class FirstCodeForm(forms.Form):
    code = forms.CharField(
        max_length=64,
        help_text="The six digits that the app now shows.",
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )


@login_page
def second_step(request: HttpRequest) -> HttpResponse:
    user = pending_user(request)
    if user is None:
        messages.warning(request, "That login was not finished in time. Start again.")
        return redirect("admin:login")
    pending = request.session[PENDING]
    if not second_factor.has_factor(user):
        context = _set_up(request, user)
        if "codes" not in context:
            return show(request, "set_up", SET_UP, is_required=True, **context)
        start_session(request, user, pending["backend"])
        return show(request, "recovery_codes", RECOVERY_CODES, next=pending["next"], **context)
    form = CodeForm(request.POST or None)
    if form.is_valid():
        with problems_on(form):
            second_factor.verify(user, form.cleaned_data["code"], ip_of(request))
            start_session(request, user, pending["backend"])
            if len(SecondFactor.objects.get(user=user).recovery_hashes) <= FEW_CODES:
                messages.warning(request, "You have few recovery codes left. Make new ones under Second factor.")
            return redirect(pending["next"])
    return show(request, "form", "Enter your code", form=form, button="Log in", asks_for_code=True)


def own_second_factor(request: HttpRequest) -> HttpResponse:
    user: Any = request.user

    def page(template: str, title: str, **context: Any) -> HttpResponse:
        context |= {"title": title, "next": reverse("second-factor")}
        return render_page(request, f"admin/accounts/access/{template}.html", context)

    factor = SecondFactor.objects.filter(user=user).first()
    if factor is None:
        context = _set_up(request, user)
        if "codes" not in context:
            return page("set_up", SET_UP, **context)
        update_session_auth_hash(request, user)
        return page("recovery_codes", RECOVERY_CODES, **context)
    form = CodeForm(request.POST or None)
    if form.is_valid():
        code, actor = form.cleaned_data["code"], actor_of(request)
        with problems_on(form):
            if "remove" not in request.POST:
                codes = second_factor.replace_recovery_codes(user, code, actor=actor)
                return page("recovery_codes", RECOVERY_CODES, codes=codes)
            second_factor.turn_off(user, code, actor=actor)
            messages.success(request, "Your second factor was removed.")
            return redirect("second-factor")
    left, is_required = len(factor.recovery_hashes), second_factor.is_required_of(user)
    return page("second_factor", "Second factor", form=form, codes_left=left, is_required=is_required)


def _set_up(request: HttpRequest, user: User) -> dict[str, Any]:
    """The context of the form with the QR code or, once it is rightly filled in, the recovery `codes`."""
    import segno

    if NEW_SECRET not in request.session:
        request.session[NEW_SECRET] = data_keys.seal(second_factor.new_secret().encode()).hex()
    secret = data_keys.open(bytes.fromhex(request.session[NEW_SECRET])).decode()
    form = FirstCodeForm(request.POST or None)
    if form.is_valid():
        with problems_on(form):
            codes = second_factor.set_up(user, secret, form.cleaned_data["code"], actor=user.as_actor(ip_of(request)))
            del request.session[NEW_SECRET]
            return {"codes": codes}
    account, issuer = user.username or str(user), load_organisation().name or "Duebell"
    image = segno.make(second_factor.app_url(secret, account[:60], issuer[:40]), micro=False)
    return {"form": form, "secret": secret, "qr_code": image.svg_data_uri(scale=5, light="white")}
