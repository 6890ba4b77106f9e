"""Oversized, chunked and slow requests, against a real server under a cap on memory and processor time."""

import json
import socket
from contextlib import ExitStack
from http.client import HTTPResponse
from select import select

import psutil
import pytest

from tests.acceptance.steps import log_in
from tests.support.installation import Installation
from tests.support.servers import wait_until

pytestmark = pytest.mark.acceptance

MB = 1024 * 1024
OPEN_TO_STRANGERS = ["/api/v1/auth/login", "/admin/login/", "/callbacks/twilio", "/unsubscribe/x"]


@pytest.fixture(scope="module")
def capped():
    with Installation() as duebell:
        duebell.start()
        for process in duebell.family():
            process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 600 * MB,) * 2)
            process.rlimit(psutil.RLIMIT_CPU, (int(sum(process.cpu_times()[:2])) + 30,) * 2)
        yield duebell
        assert duebell.stop() == {"serve": 0}
        assert '"stack"' not in duebell.logs()


def begin(duebell, path, length, *headers):
    """Sends the headers and the first two bytes of a body."""
    connection = socket.create_connection(("127.0.0.1", duebell.port), timeout=30)
    lines = [f"POST {path} HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {length}", *headers, "", "{}"]
    connection.sendall("\r\n".join(lines).encode("latin-1"))
    return connection


def status_of(connection):
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return response.status


def test_a_body_over_the_limit_is_refused_before_it_is_sent(capped):
    for path in OPEN_TO_STRANGERS:
        assert status_of(begin(capped, path, MB + 1)) == 413
    assert status_of(begin(capped, "/api/v1/users", 32 * MB)) == 401
    assert status_of(begin(capped, "/api/v1/users", 32 * MB + 1, f"Authorization: Bearer {capped.key}")) == 413


def test_an_upload_over_the_limit_is_refused_before_it_is_sent(capped):
    login = {"username": "admin", "password": "a long password"}
    capped.api.post("/users", login | {"role": "administrator"}, expect=201)
    cookie = f"Cookie: sessionid={log_in(capped, **login).cookies['sessionid']}"
    assert status_of(begin(capped, "/admin/core/upload/", 200 * MB, cookie)) == 302  # Back to the form.


def test_a_chunked_body_is_read_and_has_the_same_limit(capped):
    chunks = iter([b'{"name": ', b'"Ada"}'])
    headers = {"Authorization": f"Bearer {capped.key}"}
    assert capped.http.post("/api/v1/users", data=chunks, headers=headers, expect=201)["name"] == "Ada"
    capped.http.post("/api/v1/auth/login", data=iter([b" " * MB, b"{}"]), expect=413)


def test_a_body_that_is_cut_short_changes_nothing(capped):
    before = capped.api.get("/users", expect=200)
    with begin(capped, "/api/v1/users", 100, f"Authorization: Bearer {capped.key}") as connection:
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1000)
    assert capped.api.get("/users", expect=200) == before


def test_strangers_with_slow_bodies_hold_two_threads_and_others_are_served(capped):
    with ExitStack() as stack:
        slow = [stack.enter_context(begin(capped, path, 100)) for path in OPEN_TO_STRANGERS * 2]
        wait_until(lambda: len(select(slow, [], [], 0)[0]) == len(slow) - 2, what="the refusals")
        assert set(map(status_of, select(slow, [], [], 0)[0])) == {503}
        capped.api.get("/users", expect=200)
    capped.http.post("/api/v1/auth/login", json={}, expect=400)


@pytest.mark.parametrize(
    "header",
    [
        "Idempotency-Key: \xff",
        "Content-Type: a/b; charset=hex",
        "Content-Type: a/b; charset*=x''%41",
        "Cookie: \xff=\xff",
    ],
)
def test_odd_bytes_in_a_header_reach_no_fault(capped, header):
    assert status_of(begin(capped, "/api/v1/users", 2, f"Authorization: Bearer {capped.key}", header)) < 500
    assert status_of(begin(capped, "/admin/login/?next=%31", 2, header)) < 500


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/users", lambda: "[" * 30 * MB),
        ("/users", lambda: '{"metadata": ' + '{"a": ' * 500 + "1" + "}" * 501),
        ("/users", lambda: json.dumps({"metadata": {"a": "x" * 30 * MB}})),
        ("/users", lambda: '{"metadata": {"a": [' + "{}," * 10 * MB + "{}]}}"),
        ("/users", lambda: json.dumps({"metadata": {"a": "x" * 7 * MB}})),
        ("/users/bulk", lambda: '{"items": [' + "[]," * 10 * MB + "[]]}"),
        ("/templates", lambda: json.dumps({"name": "x", "content": "x" * MB})),
        ("/templates", lambda: json.dumps({"name": "x", "content": "{{" + "(" * 40_000 + "}}"})),
    ],
)
def test_a_body_that_is_too_deep_or_too_wide_is_refused(capped, path, body):
    response = capped.http.post(f"/api/v1{path}", data=body(), headers={"Authorization": f"Bearer {capped.key}"})
    assert response.status_code in (400, 413)


@pytest.mark.parametrize(
    "content",
    [
        "{% for a in range(9999) %}{% for b in range(9999) %}x{% endfor %}{% endfor %}",
        "{{ 'x' * 9999999999 }}",
        "{% set n = namespace(s='x') %}{% for a in range(40) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% set s = 'x' * 3000 %}{{ s|replace('x', s)|replace('x', s) }}",
        "{{ 'x'|indent(9999999999, true) }}",
    ],
)
def test_a_runaway_template_is_stopped(capped, content):
    response = capped.api.post("/templates", {"name": f"runaway{len(content)}", "content": content})
    if response.ok:
        response = capped.api.post(f"/templates/{response.json()['id']}/preview", {})
    assert response.status_code == 400
