"""Reading settings, so that a mistake in one stops the start with its name and the form that it should have."""

from collections.abc import Callable
from ipaddress import ip_network
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from accounts.auth.scopes import Role
from core.values.durations import BY_LETTER

T = TypeVar("T")

ON = ("true", "on", "ok", "yes", "y", "1")
OFF = ("false", "off", "no", "n", "0", "")

# NAME_FILE names a file that holds the value of NAME. `environ.Env` would take a value that starts with $ for the
# name of another variable.
variables = environ.FileAwareMapping()


def text(name: str, default: str = "") -> str:
    """An empty variable counts as one that is not set."""
    try:
        return str(variables.get(name, "")).strip() or default
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {name}_FILE, {error.filename}: {error.strerror}.") from None


def parsed(name: str, parse: Callable[[str], T], example: str, default: str = "") -> T:
    try:
        return parse(text(name, default))
    except (ValueError, KeyError):
        # The value is not quoted, as it may hold a password.
        raise ImproperlyConfigured(f"{name} is not valid. It should look like: {example}") from None


def flag(name: str) -> bool:
    values = dict.fromkeys(ON, True) | dict.fromkeys(OFF, False)
    return parsed(name, lambda value: values[value.lower()], "true or false")


def folder(name: str, default: str) -> Path:
    path = Path(text(name, default)).expanduser()
    if str(path).startswith("$") and not path.is_dir():  # Making it would start an empty installation in silence.
        raise ImproperlyConfigured(f"{name} is {path}, and there is no such folder. Variables in it are not expanded.")
    return path.resolve()


def url(name: str, schemes: tuple[str, ...], example: str) -> str:
    def check(value: str) -> str:
        parts = urlsplit(value)
        if value and (parts.scheme not in schemes or parts.port == 0 or not (parts.hostname or parts.path.strip("/"))):
            raise ValueError
        return value

    return parsed(name, check, example)


def words(value: str) -> list[str]:
    return value.replace(",", " ").split()


def networks(value: str) -> list[str]:
    return [str(ip_network(each, strict=False)) for each in words(value)]


def counts(value: str) -> dict[str, int]:
    return {name: int(count) for name, count in (pair.split("=") for pair in words(value))}


def rates(value: str) -> dict[str, tuple[int, int] | None]:
    """Each name's limit and its window in seconds, or None for `off`."""

    def rate(given: str) -> tuple[int, int]:
        count, unit = given.split("/")
        if not 0 < int(count) <= 10**9:
            raise ValueError
        return int(count), BY_LETTER[unit]

    return {name: None if given == "off" else rate(given) for name, given in (pair.split("=") for pair in words(value))}


def periods(name: str, longest: int, **defaults: int) -> dict[str, int]:
    def check(value: str) -> dict[str, int]:
        given = counts(value)
        if given.keys() - defaults.keys() or not all(0 < days <= longest for days in given.values()):
            raise ValueError
        return defaults | given

    return parsed(name, check, ",".join(f"{key}={days}" for key, days in defaults.items()))


def group_roles(value: str) -> dict[str, str]:
    """Only commas separate the pairs, as a group's name may hold spaces."""
    pairs = (pair.rpartition("=") for pair in value.split(",") if pair.strip())
    roles = {group.strip(): Role(role.strip()).value for group, _, role in pairs}
    if "" in roles:
        raise ValueError
    return roles


def check_identity_provider(*, passwords: bool) -> None:
    """Refuse settings that would do nothing without another."""
    needs = [
        ("OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_AUDIENCE", "PUBLIC_URL"),
        ("OIDC_AUDIENCE", "OIDC_ISSUER"),
        ("OIDC_JWKS_URL", "OIDC_ISSUER"),
        ("OIDC_CLIENT_ID", "OIDC_ISSUER"),
        ("OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET"),
        ("OIDC_CLIENT_SECRET", "OIDC_CLIENT_ID"),
        ("OIDC_GROUP_ROLES", "OIDC_CLIENT_ID"),
    ]
    for name, *others in needs:
        if text(name) and not any(map(text, others)):
            raise ImproperlyConfigured(f"{name} is set, which also needs {' or '.join(others)}.")
    if not (passwords or text("OIDC_CLIENT_ID")):
        raise ImproperlyConfigured("With PASSWORD_LOGIN off, staff need single sign-on. Set OIDC_CLIENT_ID.")
    if text("OIDC_CLIENT_ID") or not text("OIDC_JWKS_URL"):  # Without discovery, an issuer can be any name.
        url("OIDC_ISSUER", ("http", "https"), "https://id.example.com/realms/staff")
