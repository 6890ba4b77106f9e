"""Checks of the identity provider, and that someone can still get in."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from django.conf import settings

from accounts.auth import identity_provider
from accounts.auth.scopes import Role
from accounts.auth.sso.flow import check_client, redirect_uri
from accounts.models import Identity
from config.doctor.configuration import LOOPBACK
from core.errors import Problem
from core.observe.monitors import Finding, Status


def provider() -> Iterator[Finding]:
    if not settings.OIDC_ISSUER:
        return
    for name in ("OIDC_ISSUER", "OIDC_JWKS_URL"):
        url = urlsplit(getattr(settings, name))
        if url.scheme == "http" and url.hostname not in LOOPBACK:
            yield Finding(name, Status.DEGRADED, "Anyone on the network could forge logins. Use an https:// address.")
    try:
        identity_provider.fetch_keys()
        yield Finding("identity provider", Status.OK, f"The keys of {settings.OIDC_ISSUER} can be fetched.")
        if settings.OIDC_CLIENT_ID:
            check_client()
    except Problem as problem:
        yield Finding("identity provider", Status.DOWN, problem.message)
        return
    if settings.OIDC_AUDIENCE:
        message = f"The API takes the provider's tokens if their audience is {settings.OIDC_AUDIENCE}"
    else:
        message = "It is not set, so the API takes none of the provider's tokens."
    yield Finding("OIDC_AUDIENCE", Status.OK, message)
    if settings.OIDC_CLIENT_ID and not settings.PUBLIC_URL_IS_SET:
        message = f"The provider sends people back to {redirect_uri()}. Set PUBLIC_URL."
        yield Finding("single sign-on", Status.DEGRADED, message)
    elif settings.OIDC_CLIENT_ID:
        yield Finding("single sign-on", Status.OK, f"The provider must allow the redirect URI {redirect_uri()}")
    if settings.OIDC_GROUP_ROLES:
        message = f"Roles follow the claim {settings.OIDC_GROUPS_CLAIM}, which the provider must put into ID tokens."
        yield Finding("OIDC_GROUP_ROLES", Status.OK, message)


def way_in() -> Iterator[Finding]:
    if settings.PASSWORD_LOGIN:
        return
    tied = Identity.objects.filter(issuer=settings.OIDC_ISSUER, user__role=Role.ADMINISTRATOR, user__is_active=True)
    if Role.ADMINISTRATOR in settings.OIDC_GROUP_ROLES.values() or tied.exists():
        yield Finding("PASSWORD_LOGIN", Status.OK, "Passwords are off, and an administrator has single sign-on.")
    else:
        message = (
            "Passwords are off, and no administrator has single sign-on. Get in with `duebell login_link NAME`, "
            "and tie an account on your own page."
        )
        yield Finding("PASSWORD_LOGIN", Status.DEGRADED, message)
