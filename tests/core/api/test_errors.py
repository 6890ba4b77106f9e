import json
import logging

import pytest
from django.db import OperationalError

from accounts.services import users
from core.observe.logs import JsonFormatter
from tests.support.api import Api, fields_in


def failing_with(error):
    def fail(*args, **kwargs):
        raise error

    return fail


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("POST", "/users", {"name": 5}, 400, "invalid"),
        ("POST", "/users", [], 400, "invalid"),
        ("GET", "/users/00000000-0000-0000-0000-000000000000", None, 404, "not_found"),
        ("GET", "/users/not-an-id", None, 404, "not_found"),
        ("GET", "/users/", None, 404, "not_found"),
        ("DELETE", "/users", None, 405, "method_not_allowed"),
    ],
)
def test_every_refusal_has_the_same_shape(api, method, path, body, status, code):
    response = api.call(method, path, body)
    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (status, code)
    assert set(error) == {"code", "message", "details", "request_id"}
    assert error["request_id"] == response["X-Request-ID"]


@pytest.mark.parametrize("secret", [None, "dbk_unknown", "not.a.token"])
def test_a_missing_or_wrong_credential_is_a_401_with_a_challenge(db, secret):
    response = Api(secret).get("/users")
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_a_missing_scope_is_named(api_with):
    assert "user:write" in api_with("user:read").post("/users", {}, expect=403)["error"]["message"]


def test_a_wrong_method_is_told_the_right_ones(api):
    assert set(api.delete("/users")["Allow"].split(", ")) == {"GET", "HEAD", "POST"}


def test_unknown_and_bad_fields_are_all_named_at_once(api):
    error = api.post("/users", {"nmae": "Ada", "timezone": "Mars/Olympus", "name": "x" * 201}, expect=400)
    assert fields_in(error) == ["nmae", "timezone", "name"]


def test_an_unknown_query_parameter_is_named(api):
    assert fields_in(api.get("/users", limit=5, expect=400)) == ["limit"]


@pytest.mark.parametrize(
    "body", [b"{", b"\xff", b'{"name": "\\ud800"}', b'{"name": "\xff"}', b"NaN", b"1e999", b"[" * 100_000]
)
def test_a_body_that_is_not_json_is_a_400(api, body):
    response = api.client.post("/api/v1/users", body, "application/json")
    assert (response.status_code, response.json()["error"]["code"]) == (400, "malformed_json")


def test_a_whole_number_too_large_to_store_is_refused_and_not_rounded(api):
    assert fields_in(api.post("/users", {"metadata": {"serial": 2**64 + 1}}, expect=400)) == ["metadata"]


def test_a_body_over_the_limit_is_a_413(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert api.post("/users", {"name": "x" * 150}, expect=413)["error"]["code"] == "too_large"


def test_a_query_string_with_too_many_parameters_is_refused(api):
    api.get("/users", expect=413, **{f"p{n}": n for n in range(1001)})


def test_a_database_that_is_away_is_a_503_that_says_when_to_return(api, monkeypatch):
    monkeypatch.setattr(users, "create_users", failing_with(OperationalError("gone")))
    response = api.post("/users", {})
    assert (response.status_code, response["Retry-After"]) == (503, "2")


def test_a_fault_of_ours_is_a_500_and_neither_answer_nor_log_quotes_it(api, monkeypatch, caplog):
    monkeypatch.setattr(users, "create_users", failing_with(RuntimeError("ada@example.com")))
    api.client.raise_request_exception = False
    monkeypatch.setattr(caplog.handler, "formatter", JsonFormatter())
    with caplog.at_level(logging.ERROR):
        error = api.post("/users", {}, expect=500)["error"]
    line = json.loads(caplog.text.splitlines()[0])
    assert (line["error"], line["request_id"]) == ("RuntimeError", error["request_id"])
    assert "ada@example.com" not in caplog.text + str(error)


@pytest.mark.parametrize(("given", "kept"), [("trace-12345678", True), ("short", False), ("two words here", False)])
def test_a_callers_request_id_is_kept_if_it_is_plain(api, given, kept):
    assert (api.get("/users", headers={"X-Request-ID": given})["X-Request-ID"] == given) is kept


def test_a_missing_page_outside_the_api_is_html(client, db):
    response = client.get("/nowhere")
    assert (response.status_code, response["Content-Type"]) == (404, "text/html; charset=utf-8")


@pytest.mark.parametrize(("path", "hint"), [("/users/", "trailing slash"), ("/templates/invoice", "/api/docs")])
def test_an_unknown_route_gets_the_hint_that_fits(api, path, hint):
    assert hint in api.get(path, expect=404)["error"]["message"]
