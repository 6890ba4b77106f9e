import gzip
import socket
import ssl
from contextlib import closing

import certifi
import pycurl
import pytest
import requests

from notifications.channels import guard
from notifications.channels.base import SendError
from notifications.channels.session import GuardedSession
from tests.notifications.channels.stand_ins import Hook, basic
from tests.support.http import StandIn
from tests.support.smtp import authority


@pytest.fixture
def resolve_to(monkeypatch):
    """Has every name resolve to one address, with no way left to open a socket."""

    def install(address):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        monkeypatch.setattr(socket, "getaddrinfo", lambda host, port, *a, **k: [(family, 1, 6, "", (address, port))])
        monkeypatch.setattr(socket, "socket", lambda *a, **k: pytest.fail("A socket was opened."))
        monkeypatch.setattr(pycurl, "Curl", lambda: pytest.fail("libcurl was started."))

    return install


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "169.254.7.7", "100.64.0.1", "fd00::1", "::ffff:10.0.0.1", "fec0::1", "::10.0.0.1"],
)
def test_a_name_that_resolves_to_a_private_address_is_refused(resolve_to, address):
    resolve_to(address)
    with pytest.raises(ValueError, match="private network"):
        guard.check_url("https://hooks.test/a")
    with pytest.raises(guard.InvalidIPAddress):
        guard.Client().request("https://hooks.test/a", {}, b"")
    with GuardedSession(guard.Client()) as session, pytest.raises(guard.InvalidIPAddress):
        session.post("https://hooks.test/a")


def test_the_allow_list_opens_only_its_own_networks(resolve_to, settings):
    settings.ALLOWED_PRIVATE_NETWORKS = ["10.1.0.0/16"]
    resolve_to("10.1.2.3")
    guard.check_url("http://hooks.test")
    resolve_to("10.2.0.1")
    with pytest.raises(ValueError, match="private network"):
        guard.check_url("http://hooks.test")


@pytest.mark.parametrize(
    "url", ["", "hooks.test", "ftp://hooks.test", "http://", "http://hooks.test:99999", "http://["]
)
def test_a_url_must_be_whole(resolve_to, url):
    resolve_to("10.1.2.3")
    with pytest.raises(ValueError, match="not a full"):
        guard.check_url(url)


def test_proxies_and_cookies_are_ignored(play, stack, monkeypatch):
    hook, proxy = play(Hook), stack.enter_context(StandIn())
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    hook.refuse(200, headers={"Set-Cookie": "a=b"})
    for _ in range(2):
        hook.transport.send(hook.message())
    assert [request.headers["Cookie"] for request in hook.requests] == [None, None]
    assert not proxy.requests


def test_an_answer_is_read_only_up_to_the_limit(play):
    hook = play(Hook)
    hook.refuse(200, gzip.compress(bytes(5_000_000)), {"Content-Encoding": "gzip"})
    assert len(hook.transport.post(hook.address).content) == guard.MAX_ANSWER_LENGTH


@pytest.mark.parametrize("start", [b"X-Slow: ", b"Content-Length: 9999\r\n\r\n"])
def test_a_dripping_answer_meets_the_deadline(play, monkeypatch, start):
    monkeypatch.setattr(guard, "REQUEST_SECONDS", 0.2)
    hook = play(Hook)

    def drip(out):
        out.write(b"HTTP/1.1 200 OK\r\n" + start)
        while not hook.server.stopping.wait(0.01):
            out.write(b"x")

    hook.server.answer = lambda request: drip
    with pytest.raises(SendError, match="in time"):
        hook.transport.send(hook.message())


def test_certificates_are_checked_against_the_name(stack, monkeypatch, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority().issue_cert("hooks.test").configure_cert(context)
    authority().cert_pem.write_to_path(trusted := str(tmp_path / "ca.pem"))
    server = stack.enter_context(StandIn().use_tls(context))
    session = stack.enter_context(GuardedSession(guard.Client()))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: [(socket.AF_INET, 1, 6, "", ("127.0.0.1", server.port))])
    with pytest.raises(requests.exceptions.SSLError):
        session.post(f"https://hooks.test:{server.port}")
    monkeypatch.setenv("SSL_CERT_FILE", trusted)
    assert session.post(f"https://hooks.test:{server.port}").text == "ok"
    with pytest.raises(requests.exceptions.SSLError):
        session.post(f"https://other.test:{server.port}")


def test_with_no_setting_the_authorities_are_those_of_certifi(stack, client, monkeypatch, tmp_path):
    """The libcurl in pycurl's wheel cannot know where this system keeps its own."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority().issue_cert("127.0.0.1").configure_cert(context)
    (bundle := tmp_path / "bundle.pem").write_bytes(certifi.contents().encode() + authority().cert_pem.bytes())
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setattr(certifi, "where", lambda: str(bundle))
    server = stack.enter_context(StandIn().use_tls(context))
    assert client.request(f"https://127.0.0.1:{server.port}", {}, b"").content == b"ok"


@pytest.fixture
def client(stack):
    return stack.enter_context(closing(guard.Client()))


def test_a_name_is_checked_again_while_its_connection_is_kept(stack, client, monkeypatch):
    monkeypatch.setattr(guard, "ADDRESS_SECONDS", 0)
    server, addresses = stack.enter_context(StandIn()), iter(["127.0.0.1", "127.0.0.1", "127.0.0.2"])
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: [(socket.AF_INET, 1, 6, "", (next(addresses), 0))])
    url = f"http://localhost:{server.port}"
    assert [client.request(url, {}, b"").content for _ in range(2)] == [b"ok", b"ok"]
    with pytest.raises(guard.InvalidIPAddress):
        client.request(url, {}, b"")
    assert (len(server.requests), len({request.port for request in server.requests})) == (2, 1)


def test_a_request_that_gets_no_answer_on_a_kept_connection_is_not_repeated_unseen(play):
    hook = play(Hook)
    hook.transport.send(hook.message())
    hook.hang_up()
    with pytest.raises(SendError, match="connection failed: No HTTP answer came"):
        hook.transport.send(hook.message())
    assert len(hook.requests) == 2


def test_a_refused_connection_says_so(play):
    hook = play(Hook)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(SendError, match="connection failed: Connection refused"):
            hook.transport.post(f"http://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize("value", ["a\r\nX-Other: b", "a\nb", "a\0b", "世界"])
def test_a_header_that_http_cannot_carry_is_refused(play, value):
    hook = play(Hook)
    with pytest.raises(SendError, match="cannot carry"):
        hook.transport.post(hook.address, headers={"Authorization": value})
    assert not hook.requests


def test_a_login_in_the_url_is_sent_there_only_and_bodies_and_paths_arrive_whole(stack, client):
    server, body = stack.enter_context(StandIn()), bytes(range(256)) * 5000
    client.request(server.url.replace("//", "//ada:p%40ss@") + "/grüß e?a=b#c", {}, body)
    client.request(server.url, {})
    assert [
        (each.path, each.headers["Authorization"], each.headers["Expect"], each.body) for each in server.requests
    ] == [
        ("/gr%C3%BC%C3%9F%20e?a=b", basic("ada", "p@ss"), None, body),
        ("/", None, None, b""),
    ]


@pytest.mark.parametrize(
    ("written", "content"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\nok", b"ok"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", b"ok"),
        (b"HTTP/1.1 103 Hints\r\nLink: a\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", b"ok"),
        (b"HTTP/1.1 200 OK\r\nContent-Encoding: utf-8\r\nContent-Length: 2\r\n\r\nok", b""),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok", None),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", None),
        (b"HTTP/1.1 100 Continue\r\n\r\n", None),
        (b"220 mail.test ESMTP\r\n", None),
    ],
)
def test_only_a_whole_answer_counts_however_the_server_ends_it(stack, client, monkeypatch, tmp_path, written, content):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority().issue_cert("127.0.0.1").configure_cert(context)
    authority().cert_pem.write_to_path(trusted := str(tmp_path / "ca.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", trusted)
    server = stack.enter_context(StandIn(lambda request: lambda out: out.write(written)).use_tls(context))
    url = f"https://127.0.0.1:{server.port}"
    if content is None:
        with pytest.raises(requests.RequestException):
            client.request(url, {}, b"")
    else:
        answer = client.request(url, {}, b"")
        assert (answer.status_code, answer.content, answer.headers.get("Link")) == (200, content, None)


def test_names_that_take_turns_are_each_checked_once(stack, client, monkeypatch):
    monkeypatch.setattr(guard, "ADDRESS_SECONDS", 3600)
    server = stack.enter_context(StandIn())
    unasked = {"a.test": "127.0.0.1", "b.test": "127.0.0.1", "c.test": "127.0.0.9"}
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: [(2, 1, 6, "", (unasked.pop(host), 0))])
    hosts = [f"{name}.test:{server.port}" for name in "abab"]
    for host in hosts:
        client.request(f"http://{host}", {}, b"")
    with pytest.raises(guard.InvalidIPAddress):
        client.request(f"http://c.test:{server.port}", {}, b"")
    assert [request.headers["Host"] for request in server.requests] == hosts


@pytest.mark.parametrize("host", ["127.0.0.2", "0x7f.2", "2130706434", "%31%32%37.0.0.2", "a.test:{port}\\@127.0.0.2"])
def test_only_the_checked_address_is_reached_however_libcurl_reads_the_url(stack, client, monkeypatch, tmp_path, host):
    server = stack.enter_context(StandIn())
    other = stack.enter_context(socket.create_server(("127.0.0.2", server.port)))
    other.setblocking(False)
    (tmp_path / ".netrc").write_text("default login ada password secret")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(guard, "filter_host", lambda *args, **options: "127.0.0.1")

    client.request(f"http://{host}:{{port}}/".format(port=server.port), {}, b"")

    assert ["Authorization" in request.headers for request in server.requests] == [False]
    with pytest.raises(BlockingIOError):
        other.accept()
