import re

import pytest

from accounts.auth.scopes import Role
from accounts.models import User
from tests.factories import LeaseFactory, ResourceFactory, UserFactory

USERS = "/admin/accounts/user/"


@pytest.mark.parametrize("lookup", ["password__startswith", "password__regex", "password", "email_hash__gt"])
def test_a_list_cannot_be_asked_about_a_hash(log_in, lookup):
    assert log_in(Role.VIEWER).get(USERS, {lookup: "p"}).status_code == 400


def test_deleting_several_reports_only_those_that_went(log_in, owner):
    above = UserFactory(role=Role.ADMINISTRATOR)
    manager = log_in(Role.LEASE_MANAGER)
    chosen = {"action": "delete_selected", "_selected_action": [owner.id, above.id]}
    assert manager.post(USERS, chosen).status_code == 200
    assert not User.objects.exclude(deleted_at=None)
    page = manager.post(USERS, chosen | {"confirmed": "yes"}, follow=True)
    assert [str(message) for message in page.context["messages"]] == [
        f"{above}: This user has rights that you do not have.",
        "1 person deleted.",
    ]
    assert list(User.objects.exclude(deleted_at=None)) == [owner]


def test_deleting_a_whole_list_has_the_limit_of_other_actions(console, owner, outsider, monkeypatch):
    monkeypatch.setattr("core.admin.actions.MAX_SELECTED", 1)
    chosen = {"action": "delete_selected", "_selected_action": owner.id, "select_across": 1, "index": 0}
    assert "Select at most 1 at a time." in console.post(USERS, chosen, follow=True).text


@pytest.mark.parametrize("most_listed", [2, 3])
def test_a_search_finds_the_rows_of_every_match_however_many(clock, console, api, owner, monkeypatch, most_listed):
    monkeypatch.setattr("core.admin.search.MAX_LISTED", most_listed)
    for user in [owner, *UserFactory.create_batch(3, name="Mill", email="desk@example.com")]:
        api.post(
            "/reminders", {"user_id": str(user.id), "title": "Rent", "trigger_time": "2030-01-01T09:00Z"}, expect=201
        )
        api.post("/notifications", {"user_id": str(user.id), "channel": "in_app", "content": "Hi"}, expect=201)
        LeaseFactory(holder=user)
        LeaseFactory(holder=None, manager=user)
        LeaseFactory(holder=None, resource=ResourceFactory(location=user.name))

    def found(term):
        lists = ["reminders/reminder", "notifications/notification", "leases/lease"]
        return [console.get(f"/admin/{path}/", {"q": term}).context["cl"].result_count for path in lists]

    assert (found("mill"), found("desk@example.com"), found("nobody")) == ([3, 3, 9], [3, 3, 6], [0, 0, 0])


def test_a_leases_page_offers_the_actions_that_suit_it_and_the_operator(console, log_in):
    lease = LeaseFactory()

    def offered(client):
        return re.findall(r'name="action" value="(\w+)"', client.get(f"/admin/leases/lease/{lease.id}/change/").text)

    assert offered(console) == ["extend", "cancel"]
    chosen = {"action": "cancel", "_selected_action": lease.id, "confirmed": "yes"}
    console.post(f"/admin/leases/lease/?q={lease.id}", chosen)
    assert offered(console) == ["reinstate"]
    assert offered(log_in(Role.VIEWER)) == []


def test_a_form_has_no_button_that_deletes_what_a_field_points_at(console):
    assert "delete-related" not in console.get("/admin/leases/lease/add/").text


def test_a_refusal_and_a_missing_page_are_explained(console):
    assert "That is not allowed" in console.get("/admin/core/auditentry/add/").text
    assert "There is no such page" in console.get("/admin/nothing/").text


def test_a_link_to_a_record_that_is_gone_leads_to_its_list(console):
    for ending in ("01a2e1ac-3f36-7555-85c0-b94a14532dd7/change/", "01a2e1ac/delete/"):
        page = console.get(f"/admin/leases/lease/{ending}", follow=True)
        assert page.redirect_chain == [("/admin/leases/lease/", 302)]
        assert "That lease is not here." in page.text
        assert "01a2e1ac" not in page.text
