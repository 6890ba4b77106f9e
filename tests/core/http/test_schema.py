"""Schemathesis over every route. SCHEMA_EXAMPLES=100 goes deeper than the usual run."""

import os
import re
from collections import Counter

import pytest
import requests
import schemathesis
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.core.transport import Response
from schemathesis.specs.openapi import checks

from core.api.docs import openapi
from core.http.responses import json_response
from tests.support.api import body_of

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", "3"))
CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]


def call(api, route, case, grounded):
    """Generated ids name nothing, so a grounded call takes its path, and the ids in its body, from a good one."""
    options = case.as_transport_kwargs(base_url="http://testserver")
    body = options.get("json")
    if grounded:
        options["url"] = f"http://testserver/api/v1{route.path}"
        if route.query:
            options["params"] = route.query | (options.get("params") or {})
        if isinstance(body, dict):
            ids = ("_id", "_ids")
            made_up = {name: value for name, value in body.items() if not name.endswith(ids)}
            options["json"] = route.body | made_up
    if str((options.get("params") or {}).get("wait_seconds")).isdigit():
        options["params"]["wait_seconds"] = 0  # An answer that is held back is read in tests of its own.
    headers = {name: value for name, value in case.headers.items() if not grounded and name != "Authorization"}
    body = {"data": route.raw} if grounded and route.raw else {"json": options.get("json")}
    return send(api, route, headers, url=options["url"], params=options.get("params"), **body)


def send(api, route, headers, **options):
    request = requests.Request(route.method, **options).prepare()
    with transaction.atomic():
        answer = api.client.generic(route.method, request.path_url, request.body or "", headers=headers)
        content = body_of(answer)
        transaction.set_rollback(True)
    listed = {name.lower(): [value] for name, value in answer.items()}
    return Response(answer.status_code, listed, content, request, elapsed=0, verify=False)


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_file(json_response(openapi()).content.decode())


def test_a_good_request_to_each_route_is_answered_as_the_schema_says(api, routes, schema):
    """A few generated requests may all be refused, which would leave the route's real answer unchecked."""
    faults = []
    for route in routes:
        url, body = f"http://testserver/api/v1{route.path}", {"data": route.raw} if route.raw else {"json": route.body}
        response = send(api, route, {}, url=url, params=route.query, **body)
        named = dict.fromkeys(re.findall(r"{(\w+)}", route.pattern), "x")  # Only reports of a fault show them.
        case = schema[f"/api/v1{route.pattern}"][route.method].Case(path_parameters=named)
        try:
            assert response.status_code == route.status
            case.validate_response(response, checks=CHECKS)
        except (AssertionError, FailureGroup) as fault:
            faults.append(f"{route.method} {route.pattern} {getattr(fault, 'exceptions', fault)!s:.500}")
    assert not faults, "\n".join(faults)


def test_no_generated_request_gets_a_500_or_an_answer_that_differs_from_the_schema(api, routes, schema):
    api.client.raise_request_exception = False
    faults, statuses = {}, Counter()

    def attempt(route, case, grounded):
        response = call(api, route, case, grounded)
        statuses[response.status_code // 100] += 1
        try:
            assert response.status_code < 500
            case.validate_response(response, checks=CHECKS)
        except (AssertionError, FailureGroup) as fault:
            sent = f"{response.status_code} {response.request.path_url} {response.request.body!r:.500}"
            faults[route.method, route.pattern] = f"{route.method} {sent} {getattr(fault, 'exceptions', '')!s:.500}"

    def explore(route):
        operation = schema[f"/api/v1{route.pattern}"][route.method]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]))
        def run(case):
            attempt(route, case, grounded=True)
            attempt(route, case, grounded=False)

        run()

    for route in routes:
        explore(route)
    assert not faults, "\n".join(faults.values())
    assert statuses[2] > len(routes)
