"""Every route in the OpenAPI schema, called as every kind of caller and held to route_rights.txt."""

import json
import re
from string import Template

from django.db import transaction
from drf_spectacular.generators import SchemaGenerator

from config.urls import api as api_routes
from tests.accounts.route_rights import CALLERS, read_table
from tests.factories import UserFactory
from tests.support.api import Api, body_of
from tests.support.world import fill_in

# Text that is planted in the owner's data, and who may ever be shown it.
PLANTED = {
    "owner@example.com": CALLERS[2:],
    "planted-title": ["owner", "viewer", "operator", "administrator"],
    "planted-message": ["owner", "operator", "administrator"],
    "planted-note": CALLERS[3:],
    "planted-secret": [],
}


def test_the_table_has_exactly_the_routes_of_the_schema():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    routes = {(method.upper(), path.removeprefix("/api/v1")) for path, methods in paths.items() for method in methods}
    assert sorted(routes ^ read_table().keys()) == [], "Each route needs one line in route_rights.txt."


def served_by(patterns, prefix="/"):
    for each in patterns:
        path = f"{prefix}{each.pattern}"
        if hasattr(each, "url_patterns"):
            yield from served_by(each.url_patterns, path)
        else:
            yield from ((method.upper(), path) for method in each.callback.actions if method != "head")


def test_no_route_of_the_api_is_kept_out_of_the_schema():
    served = {(method, re.sub(r"<[^>]+>", "{}", path)) for method, path in served_by(api_routes.url_patterns)}
    assert served == {(method, re.sub(r"{\w+}", "{}", path)) for method, path in read_table()}


def test_the_table_takes_somebody_past_the_checks_of_each_route():
    """Otherwise a wrong id or body there would leave the route untested. Logging in has tests of its own."""
    stopped = [path for (_, path), (given, _) in read_table().items() if not re.search(r"\b(2|409)", " ".join(given))]
    assert stopped == ["/auth/login", "/auth/logout", "/auth/refresh"]


def test_each_route_answers_each_caller_as_the_table_says_and_shows_them_nothing_more(
    world, api_as, owner, outsider, settings
):
    settings.RATE_LIMITS = {"read": None, "write": None}
    people = [outsider, owner, *(UserFactory(role=role) for role in CALLERS[3:])]
    clients = dict(zip(CALLERS, [Api(), *map(api_as, people)], strict=True))
    hidden = PLANTED | {world[name]: CALLERS[2:] for name in ("users", "reminders", "leases", "payments", "inbox")}
    faults, shown = [], set()
    for (method, path), (statuses, body) in read_table().items():
        data = json.loads(Template(body).substitute(world) or "{}")
        address = fill_in(path.replace("{id}", data.pop("{id}", "{id}")), world)
        query = data.pop("?", {})
        data = data["raw"].encode() if "raw" in data else data
        for (caller, client), expected in zip(clients.items(), statuses, strict=True):
            with transaction.atomic():
                response = client.call(method, address, data, **query)
                text = body_of(response).decode(errors="replace")
                transaction.set_rollback(True)
            if response.status_code != int(expected):
                faults.append(f"{method} {path} as {caller}: {response.status_code}, not {expected}. {text[:150]}")
            seen = {each for each in hidden if each in text}
            faults += [f"{method} {path} shows {each} to {caller}" for each in seen if caller not in hidden[each]]
            shown |= seen
    assert not faults, "\n".join(faults)
    assert hidden.keys() - shown == {"planted-secret"}
