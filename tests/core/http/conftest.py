import json
import socket
from string import Template
from typing import NamedTuple

import pytest

from core.api.docs import openapi
from tests.accounts.route_rights import read_table
from tests.support.world import fill_in


class Route(NamedTuple):
    method: str
    pattern: str
    path: str  # With the ids of objects that exist.
    body: dict  # One that is accepted.
    described: dict
    query: dict
    raw: str | None  # The body, where that is not JSON.
    status: int  # What an administrator gets for these.


@pytest.fixture
def routes(world, settings, monkeypatch):
    """Every route of the schema. No name resolves and no sender runs, so a generated URL is never contacted."""

    def resolve_nothing(*args, **kwargs):
        raise socket.gaierror(socket.EAI_NONAME, "Names do not resolve here.")

    monkeypatch.setattr(socket, "getaddrinfo", resolve_nothing)
    settings.RATE_LIMITS = {"read": None, "write": None}
    found = []
    for (method, pattern), (statuses, body) in read_table().items():
        data = json.loads(Template(body).substitute(world) or "{}")
        query, raw = data.pop("?", {}), data.pop("raw", None)
        path = fill_in(pattern.replace("{id}", data.pop("{id}", "{id}")), world)
        described = openapi()["paths"][f"/api/v1{pattern}"][method.lower()]
        found.append(Route(method, pattern, path, data, described, query, raw, int(statuses[-1])))
    return found
