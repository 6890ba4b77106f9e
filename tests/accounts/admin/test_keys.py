from accounts.models import ApiKey, User
from tests.support.api import Api

KEYS = "/admin/accounts/apikey/"


def revoke(client, key):
    client.post(KEYS, {"action": "revoke", "_selected_action": key.id, "confirmed": "1"})
    key.refresh_from_db()
    return key.revoked_at is not None


def test_staff_are_offered_and_given_only_their_own_rights(log_in):
    viewer = log_in("viewer")
    page = viewer.get(f"{KEYS}add/").text
    assert ("Read reminders" in page, "Create and change" in page, 'value="*"' in page) == (True, False, False)
    for scope in ("reminder:write", "*"):
        assert "that you do not have" in viewer.post(f"{KEYS}add/", {"name": "Mine", "scopes": [scope]}).text
    made = viewer.post(f"{KEYS}add/", {"name": "Mine", "scopes": ["reminder:read"]})
    assert "data-copy" in made.text
    Api(made.context["secret"]).get("/reminders", expect=200)
    Api(made.context["secret"]).post("/api-keys", {"name": "More", "scopes": ["reminder:read"]}, expect=403)


def test_staff_see_and_revoke_only_their_own_keys(log_in, api_with):
    api_with("user:read")
    others, operator = ApiKey.objects.get(), log_in("operator")
    operator.post(f"{KEYS}add/", {"name": "Mine", "scopes": ["notification:send"]})
    [mine] = operator.get(KEYS).context["cl"].result_list
    assert operator.get(f"{KEYS}{others.id}/change/").status_code == 302
    User.objects.filter(id=mine.owner_id).update(role="viewer")
    assert "Stopped" in operator.get(f"{KEYS}{mine.id}/change/").text
    assert (revoke(operator, others), revoke(operator, mine)) == (False, True)


def test_the_id_that_a_key_signs_with_can_be_looked_up_later(console):
    key = console.post(f"{KEYS}add/", {"name": "CRM", "scopes": ["*"], "requires_signature": "on"}).context["key"]
    assert f'aria-label="The key id" value="{key.id}"' in console.get(f"{KEYS}{key.id}/change/").text
