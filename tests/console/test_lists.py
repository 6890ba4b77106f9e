import pytest

from accounts.models import User
from accounts.scopes import Role
from tests.factories import UserFactory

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
        "1 user deleted.",
    ]
    assert list(User.objects.exclude(deleted_at=None)) == [owner]


def test_deleting_a_whole_list_has_the_limit_of_other_actions(console, owner, outsider, monkeypatch):
    monkeypatch.setattr("core.admin_base.MOST_SELECTED", 1)
    chosen = {"action": "delete_selected", "_selected_action": owner.id, "select_across": 1, "index": 0}
    assert "Select at most 1 at a time." in console.post(USERS, chosen, follow=True).text
