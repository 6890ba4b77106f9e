"""A member's page, reached by a signed link or by logging in."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib.auth import user_logged_in
from django.contrib.auth.forms import AuthenticationForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.api.throttling import limit_anonymous
from accounts.auth import lockout, second_factor
from accounts.models import User
from accounts.preferences.links import link_actor, speak_to
from core import records
from core.actors import Actor
from core.db.deadlocks import retry_deadlock
from core.errors import Problem, TooMany
from core.http.pages import browser_locale, say, signed_page
from core.language.speaking import switchable
from core.values.localtime import zone
from leases.pools.members import actions
from leases.pools.members.access import MEMBER_LINK
from leases.pools.members.content import content_for

# Apart from Django's own login, so that this page is never a way into the admin.
SESSION_KEY = "member"
LOGIN_LIFETIME = timedelta(days=14)


class LoginForm(AuthenticationForm):
    code = forms.CharField(
        label=gettext_lazy("Code from your authenticator app, if you use one"), required=False, max_length=64
    )

    def confirm_login_allowed(self, user: Any) -> None:
        if second_factor.has_factor(user) or second_factor.is_required_of(user):
            if not (second_factor.has_factor(user) and (code := self.cleaned_data.get("code"))):
                raise forms.ValidationError(gettext("You need a valid code from your authenticator app."))
            try:
                second_factor.verify(user, code, self.request.META.get("REMOTE_ADDR", "") if self.request else "")
            except Problem as refusal:
                wrong = gettext("You need a valid code from your authenticator app.")
                raise forms.ValidationError(refusal.message if isinstance(refusal, TooMany) else wrong) from None


@signed_page(MEMBER_LINK)
def by_link(request: HttpRequest, signed: list[str]) -> HttpResponse:
    user = records.fetch(User.objects.filter(is_active=True), id=UUID(signed[0]))
    speak_to(user)
    if timezone.now().timestamp() >= int(signed[1]):
        return say(request, gettext("This link has expired"), gettext("Ask for a new link."), 410)
    return _page(request, user, link_actor(request, user))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def by_login(request: HttpRequest) -> HttpResponse:
    with switchable(browser_locale(request)):
        if request.POST.get("do") == "log_out":
            request.session.pop(SESSION_KEY, None)
            return redirect(request.path)
        if not settings.PASSWORD_LOGIN:
            return say(request, gettext("Your leases"), gettext("Ask for a new link."), 403)
        if (user := _logged_in(request)) is None:
            return _log_in(request)
        speak_to(user)
        actor = Actor("user", user.as_actor().name, user.id, ip=request.META.get("REMOTE_ADDR", ""))
        return retry_deadlock(lambda: _page(request, user, actor, has_login=True))


def _logged_in(request: HttpRequest) -> User | None:
    if not (stored := request.session.get(SESSION_KEY)) or stored["until"] <= timezone.now().timestamp():
        return None
    user = User.objects.filter(id=stored["id"], is_active=True).first()
    return user if user and constant_time_compare(stored["hash"], user.get_session_auth_hash()) else None


def _log_in(request: HttpRequest) -> HttpResponse:
    form = LoginForm(request, request.POST if "username" in request.POST else None, label_suffix="")
    if form.is_bound:
        try:
            limit_anonymous(request, "auth_login", {})
        except TooMany as problem:
            return lockout.refusal_page(request, problem)
    if form.is_valid():
        user: Any = form.get_user()
        until = (timezone.now() + LOGIN_LIFETIME).timestamp()
        request.session.cycle_key()
        request.session[SESSION_KEY] = {"id": user.id.hex, "hash": user.get_session_auth_hash(), "until": until}
        user_logged_in.send(User, request=request, user=user)
        return redirect(request.path)
    text = gettext("If you have no password, ask for a link to your page.")
    context = {"title": gettext("Your leases"), "text": text, "form": form, "button": gettext("Log in")}
    return render(request, "public/form.html", context)


def _page(request: HttpRequest, user: User, actor: Actor, *, has_login: bool = False) -> HttpResponse:
    context: dict[str, Any] = {"title": gettext("Your leases"), "has_login": has_login}
    status = 200
    with timezone.override(zone(user.zone_name)):
        if request.method == "POST":
            try:
                with transaction.atomic():
                    if request.POST.get("do") != "key":
                        return redirect(f"{request.path}?done={actions.carry_out(request.POST, actor)}")
                    context["secret"] = actions.make_key(request.POST, actor)
            except Problem as refusal:
                context["refusal"], context["entered"], status = actions.explain(refusal), request.POST, refusal.status
        else:
            context["done"] = actions.confirmations().get(request.GET.get("done", ""))
        return render(request, "members/page.html", context | content_for(user, actor), status=status)
