"""Malformed headers, through the real server. A client library would refuse to send most of them."""

import random
import socket

import pytest

pytestmark = pytest.mark.acceptance

CALLS = [
    b"GET /api/v1/users",
    b"POST /api/v1/reminders/preview",
    b"GET /admin/login/",
    b"GET /live",
]
NAMES = [
    *(b"Content-Length", b"Transfer-Encoding", b"Content-Type", b"Cookie", b"Accept", b"Accept-Language", b"Origin"),
    *(b"Idempotency-Key", b"If-Match", b"Range", b"X-Request-ID", b"X-Forwarded-For", b"traceparent"),
]
VALUES = [
    *(b"", b"00", b"02", b"2, 2", b"+2", b"-1", b"9" * 5000, b"\xb2", b"\xff\xfe", b"chunked", b"gzip, chunked"),
    *(b'"', b";", b"*", b"http://[", b"bytes=9-1", b"en;q=nan", b"sessionid=\xff", b"text/x; a*=bad''%ff"),
    *(b"multipart/form-data; boundary=", b"application/json; charset=idna"),
]


def test_no_mix_of_malformed_headers_gets_a_server_error(installations):
    duebell, chance = installations("embedded"), random.Random(1)
    duebell.start()
    usual = {b"Host": b"127.0.0.1", b"Authorization": f"Bearer {duebell.key}".encode(), b"Content-Length": b"2"}
    statuses = set()
    for _ in range(80):
        odd = [(chance.choice(NAMES), chance.choice(VALUES)) for _ in range(2)]
        headers = [*((name, value) for name, value in usual.items() if name not in dict(odd)), *odd]
        head = b"\r\n".join([chance.choice(CALLS) + b" HTTP/1.1", *map(b": ".join, headers)])
        body = b"2\r\n{}\r\n0\r\n\r\n" if b"Transfer-Encoding" in dict(odd) else b"{}"
        with socket.create_connection(("127.0.0.1", duebell.port), 30) as connection:
            connection.sendall(head + b"\r\n\r\n" + body)
            statuses.add(status := int(connection.recv(100).split()[1]))
        assert status < 500, odd
    assert {200, 400} <= statuses
