"""Calls to the API, and the two ways in which one fails."""

from typing import Any

import requests


class UnreachableError(Exception):
    """The same call may work later."""


class RefusedError(Exception):
    def __init__(self, status: int, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.status, self.code = status, error["code"]


class Client:
    def __init__(self, url: str, key: str) -> None:
        self.url, self._key = url.rstrip("/").removesuffix("/api/v1"), key

    def call(self, method: str, path: str, *, timeout: float = 15, **options: Any) -> Any:
        url = f"{self.url}/api/v1{path}"
        try:
            response = requests.request(method, url, auth=self._sign, timeout=timeout, allow_redirects=False, **options)
        except requests.RequestException as error:
            raise UnreachableError(f"{self.url} cannot be reached ({type(error).__name__}).") from None
        status = response.status_code
        if status >= 500 or status in (408, 429):
            raise UnreachableError(f"{self.url} answers with status {status}.")
        if response.is_redirect:
            raise UnreachableError(f"{self.url} redirects to {response.headers['Location']}. Check DUEBELL_URL.")
        try:
            if not response.ok:
                raise RefusedError(status, response.json()["error"])
            return None if status == 204 else response.json()
        except (ValueError, KeyError, TypeError):
            raise UnreachableError(f"{self.url} does not answer as Duebell does. Check DUEBELL_URL.") from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Given as `auth`, because a header would lose to an entry in ~/.netrc."""
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request
