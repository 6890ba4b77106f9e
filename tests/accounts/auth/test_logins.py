import json

import pytest
from axes.models import AccessAttempt
from django.db import connection
from django.test import Client

from accounts.models import Login
from core.models import AuditEntry
from tests.support.api import Api
from tests.support.threads import at_once

PASSWORD = "a long password"


def post(path, body, address="192.0.2.1", **headers):
    return Client(REMOTE_ADDR=address).post(f"/api/v1/auth/{path}", body, "application/json", headers=headers)


def log_in(password=PASSWORD, username="admin", **options):
    return post("login", {"username": username, "password": password}, **options)


def log_in_to_admin(password, address="192.0.2.1"):
    page = "/admin/login/?next=/admin/accounts/user/?q=ada@example.com"
    return Client(REMOTE_ADDR=address).post(page, {"username": "admin", "password": password}, HTTP_USER_AGENT="Lynx")


def refresh(tokens):
    return post("refresh", {"refresh": tokens["refresh"]})


def works(tokens):
    return Api(tokens["access"]).get("/users/me").status_code == 200


def actions(user):
    return list(AuditEntry.objects.filter(object_id=user.id).order_by("id").values_list("action", flat=True))[1:]


@pytest.fixture
def tokens(clock, administrator):
    return log_in().json()


def test_an_access_token_has_its_users_role_for_15_minutes(tokens, clock):
    Api(tokens["access"]).get("/api-keys", expect=200)
    clock.advance(seconds=tokens["expires_in"] - 1)
    assert works(tokens)
    clock.advance(seconds=1)
    assert (tokens["expires_in"], works(tokens), works(refresh(tokens).json())) == (900, False, True)


def test_a_token_costs_one_query(tokens, django_assert_num_queries):
    with django_assert_num_queries(2):
        Api(tokens["access"]).get("/api-keys", expect=200)


def test_a_refresh_token_works_once(tokens):
    newer = refresh(tokens).json()
    assert refresh(tokens).status_code == 401
    assert refresh(newer).status_code == 200


def test_a_spent_refresh_token_that_turns_up_later_ends_the_login(tokens, clock):
    newer = refresh(tokens).json()
    clock.advance(minutes=1)
    assert (refresh(tokens).status_code, refresh(newer).status_code, works(newer)) == (401, 401, False)


def test_one_of_several_parallel_refreshes_wins(transactional_db, administrator):
    tokens = log_in().json()
    assert sorted(at_once(*[lambda: refresh(tokens).status_code] * 5)) == [200, 401, 401, 401, 401]


def test_logging_out_ends_that_login_at_once_and_no_other(tokens, administrator):
    other = log_in().json()
    assert works(tokens)
    assert [post("logout", {"refresh": tokens["refresh"]}).status_code for _ in range(2)] == [204, 204]
    assert (works(tokens), refresh(tokens).status_code, works(other)) == (False, 401, True)
    assert actions(administrator) == ["logged in", "logged in", "logged out"]


@pytest.mark.parametrize("change", [{"is_active": False}, {"password": "another long one"}])
def test_deactivation_and_a_new_password_end_logins_for_good(tokens, api, administrator, change):
    api.patch(f"/users/{administrator.id}", change, expect=200)
    assert (works(tokens), refresh(tokens).status_code, log_in().status_code) == (False, 401, 401)
    api.patch(f"/users/{administrator.id}", {"is_active": True}, expect=200)
    assert (works(tokens), refresh(tokens).status_code) == (False, 401)


def test_an_admin_session_does_not_come_back_with_its_user(console, api, administrator):
    assert console.get("/admin/password_change/").status_code == 200
    for is_active in (False, True):
        api.patch(f"/users/{administrator.id}", {"is_active": is_active}, expect=200)
    assert console.get("/admin/password_change/").status_code == 302


def test_a_lost_role_is_lost_at_once(tokens, api, administrator):
    Api(tokens["access"]).get("/users", expect=200)
    api.patch(f"/users/{administrator.id}", {"role": "none"}, expect=200)
    Api(tokens["access"]).get("/users", expect=403)


def test_a_minted_token_cannot_be_refreshed_or_widened(api, administrator):
    minted = api.post(f"/users/{administrator.id}/token", expect=200)
    assert refresh({"refresh": minted["access"]}).status_code == 401
    own = Api(minted["access"])
    own.post("/users/me/token", expect=403)
    own.patch("/users/me", {"password": "another long one"}, expect=403)
    own.post("/api-keys", {"name": "mine", "scopes": ["*"]}, expect=403)


def test_other_text_is_no_access_token(tokens):
    for secret in (tokens["refresh"], tokens["access"][:-3], "", "a.b.c", "é", "x" * 9000):
        Api().get("/users/me", headers={"Authorization": f"Bearer {secret}"}, expect=401)


def test_a_login_is_never_replayed_to_another_caller(administrator):
    assert log_in(**{"Idempotency-Key": "1"}).json() != log_in(**{"Idempotency-Key": "1"}).json()


def test_expired_logins_and_failures_are_pruned(tokens, clock, sweep):
    log_in("wrong")
    clock.advance(days=6)
    log_in(address="192.0.2.2")
    log_in("wrong")
    clock.advance(days=1)
    assert refresh(tokens).status_code == 401
    sweep("accounts.prune")
    assert (Login.objects.count(), AccessAttempt.objects.count()) == (1, 0)


def test_five_failures_lock_a_name_out_from_that_address_in_the_api_and_the_admin(clock, administrator):
    failures = [log_in("no"), log_in_to_admin("no"), log_in("no"), log_in_to_admin("no"), log_in("no")]
    assert [response.status_code for response in failures] == [401, 200, 401, 200, 429]
    refused = log_in()
    assert (refused.json()["error"]["code"], refused["Retry-After"]) == ("rate_limited", "901")
    assert b"Too many failed logins" in log_in_to_admin(PASSWORD).content
    assert actions(administrator) == ["login failed"] * 4 + ["locked out"]
    assert (log_in(address="192.0.2.2").status_code, log_in_to_admin(PASSWORD, "192.0.2.2").status_code) == (200, 302)
    clock.advance(minutes=15, seconds=1)
    assert log_in().status_code == 200


def test_one_ipv6_network_counts_as_one_address_and_a_new_password_unlocks(api, administrator):
    assert [log_in("no", address=f"2001:db8::{n}").status_code for n in range(5)][-1] == 429
    api.patch(f"/users/{administrator.id}", {"password": "another long one"}, expect=200)
    assert log_in("another long one", address="2001:db8::1").status_code == 200


def test_trying_many_names_from_one_address_is_limited(administrator, settings):
    settings.RATE_LIMITS = {**settings.RATE_LIMITS, "auth_login": (2, 60)}
    assert [log_in("no", f"user{n}").status_code for n in range(3)] == [401, 401, 429]
    assert log_in_to_admin(PASSWORD).status_code == 429


def test_logins_leave_no_secret_or_personal_data_in_the_database_or_the_log(tokens, caplog):
    log_in("hunter2hunter2", "ada@example.com")
    log_in_to_admin("hunter2hunter2")
    as_curl_sends_it = json.dumps({"username": "ada@example.com", "password": "hunter2hunter2"})
    Client(REMOTE_ADDR="192.0.2.1").post("/api/v1/auth/login", as_curl_sends_it, "application/x-www-form-urlencoded")
    with connection.cursor() as cursor:
        rows = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            rows += cursor.fetchall()
    stored = json.dumps(rows, default=repr) + caplog.text
    assert AccessAttempt.objects.count() == 2
    for secret in ("hunter2", "ada@example", "192.0.2.1", "Lynx", tokens["refresh"][-20:], tokens["access"][-20:]):
        assert secret not in stored


def test_changing_ones_password_in_the_admin_is_audited_and_ends_other_logins(tokens, console, administrator):
    form = {"old_password": PASSWORD, "new_password1": "another long one", "new_password2": "another long one"}
    assert console.post("/admin/password_change/", form | {"old_password": "no"}).status_code == 200
    assert console.post("/admin/password_change/", form).url == "/admin/password_change/done/"
    assert (console.get("/admin/accounts/user/").status_code, works(tokens)) == (200, False)
    console.post("/admin/logout/")
    assert actions(administrator) == ["logged in", "logged in", "password changed", "logged out"]
    assert log_in("another long one").status_code == 200
