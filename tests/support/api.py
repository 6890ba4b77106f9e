import json

from django.test import Client


class Api:
    """Calls /api/v1 with one credential. `expect` checks the status and returns the JSON in place of the response."""

    def __init__(self, secret=None):
        self.secret = secret
        self.client = Client(headers={"Authorization": f"Bearer {secret}"} if secret else {})

    def call(self, method, path, body=None, *, expect=None, headers=None, **query):
        data = body if isinstance(body, bytes) else "" if body is None else json.dumps(body, default=as_json)
        query = {name: value if isinstance(value, str | int) else as_json(value) for name, value in query.items()}
        response = self.client.generic(
            method, f"/api/v1{path}", data, "application/json", headers=headers, query_params=query
        )
        if expect is None:
            return response
        assert response.status_code == expect, response.content.decode()
        return response.json() if response.content else None

    def upload(self, name, data, content_type="", *, expect=201):
        response = self.client.generic("POST", "/api/v1/files", data, content_type, query_params={"name": name})
        assert response.status_code == expect, response.content.decode()
        return response.json()

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def put(self, path, body=None, **options):
        return self.call("PUT", path, body, **options)

    def patch(self, path, body=None, **options):
        return self.call("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)


def as_json(value):
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def fields_in(error):
    """The fields that an error's details name."""
    return [detail["field"] for detail in error["error"]["details"]]


def body_of(response):
    """An event stream has no end, and is read in tests of its own."""
    return b"" if getattr(response, "is_async", False) else response.getvalue()
