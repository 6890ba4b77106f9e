import re

import pytest
from django.http import HttpResponse
from drf_spectacular.validation import validate_schema

from core.middleware import request_context


def test_the_schema_is_valid_and_states_the_conventions(client):
    schema = client.get("/api/schema").json()
    validate_schema(schema)
    create = schema["paths"]["/api/v1/users"]["post"]
    assert "Idempotency-Key" in [parameter["name"] for parameter in create["parameters"]]
    assert {"201", "4XX"} <= set(create["responses"])
    assert schema["components"]["schemas"]["UserInput"]["additionalProperties"] is False


def test_the_docs_page_loads_only_local_files_that_exist(client):
    sources = re.findall(r'(?:src|href)="([^"]+)"', client.get("/api/docs").content.decode())
    assert any("swagger-ui-bundle" in source for source in sources)
    for source in sources:
        assert source.startswith(("/static/", "/api/docs"))
        response = client.get(source)
        assert (response.status_code, bool(response.getvalue())) == (200, True)


@pytest.mark.parametrize(
    ("peer", "forwarded", "client_address", "secure"),
    [
        ("10.0.0.1", "198.51.100.1, 203.0.113.9, 10.0.0.2", "203.0.113.9", True),
        ("203.0.113.9", "198.51.100.1", "203.0.113.9", False),
    ],
)
def test_forwarding_headers_count_only_from_a_trusted_proxy(rf, settings, peer, forwarded, client_address, secure):
    settings.TRUSTED_PROXIES = ["10.0.0.0/8"]
    request = rf.get("/", REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https"})
    request_context(lambda request: HttpResponse())(request)
    assert (request.META["REMOTE_ADDR"], request.is_secure()) == (client_address, secure)
