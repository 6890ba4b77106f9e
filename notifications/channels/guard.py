"""The one way out over HTTP: public addresses only, no redirects or proxies, and bounds on time and size.

The requests are made by libcurl, which takes a twentieth of the processor time that `requests` does.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

import certifi
import pycurl
import requests
from django.conf import settings
from requests.structures import CaseInsensitiveDict
from requests_hardened.ip_filter import InvalidIPAddress, filter_host

CONNECT_SECONDS = 5.0
REQUEST_SECONDS = 15.0  # From the start of a request to the last byte of its answer.
MAX_ANSWER_LENGTH = 64 * 1024  # The rest is never read.
ADDRESS_SECONDS = 5.0  # How long a name's checked address is used before the name is looked up again.
PRIVATE = "The address is on a private network that ALLOWED_PRIVATE_NETWORKS does not list."
MALFORMED = "This is not a full http:// or https:// URL."
# Site-local and IPv4-compatible addresses are deprecated, so Python calls them public. Networks still route them.
ALSO_PRIVATE = (ip_network("fec0::/10"), ip_network("::/96"))

_LINE_BREAK = re.compile(rb"[\r\n\0]")
_OPTIONS: dict[int, str | int] = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.SSLVERSION: pycurl.SSLVERSION_TLSv1_2,  # Or later.
    pycurl.PROXY: "",  # Or the environment's would be used.
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
    pycurl.USERAGENT: "Duebell",
    pycurl.ACCEPT_ENCODING: "gzip, deflate",
    pycurl.CONNECTTIMEOUT_MS: int(CONNECT_SECONDS * 1000),
    pycurl.MAXCONNECTS: 10,
    pycurl.NOSIGNAL: 1,  # Signals are not safe among threads.
}
_TLS_ERRORS = (pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE)


class _Target(NamedTuple):
    url: str  # Quoted, and without a login.
    host: str
    login: str  # The Authorization header that the URL's login makes, if it has one.


@lru_cache(maxsize=1024)
def _target(url: str) -> _Target:
    request = requests.Request("POST", url).prepare()
    parts = urlsplit(request.url or "")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise requests.exceptions.InvalidURL
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{request.path_url}"
    return _Target(url, parts.hostname, str(request.headers.get("Authorization", "")))


def _checked_address(host: str) -> str:
    """Look a name up, and raise `InvalidIPAddress` unless requests may go to its address."""
    try:
        address = ip_address(filter_host(host, 443, allow_loopback=False).strip("[]"))
        is_private = any(address in network for network in ALSO_PRIVATE)
    except InvalidIPAddress as refusal:
        address, is_private = refusal.args[0], True
    if is_private and not any(address in ip_network(network) for network in settings.ALLOWED_PRIVATE_NETWORKS):
        raise InvalidIPAddress(address)
    return f"[{address}]" if address.version == 6 else str(address)


def check_url(url: str) -> None:
    """Raise `ValueError` for a URL that a send would refuse. No connection is opened."""
    try:
        _checked_address(_target(url).host)
    except InvalidIPAddress:
        raise ValueError(PRIVATE) from None
    except requests.ConnectionError:
        pass  # The name may resolve later, and it is checked again before sending.
    except ValueError:
        raise ValueError(MALFORMED) from None


@dataclass
class Answer:
    url: str
    request_headers: Mapping[str, str]
    status_code: int
    header_lines: list[bytes]
    content: bytes

    @cached_property
    def headers(self) -> CaseInsensitiveDict[str]:
        """They are parsed on demand, as a success seldom needs them."""
        headers: CaseInsensitiveDict[str] = CaseInsensitiveDict()
        for line in self.header_lines:
            name, colon, value = line.decode("latin-1").partition(":")
            if name.startswith("HTTP/"):
                headers.clear()  # Those so far belonged to an interim answer.
            elif colon:
                headers[name] = value.strip()
        return headers

    @property
    def is_redirect(self) -> bool:
        return self.status_code in (301, 302, 303, 307, 308) and "Location" in self.headers


class Client:
    """It keeps its connections, and is for one thread at a time."""

    def __init__(self, *, max_length: int = MAX_ANSWER_LENGTH, seconds: float | None = None) -> None:
        self._max_length, self._seconds = max_length, seconds
        self._curl: pycurl.Curl | None = None
        self._addresses: dict[str, str] = {}
        self._recheck_at = 0.0
        self._is_sent = False
        self._header_lines: list[bytes] = []
        self._content = bytearray()

    def request(self, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Answer:
        """POST the body, or GET without one. Raise `ValueError`, or one of the errors of `requests`."""
        deadline = monotonic() + (self._seconds or REQUEST_SECONDS)
        target = _target(url)
        if target.login:
            headers = {**headers, "Authorization": target.login}
        lines = [f"{name}: {value}".encode("latin-1") for name, value in headers.items()]
        if _LINE_BREAK.search(b"".join(lines)):
            raise requests.exceptions.InvalidHeader
        curl = self._aimed_at(target.host)
        curl.setopt(pycurl.URL, target.url)
        curl.setopt(pycurl.HTTPHEADER, [*lines, b"Expect:"])  # Or a large body would wait for a go-ahead.
        if body is None:
            curl.setopt(pycurl.HTTPGET, 1)
        else:
            curl.setopt(pycurl.POSTFIELDS, body)
        curl.setopt(pycurl.TIMEOUT_MS, max(1, int((deadline - monotonic()) * 1000)))
        self._is_sent = False
        self._header_lines.clear()
        self._content.clear()
        code = pycurl.E_OK
        try:
            curl.perform()
        except pycurl.error as error:
            code = int(error.args[0])
        status = curl.getinfo(pycurl.RESPONSE_CODE)
        answer = Answer(url, headers, status, self._header_lines.copy(), bytes(self._content))
        if code and not self._is_usable(answer, code):
            del self._addresses[target.host]  # The name may have moved.
            raise self._failure(code, curl.getinfo(pycurl.OS_ERRNO))
        return answer

    def close(self) -> None:
        """A later request opens new connections."""
        if self._curl:
            self._curl.close()
        self._curl = None

    def _aimed_at(self, host: str) -> pycurl.Curl:
        """The handle, set to connect to the host's checked address whatever the URL says. It looks up no names."""
        if monotonic() >= self._recheck_at:
            self._addresses, self._recheck_at = {}, monotonic() + ADDRESS_SECONDS
        if not self._curl or host not in self._addresses:
            self._addresses[host] = _checked_address(host)
            self._curl = self._curl or self._open()
            trusted = os.environ.get("SSL_CERT_FILE") or certifi.where()  # As for SMTP, for a private authority.
            self._curl.setopt(pycurl.CAPATH if Path(trusted).is_dir() else pycurl.CAINFO, os.fsencode(trusted))
        self._curl.setopt(pycurl.CONNECT_TO, [f"::{self._addresses[host]}:"])
        return self._curl

    def _open(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        for option, value in _OPTIONS.items():
            curl.setopt(option, value)
        curl.unsetopt(pycurl.CAINFO)
        curl.unsetopt(pycurl.CAPATH)
        curl.setopt(pycurl.PREREQFUNCTION, self._send_once)
        curl.setopt(pycurl.HEADERFUNCTION, self._header_lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, self._keep)
        return curl

    def _send_once(self, *addresses: object) -> int:
        """libcurl repeats a request when a kept connection closes unanswered. That repeat would be on no record."""
        is_repeat, self._is_sent = self._is_sent, True
        return pycurl.PREREQFUNC_ABORT if is_repeat else pycurl.PREREQFUNC_OK

    def _keep(self, chunk: bytes) -> int:
        """Keep what fits. Taking less than the whole chunk ends the transfer."""
        kept = chunk[: self._max_length - len(self._content)]
        self._content += kept
        return len(kept)

    def _is_usable(self, answer: Answer, code: int) -> bool:
        """Whether an answer stands although libcurl stopped early."""
        if answer.status_code < 200 or answer.header_lines[-1].strip():
            return False
        if code == pycurl.E_RECV_ERROR:  # Many servers end a body of unstated length without TLS's closing notice.
            return "Content-Length" not in answer.headers and "Transfer-Encoding" not in answer.headers
        return code == pycurl.E_BAD_CONTENT_ENCODING or len(answer.content) == self._max_length

    def _failure(self, code: int, errno: int) -> requests.RequestException:
        """libcurl's own words are left out, as they can quote the URL."""
        if code in _TLS_ERRORS:
            return requests.exceptions.SSLError()
        if code == pycurl.E_OPERATION_TIMEDOUT:
            return requests.ReadTimeout() if self._is_sent else requests.ConnectTimeout()
        if code == pycurl.E_URL_MALFORMAT:
            return requests.exceptions.InvalidURL()
        if self._content or code == pycurl.E_PARTIAL_FILE:
            return requests.exceptions.ChunkedEncodingError("The answer was cut off")
        return requests.ConnectionError(os.strerror(errno) if errno else "No HTTP answer came")
