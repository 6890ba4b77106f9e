import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.jobs import batches
from leases.models import Lease
from tests.core.transfer.imports.conftest import run  # noqa: F401
from tests.factories import LeaseFactory, ReminderFactory, ResourceFactory, UserFactory, prefer
from tests.leases.steps import DAY
from tests.support.api import fields_in


@pytest.fixture
def ada():
    return UserFactory(name="Ada", email="ada@example.com", external_id="ada")


@pytest.fixture
def bo():
    return UserFactory(name="Bo", email="bo@example.com", external_id="bo")


@pytest.fixture
def hand_over(api, ada, bo):
    return lambda expect=200, **body: api.post(
        "/users/external:ada/hand-over", {"to_id": "external:bo", **body}, expect=expect
    )


def told(mailbox):
    return sorted(message.recipient for message in mailbox.messages)


def test_everything_that_they_look_after_moves_and_what_they_hold_only_on_request(api, ada, bo, hand_over, policy_with):
    managed, held = LeaseFactory(manager=ada), LeaseFactory(holder=ada)
    policy = policy_with(also_notify_ids=[ada.id, bo.id])
    reminder = ReminderFactory(repeat_minutes=10, escalate_to_id=ada.id)
    own = ReminderFactory(user=bo, repeat_minutes=10, escalate_to_id=ada.id)
    answer = hand_over()
    assert answer["moved"] == {"leases": 1, "held_leases": 0, "policies": 1, "escalations": 1, "front_desk": 0}
    assert answer["warnings"] == ["Not moved: 1 reminder's escalation. Someone else has to take these."]
    assert api.get(f"/leases/{managed.id}", expect=200)["manager_id"] == str(bo.id)
    assert api.get(f"/leases/{held.id}", expect=200)["holder_id"] == str(ada.id)
    assert api.get(f"/notice-policies/{policy.id}", expect=200)["also_notify_ids"] == [str(bo.id)]
    assert api.get(f"/reminders/{reminder.id}", expect=200)["escalate_to_id"] == str(bo.id)
    assert api.get(f"/reminders/{own.id}", expect=200)["escalate_to_id"] == str(ada.id)

    assert {name for name, count in hand_over(include_held=True)["moved"].items() if count} == {"held_leases"}
    assert api.get(f"/leases/{held.id}", expect=200)["holder_id"] == str(bo.id)


def test_nobody_unfit_takes_over(api, bo, hand_over):
    assert fields_in(hand_over(400, to_id="external:ada")) == fields_in(hand_over(400, to_id="external:x")) == ["to_id"]
    api.patch(f"/users/{bo.id}", {"is_active": False}, expect=200)
    assert "not active" in str(hand_over(400))


def test_what_the_caller_may_not_move_is_named(api_with, ada, bo):
    ReminderFactory(repeat_minutes=10, escalate_to_id=ada.id)
    answer = api_with("lease:write").post(f"/users/{ada.id}/hand-over", {"to_id": bo.id}, expect=200)
    assert "reminder:write" in answer["warnings"][0]


@pytest.mark.parametrize("role", ["manager", "named"])
def test_a_waiting_notice_goes_to_the_new_person_only(role, ada, hand_over, policy_with, clock, sweep, mailbox):
    prefer(ada, digests={"leases": {"frequency": "weekly"}})
    policy = policy_with(notice_seconds=[30 * DAY], also_notify_ids=[ada.id] * (role == "named"))
    LeaseFactory(holder=None, manager=ada if role == "manager" else None, policy=policy, duration_seconds=31 * DAY)
    clock.advance(days=1)
    sweep()
    assert not mailbox.messages
    hand_over()
    clock.advance(days=8)
    sweep()
    assert told(mailbox) == ["bo@example.com"]


@pytest.mark.parametrize("had_it", [False, True])
def test_the_last_warning_reaches_the_new_person_once(had_it, ada, bo, hand_over, policy_with, clock, sweep, mailbox):
    policy = policy_with(notice_seconds=[30 * DAY], also_notify_ids=[bo.id] * had_it)
    LeaseFactory(holder=None, manager=ada, policy=policy, duration_seconds=31 * DAY)
    clock.advance(days=1)
    sweep()
    hand_over()
    sweep()
    assert told(mailbox) == ["ada@example.com", "bo@example.com"]


def test_a_waiting_escalation_goes_to_the_new_person(ada, owner, hand_over, clock, sweep, mailbox):
    prefer(ada, quiet_hours={"start": f"{clock.ahead(hours=0):%H:%M}", "end": f"{clock.ahead(hours=9):%H:%M}"})
    ReminderFactory(user=owner, channels=["email"], repeat_minutes=10, repeat_limit=1, escalate_to_id=ada.id)
    for minutes in (60, 10, 10):
        clock.advance(minutes=minutes)
        sweep()
    hand_over()
    sweep()
    clock.advance(days=1)
    sweep()
    assert [each for each in told(mailbox) if each != owner.email] == ["bo@example.com"]


def test_the_api_warns_of_what_is_left_and_a_deleted_person_can_still_hand_over(api, ada, bo):
    lease = LeaseFactory(manager=ada)
    api.post(
        "/payments", {"lease_id": lease.id, "due_date": "2040-01-01", "amount": "5", "currency": "EUR"}, expect=201
    )
    api.delete(f"/leases/{lease.id}", expect=204)
    [warning] = api.patch(f"/users/{ada.id}", {"is_active": False}, expect=200)["warnings"]
    assert "1 managed lease" in warning
    assert api.delete(f"/users/{ada.id}").headers["Duebell-Warning"] == warning
    assert api.post(f"/users/{ada.id}/hand-over", {"to_id": bo.id}, expect=200)["moved"]["leases"] == 1
    assert Lease.objects.get().manager == bo


def test_more_leases_take_no_more_queries(api, ada, hand_over, clock):
    resource, counts = ResourceFactory(exclusive=False), []
    for size in (1, 3, 40):
        item = {"resource_id": resource.id, "manager_id": ada.id, "ends_at": clock.ahead(days=9)}
        api.post("/leases/bulk", {"items": [item] * size}, expect=200)
        with CaptureQueriesContext(connection) as queries:
            assert hand_over()["moved"]["leases"] == size
        counts.append(len(queries))
    assert counts[1] == counts[2]


LIST = "Lease ID,Unit,Tenant,Tenant Email,End,Manager Email\nA,Van,Ada,ada@example.com,2040-01-31,ada@example.com\n"
MORE = LIST + "B,Car,,,2040-01-31,ada@example.com\n"


@pytest.mark.parametrize("has_left", [False, True])
def test_a_later_import_does_not_undo_it(has_left, api, ada, bo, hand_over, run, clock):  # noqa: F811
    run("leases", LIST)
    hand_over(include_held=True)
    api.patch(f"/users/{ada.id}", {"is_active": not has_left}, expect=200)
    clock.advance(days=1)
    summary = run("leases", MORE)
    assert summary.counts == {"unchanged": 1, "created": 1}
    assert "Ada has handed over to Bo. The import does not undo that (row 2)." in summary["warnings"]
    old, new = Lease.objects.order_by("id")
    assert (old.holder, old.manager, new.manager) == (bo, bo, bo if has_left else ada)


def test_handing_back_ends_that(api, ada, bo, hand_over, run):  # noqa: F811
    run("leases", LIST)
    hand_over()
    api.post(f"/users/{bo.id}/hand-over", {"to_id": ada.id}, expect=200)
    api.patch(f"/leases/{Lease.objects.get().id}", {"manager_id": bo.id}, expect=200)
    run("leases", LIST)
    assert Lease.objects.get().manager == ada


def test_deactivating_offers_it_and_the_page_works_in_steps(console, ada, bo, monkeypatch):
    LeaseFactory.create_batch(3, manager=ada, duration_seconds=9 * DAY)
    asking = console.post("/admin/accounts/user/", {"action": "deactivate", "_selected_action": ada.id}).text
    assert "Ada still has 3 managed leases" in asking
    url = re.search(r'href="([^"]+hand-over/[^"]*)"', asking)[1]
    assert console.get(url).context["form"]["deactivate"].value()
    assert "Choose someone else" in console.post(url, {"to": ada.id}).text

    monkeypatch.setattr("accounts.admin.hand_over.STEP_SECONDS", 0)
    monkeypatch.setattr(batches, "BATCH_SIZE", 2)
    response = console.post(url, {"to": bo.id, "deactivate": "on"})
    assert "2 of 3 moved" in response.text
    while "data-continue" in response.text:
        state = {field.name: field.value() for field in response.context["form"] if field.value() is not None}
        response = console.post(url, state, follow=True)
    assert "Bo took over 3 managed leases from Ada." in response.text
    ada.refresh_from_db()
    assert not ada.is_active


def test_the_second_person_of_a_deadline_is_replaced(api, ada, bo, hand_over, policy_with, clock, sweep, mailbox):
    prefer(ada, digests={"leases": {"frequency": "weekly"}})
    policy = policy_with(notice_seconds=[30 * DAY], escalate_to_id=ada.id)
    LeaseFactory(holder=None, policy=policy, duration_seconds=62 * DAY, notice_period="P30D", renewal_term="P1Y")
    clock.advance(days=4)
    sweep()
    assert hand_over()["moved"]["policies"] == 1
    clock.advance(days=8)
    sweep()
    assert told(mailbox) == ["bo@example.com"]
    assert api.get(f"/notice-policies/{policy.id}", expect=200)["escalate_to_id"] == str(bo.id)
