import re
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver
from rest_framework import serializers

from core.api.archive import RestoreInput
from core.api.fields import UserId
from core.api.serializers import Input
from tests.factories import UserFactory
from tests.support.api import fields_in

# The name of a field that takes the id of something other than a user.
OTHER_THINGS = re.compile(r"(resource|policy|lease|source|parent|subject|attachment|file|logo|reminder|chain)(_id)?s?")


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, f"{prefix}{each.pattern}")
        else:
            yield f"{prefix}{each.pattern}"


def subclasses(cls):
    for each in cls.__subclasses__():
        yield from (each, *subclasses(each))


def test_every_field_that_takes_a_users_id_takes_an_external_one():
    assert list(routes())  # Loads every view, and so every serializer.
    fields = {}
    for serializer in subclasses(Input):
        for name, field in {} if serializer.__module__.startswith("tests") else serializer().fields.items():
            innermost = field
            while hasattr(innermost, "child"):
                innermost = innermost.child
            if (
                isinstance(innermost, serializers.UUIDField)
                and serializer is not RestoreInput
                and not OTHER_THINGS.fullmatch(name)
            ):
                fields[f"{serializer.__name__}.{name}"] = innermost
    assert "ReminderInput.recipients" in fields
    lacking = [name for name, field in fields.items() if not isinstance(field, UserId)]
    assert not lacking, "Make these a UserId. If one takes something other than a user, add it to OTHER_THINGS."


def test_every_path_that_takes_a_users_id_takes_an_external_one():
    assert set(re.findall(r"^api/.*(?:users|members)/<(\w+):", "\n".join(routes()), re.M)) == {"user"}


@pytest.fixture
def ada(db):
    return UserFactory(external_id="crm:Adä 1")


ADA = "external:crm:Adä 1"


def reminder(clock, **values):
    return {"title": "Call", "trigger_time": clock.ahead(hours=1), "channels": ["in_app"], **values}


def test_it_works_in_paths_bodies_lists_and_filters(api, ada, owner, clock):
    assert api.patch(f"/users/{ADA}", {"name": "Ada"}, expect=200)["id"] == str(ada.id)
    for route in ("devices", "inbox", "preferences"):
        api.get(f"/users/{ADA}/{route}", expect=200)
    made = api.post("/reminders", reminder(clock, user_id=ADA), expect=201)
    assert [each["id"] for each in api.get("/reminders", user_id=ADA, expect=200)["results"]] == [made["id"]]
    shared = api.post("/reminders", reminder(clock, user_id=owner.id, recipients=[ADA]), expect=201)
    assert shared["recipients"] == [str(ada.id)]
    policy = api.post("/notice-policies", {"name": "P", "also_notify_ids": [ADA, ada.id]}, expect=201)
    assert policy["also_notify_ids"] == [str(ada.id)]


def test_a_key_that_may_only_send_can_name_users_in_nested_items(api, api_with, ada, sweep):
    body = {"recipients": [{"user_id": ADA}], "channels": ["in_app"], "content": "Hello"}
    assert api_with("notification:send").post("/notifications/bulk", body).status_code < 300
    sweep()
    assert len(api.get(f"/users/{ada.id}/inbox", expect=200)["results"]) == 1


def test_a_bulk_call_pays_one_query_and_an_unknown_id_fails_its_item_alone(api, clock):
    users = [UserFactory(external_id=str(number)) for number in range(5)]

    def call(ids):
        with CaptureQueriesContext(connection) as queries:
            answer = api.post("/reminders/bulk", {"items": [reminder(clock, user_id=each) for each in ids]}, expect=200)
        return answer["results"], len(queries)

    call([users[0].id])
    _, plain = call([*(user.id for user in users), uuid4()])
    results, queries = call([*(f"external:{user.external_id}" for user in users), 'external:"x"'])
    assert queries == plain + 1
    assert [result["status"] for result in results] == [201] * 5 + [400]
    assert 'There is no user external:"x".' in results[-1]["error"]["message"]


def test_an_outsider_cannot_tell_which_ids_exist(api_as, ada, clock):
    stranger = api_as(UserFactory(external_id="mine"))

    def answers(name):
        responses = [
            stranger.get(f"/users/{name}"),
            stranger.get(f"/users/{name}/inbox"),
            stranger.get("/reminders", user_id=name),
            stranger.post("/reminders", reminder(clock, user_id=name)),
            stranger.post("/reminders", reminder(clock, recipients=[name])),
            stranger.post("/reminders/preview", {"trigger_time": clock.ahead(hours=1), "user_id": name}),
        ]
        return [
            (each.status_code, re.sub(r'"request_id":"[^"]*"', "", each.text).replace(name, "")) for each in responses
        ]

    assert answers(ADA) == answers("external:nobody")
    stranger.get("/users/external:mine/inbox", expect=200)


def test_a_deleted_users_id_and_an_imports_key_name_nobody(api, ada):
    UserFactory(external_id="row", id_space="import:leases")
    api.delete(f"/users/{ADA}", expect=204)
    for name in (ADA, "external:row"):
        api.get(f"/users/{name}", expect=404)


@pytest.mark.parametrize("name", ["42", "external:", "external:\0", "external:" + "x" * 256, 42])
def test_a_malformed_id_is_refused(api, name):
    error = api.post("/notifications", {"user_id": name, "channel": "in_app", "content": "Hello"}, expect=400)
    assert list(fields_in(error)) == ["user_id"]
