"""The admin's own login and password pages, held to the same limits and audit trail as the API."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import admin, auth
from django.contrib.admin.forms import AdminAuthenticationForm, AdminPasswordChangeForm
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from accounts.api.throttling import limit_anonymous
from accounts.auth import lockout, second_factor
from accounts.auth.sessions import BY_PASSWORD, WITHOUT_PASSWORD
from accounts.models import User
from accounts.services.users import change_own_password
from core.admin.base import actor_of
from core.errors import TooMany

PENDING = "pending_login"  # In the session, between the password and the code.
PENDING_SECONDS = 900  # Long enough to install an authenticator app.
# Only a new login shows that the provider has since dropped someone, or their group. Django would count a number of
# seconds afresh from each change to the session, but fixes the end of a timedelta.
PASSWORDLESS_LIFETIME = timedelta(hours=12)


def login_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a page that anyone may open: it is never cached, and what is posted to it counts as a login attempt."""

    @never_cache
    @wraps(view)
    def limited(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        try:
            if request.method == "POST":
                limit_anonymous(request, "auth_login", {})
            return view(request, **kwargs)
        except TooMany as problem:
            return lockout.refusal_page(request, problem)

    return limited


def show(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    """A page in the admin's look, without its navigation."""
    context |= {"title": title, "site_title": admin.site.site_title}
    return render(request, f"admin/accounts/access/{template}.html", context, status=status)


def ip_of(request: HttpRequest) -> str:
    return str(request.META.get("REMOTE_ADDR", ""))


def next_page(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.GET.get("next", "")
    is_ours = url.startswith("/") and url_has_allowed_host_and_scheme(url, None)
    return url if is_ours else reverse("admin:index")


def start_session(request: HttpRequest, user: User, backend: str) -> None:
    request.session.pop(PENDING, None)
    auth.login(request, user, backend)
    request.session.set_expiry(PASSWORDLESS_LIFETIME if backend == WITHOUT_PASSWORD else None)


def let_in(request: HttpRequest, user: User, backend: str, destination: str) -> HttpResponse:
    """Log in someone who has passed the first step, or send them on to the second."""
    if not (second_factor.has_factor(user) or (backend == BY_PASSWORD and second_factor.is_required_of(user))):
        start_session(request, user, backend)
        return redirect(destination)
    request.session.flush()
    request.session[PENDING] = {
        "user": str(user.id),
        "hash": user.get_session_auth_hash(),
        "backend": backend,
        "next": destination,
        "until": time.time() + PENDING_SECONDS,
    }
    return redirect("login-code")


def pending_user(request: HttpRequest) -> User | None:
    """Who has just passed the first step in this browser, unless their password has changed since."""
    pending = request.session.get(PENDING)
    if not pending or pending["until"] < time.time():
        return None
    user = User.objects.filter(id=pending["user"], is_active=True).first()
    return user if user and user.get_session_auth_hash() == pending["hash"] else None


class PasswordLogin(LoginView):
    template_name = "admin/login.html"
    form_class = AdminAuthenticationForm

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not settings.PASSWORD_LOGIN:
            return self.render_to_response(self.get_context_data(form=None), status=403)
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        return let_in(self.request, form.get_user(), BY_PASSWORD, next_page(self.request))


@login_page
def login(request: HttpRequest) -> Any:
    if request.method == "GET" and admin.site.has_permission(request):
        return redirect("admin:index")
    context = admin.site.each_context(request) | {
        "title": "Log in",
        "app_path": request.get_full_path(),
        "username": str(request.user),
        "next": next_page(request),
        "has_sso": bool(settings.OIDC_CLIENT_ID),
        "has_passwords": settings.PASSWORD_LOGIN,
    }
    return PasswordLogin.as_view(extra_context=context)(request)


def change_password(request: HttpRequest) -> Any:
    class Form(AdminPasswordChangeForm):
        def save(self, commit: bool = True) -> Any:
            self.user = change_own_password(self.cleaned_data["new_password1"], actor=actor_of(request))
            request.user = self.user  # Django keeps the login only where this is the form's user.
            return self.user

    done, context = reverse_lazy("admin:password_change_done"), admin.site.each_context(request)
    return PasswordChangeView.as_view(form_class=Form, success_url=done, extra_context=context)(request)
