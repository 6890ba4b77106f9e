import threading

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from notifications.channels.server_slots import FIRST_SHARE, MAX_SHARE
from tests.support.api import fields_in
from tests.support.http import StandIn


@pytest.fixture
def receiver(stack):
    return stack.enter_context(StandIn())


@pytest.fixture
def hook(api, receiver):
    created = api.post("/webhooks", {"url": receiver.url, "event_types": ["notification.s*"]}, expect=201)
    return created | {"path": f"/webhooks/{created['id']}"}


def deliveries(api, hook, **query):
    return api.get(f"/webhooks/{hook['id']}/deliveries", expect=200, page_size=100, **query)["results"]


def verify(secret, request):
    return Webhook(secret).verify(request.body, dict(request.headers))


def test_wanted_events_arrive_signed_and_the_secret_is_shown_once(api, hook, receiver, send, sweep):
    read = send(channel="in_app")
    api.post(f"/notifications/{send()()['id']}/cancel", expect=200)
    sweep()
    [request] = receiver.requests
    event = verify(hook["secret"], request)
    assert (event["type"], event["data"]["id"]) == ("notification.sent", read()["id"])
    assert deliveries(api, hook)[0]["event"] == event
    assert b"whsec_" not in api.get(hook["path"]).content + api.get("/webhooks").content


def test_bad_settings_and_callers_are_refused(api, api_with, hook, receiver, settings):
    assert fields_in(api.patch(hook["path"], {"event_types": ["leese.*"]}, expect=400)) == ["event_types"]
    assert "lease.expired" in api.get("/webhooks/event-types", expect=200)["event_types"]
    api_with("notification:admin").get("/webhooks", expect=403)
    settings.ALLOWED_PRIVATE_NETWORKS = []
    assert fields_in(api.post("/webhooks", {"url": receiver.url}, expect=400)) == ["url"]


def test_the_old_secret_works_for_a_day_after_a_rotation(clock, api, hook, receiver, sweep):
    secret = api.post(f"{hook['path']}/rotate-secret", expect=200)["secret"]
    api.post(f"{hook['path']}/test", expect=202)
    sweep()
    assert verify(secret, receiver.requests[0]) == verify(hook["secret"], receiver.requests[0])
    clock.advance(hours=24)
    api.post(f"{hook['path']}/test", expect=202)
    sweep()
    assert verify(secret, receiver.requests[1])["type"] == "webhook.test"
    with pytest.raises(WebhookVerificationError):
        verify(hook["secret"], receiver.requests[1])


def test_only_410_switches_a_webhook_off_and_what_it_missed_can_be_replayed(clock, api, hook, receiver, sweep):
    replay = f"{hook['path']}/deliveries/{api.post(hook['path'] + '/test', expect=202)['id']}/replay"
    api.post(replay, expect=409)
    for status in (301, 401, 404, 500, 410):
        assert api.get(hook["path"], expect=200)["is_active"]
        receiver.always(status, "")
        sweep()
        clock.advance(hours=1)
    assert "switched off" in api.post(replay, expect=409)["error"]["message"]
    api.patch(hook["path"], {"is_active": True}, expect=200)
    receiver.always(204, "")
    for _ in range(2):
        api.post(replay, expect=202)
        sweep()
    assert [row["status"] for row in deliveries(api, hook)] == ["sent", "sent"]
    ids = [request.headers["webhook-id"] for request in receiver.requests]
    assert [ids.count(each) for each in dict.fromkeys(ids)] == [6, 1]
    assert len({request.body for request in receiver.requests}) == 1


def test_deleting_a_webhook_cancels_what_waits(api, hook):
    waiting = api.post(f"{hook['path']}/test", expect=202)
    api.delete(hook["path"], expect=204)
    assert api.get(f"/notifications/{waiting['id']}", expect=200)["status"] == "cancelled"


def test_an_endpoint_that_falls_silent_at_its_full_share_holds_up_no_other(clock, api, hook, receiver, stack, sweep):
    reached, in_time = threading.Event(), []
    receiver.answer = lambda request: reached.set() or (200, "")
    silent = stack.enter_context(StandIn())
    slow = api.post("/webhooks", {"url": silent.url}, expect=201)
    for count in (MAX_SHARE, 150):
        sweep()
        for _ in range(count):
            api.post(f"/webhooks/{slow['id']}/test", expect=202)
    silent.answer = lambda request: in_time.append(reached.wait(10)) or (200, "")
    clock.advance(seconds=1)
    api.post(f"{hook['path']}/test", expect=202)
    sweep()
    assert set(in_time) == {True}


def test_a_silent_endpoint_with_a_backlog_does_not_hold_up_another(clock, api, hook, receiver, stack, sweep):
    reached, in_time = threading.Event(), []
    silent = stack.enter_context(StandIn(lambda request: in_time.append(reached.wait(10)) or (200, "")))
    receiver.answer = lambda request: reached.set() or (200, "")
    slow = api.post("/webhooks", {"url": silent.url}, expect=201)
    for _ in range(80):
        api.post(f"/webhooks/{slow['id']}/test", expect=202)
    clock.advance(seconds=1)
    api.post(f"{hook['path']}/test", expect=202)
    sweep()
    assert in_time[:FIRST_SHARE] == [True] * FIRST_SHARE
    assert {row["attempts"] for row in deliveries(api, slow, status="pending")} == {0}
    for _ in range(10):
        clock.advance(minutes=30)
        sweep()
    assert len(deliveries(api, slow, status="sent")) == len(silent.requests) == 80
