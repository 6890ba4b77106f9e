"""The guarded client in the shape of a `requests` session, for libraries that take one."""

import io
from typing import Any

import requests
from django.utils.encoding import force_str
from requests.adapters import BaseAdapter
from requests.utils import get_encoding_from_headers

from notifications.channels.guard import Answer, Client


class Response(requests.Response):
    def __init__(self, request: requests.PreparedRequest, answer: Answer) -> None:
        super().__init__()
        self.request, self.answer = request, answer
        self.url, self.status_code, self.headers = answer.url, answer.status_code, answer.headers
        self.encoding, self.raw = get_encoding_from_headers(answer.headers), io.BytesIO(answer.content)


class GuardedSession(requests.Session):
    def __init__(self, client: Client) -> None:
        super().__init__()
        self.trust_env = False
        self.headers.clear()  # The client has its own.
        self.mount("http://", adapter := _Adapter(client))
        self.mount("https://", adapter)

    def get_redirect_target(self, resp: requests.Response) -> None:
        return None


class _Adapter(BaseAdapter):
    def __init__(self, client: Client) -> None:
        self._client = client

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        if request.method not in ("GET", "POST"):
            raise ValueError(f"The guarded client makes no {request.method} requests.")
        body: Any = (request.body or b"") if request.method == "POST" else None
        headers = {name: force_str(value, "latin-1") for name, value in request.headers.items()}
        answer = self._client.request(request.url or "", headers, body.encode() if isinstance(body, str) else body)
        return Response(request, answer)

    def close(self) -> None:
        self._client.close()
