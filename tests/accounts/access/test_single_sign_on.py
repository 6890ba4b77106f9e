import hashlib
import runpy
import subprocess
import sys
from base64 import urlsafe_b64encode
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.urls import reverse

from accounts.auth import identity_provider
from accounts.auth.api_keys import create_api_key
from accounts.auth.sso.flow import redirect_uri
from accounts.models import Identity, User
from config import environment
from config.doctor import access
from notifications.models import Notification
from tests.accounts.access.steps import ADMIN, PASSWORD, code_for, is_in, mailed_path, set_up_factor
from tests.factories import UserFactory
from tests.support.api import Api
from tests.support.commands import output_of
from tests.support.http import StandIn
from tests.support.installation import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The mock's own, from its threads.


def way_back(client, subject, start="/admin/login/sso/", change=lambda url: url, **claims):
    """Log in at the provider, and return where it sends the browser."""
    url = urlsplit(client.get(start)["Location"])
    requests.put(f"http://{url.netloc}/users/{subject}", json=claims).raise_for_status()
    back = urlsplit(requests.post(change(url.geturl()), {"sub": subject}, allow_redirects=False).headers["Location"])
    return f"{back.path}?{back.query}"


def sign_on(subject, client=None, **options):
    client = client or Client()
    return client.get(way_back(client, subject, **options))


@pytest.fixture
def ada(sso, api):
    user = UserFactory(name="Ada", email="ada@example.com", role="operator")
    api.put(f"/users/{user.id}/identity", {"subject": "ada"}, expect=204)
    return user


def test_a_tied_account_logs_in_until_it_is_untied(ada, api, client):
    assert sign_on("ada", client, start="/admin/login/sso/?next=/admin/search/")["Location"] == "/admin/search/"
    assert is_in(client)
    assert sign_on("ada", start="/admin/login/sso/?next=//example.com/")["Location"] == "/admin/"
    api.delete(f"/users/{ada.id}/identity", expect=204)
    assert (is_in(client), sign_on("ada").status_code) == (False, 403)


def test_an_address_ties_nobody_and_nobody_gets_a_role_by_default(ada, settings):
    response = sign_on("other", email=ada.email, email_verified=True)
    assert (response.status_code, "to you: other" in response.text) == (403, True)
    settings.OIDC_GROUP_ROLES = {"staff": "viewer"}
    assert sign_on("other", email=ada.email, email_verified=True, groups=["staff"]).status_code == 403
    assert sign_on("other", groups=["guests"]).status_code == 403
    assert User.objects.count() == 1


def test_the_same_subject_at_another_issuer_is_someone_else(ada, sso, settings):
    settings.OIDC_ISSUER = sso.replace("localhost", "127.0.0.1")
    assert "not tied" in sign_on("ada").text


def test_an_account_belongs_to_one_active_person(ada, api, owner):
    api.put(f"/users/{owner.id}/identity", {"subject": "ada"}, expect=409)
    api.patch(f"/users/{ada.id}", {"is_active": False}, expect=200)
    assert "not active" in sign_on("ada").text


def test_state_and_nonce_bind_a_login_to_its_browser(ada, client):
    back = way_back(client, "ada")
    assert Client().get(back).status_code == 403
    assert [client.get(back).status_code for _ in range(2)] == [302, 403]
    assert "another login" in sign_on("ada", change=lambda url: url.replace("nonce=", "nonce=x")).text


def test_the_code_is_exchanged_with_the_verifier_of_its_challenge(ada, client, monkeypatch):
    """The mock takes no notice of PKCE, so this looks at what is sent."""
    sent, send = {}, requests.Session.send

    def note(session, request, **options):
        sent.update(parse_qsl(urlsplit(request.url).query), **dict(parse_qsl(str(request.body))))
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", note)
    sign_on("ada", client)
    challenge = urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest()).decode().rstrip("=")
    assert (sent["code_challenge_method"], sent["code_challenge"]) == ("S256", challenge)


def test_groups_give_the_highest_role_and_losing_them_loses_it(sso, settings, client):
    settings.OIDC_GROUP_ROLES = environment.group_roles("All staff=viewer, /it=administrator")
    settings.OIDC_GROUPS_CLAIM = "realm.roles"
    sign_on("bo", client, name="Bo", email="bo@example.com", realm={"roles": ["All staff", "/it"]})
    assert list(User.objects.values_list("name", "role", "email")) == [("Bo", "administrator", "")]
    sign_on("bo", realm={"roles": ["All staff"]})
    assert (User.objects.get().role, is_in(client)) == ("viewer", True)
    assert sign_on("bo").status_code == 403
    assert (User.objects.get().role, is_in(client)) == ("", False)


def test_a_role_that_an_administrator_gave_needs_no_group(ada, settings):
    settings.OIDC_GROUP_ROLES = {"it": "administrator"}
    assert sign_on("ada").status_code == 302


@pytest.fixture
def bo(sso, settings, clock, client):
    """An administrator by his group, who has given himself a password and made a key."""
    settings.OIDC_GROUP_ROLES = {"it": "administrator"}
    sign_on("bo", client, name="Bo", email="bo@example.com", email_verified=True, groups=["it"])
    user = User.objects.get(name="Bo")
    user.api = Api(create_api_key("Reports", ["*"], actor=user.as_actor())[1])
    return user


def test_a_role_from_groups_expires_with_its_keys_and_password_until_the_next_sign_on(bo, ada, clock, sweep):
    login, browser = {"username": "bo", "password": PASSWORD}, Client()
    bo.api.patch(f"/users/{bo.id}", login, expect=200)
    clock.advance(days=20)
    sign_on("bo", groups=["it"])
    assert bo.api.get(f"/users/{bo.id}/access", expect=200)["role_expires_at"] == "2027-02-23T12:00:00Z"
    clock.advance(days=29)
    browser.post("/admin/login/", login)
    assert (sweep("accounts.expire_roles"), is_in(browser)) == (0, True)
    clock.advance(days=1)
    assert (sweep("accounts.expire_roles"), is_in(browser)) == (1, False)
    bo.api.get("/users", expect=401)
    assert dict(User.objects.values_list("name", "role")) == {"Bo": "", "Ada": "operator"}
    sign_on("bo", groups=["it"])
    bo.api.get("/users", expect=200)


def test_he_hears_once_a_week_before_and_so_do_the_administrators_if_keys_would_stop(bo, api, clock, sweep, mailbox):
    UserFactory(role="administrator", email="it@example.com")

    def told_after(**wait):
        before = len(mailbox.messages)
        clock.advance(**wait)
        sweep("notifications.role_expiry", "notifications.send_email")
        return sorted(mail.recipient for mail in mailbox.messages[before:])

    assert [told_after(days=days) for days in (22, 1, 1)] == [[], ["bo@example.com", "it@example.com"], []]
    assert mailbox.messages[0].subject == "The role of Bo in Duebell expires in 7 days"
    sign_on("bo", groups=["it"])
    bo.api_keys.update(revoked_at=clock.now)
    assert told_after(days=23) == ["bo@example.com"]
    api.post(f"/users/{bo.id}/erase", expect=204)
    assert "role of Bo" not in str(list(Notification.objects.values_list("content")))


def test_changing_or_untying_the_account_does_not_keep_its_role(bo, api, client):
    page = client.post(reverse("admin:person_access", args=[bo.id]), {"do": "untie", "confirmed": "yes"}, follow=True)
    assert "another administrator has to untie it" in page.text
    api.put(f"/users/{bo.id}/identity", {"subject": "another"}, expect=204)
    assert api.get(f"/users/{bo.id}/access", expect=200)["role_expires_at"] == "2027-02-03T12:00:00Z"
    api.delete(f"/users/{bo.id}/identity", expect=204)
    bo.api.get("/users", expect=401)


def test_roles_stay_once_no_group_is_mapped(bo, settings, clock, sweep):
    settings.OIDC_GROUP_ROLES = {}
    clock.advance(days=31)
    sweep("accounts.expire_roles")
    assert bo.api.get(f"/users/{bo.id}/access", expect=200)["role_expires_at"] is None


def test_a_session_ends_after_twelve_hours_whatever_is_stored_in_it(bo, clock, client):
    clock.advance(hours=11)
    client.get("/admin/login/sso/")
    assert is_in(client)
    clock.advance(hours=1)
    assert not is_in(client)


def test_an_invitation_ties_whichever_account_accepts_it_once(sso, api, mailbox, sweep, client):
    user = UserFactory(email="cy@example.com", role="viewer")
    api.post(f"/users/{user.id}/invitation", expect=204)
    start = client.get(mailed_path(sweep, mailbox)).context["sso_url"]
    late = Client()
    too_late = way_back(late, "someone", start)
    sign_on("cy", client, start=start)
    assert (is_in(client), late.get(too_late).status_code, Identity.objects.get().subject) == (True, 404, "cy")


def test_a_second_factor_is_asked_for_after_the_provider_too(ada, client):
    sign_on("ada", client)
    secret, _ = set_up_factor(client)
    other = Client()
    assert (sign_on("ada", other)["Location"], is_in(other)) == ("/admin/login/code/", False)
    other.post("/admin/login/code/", {"code": code_for(secret, 1)})
    assert is_in(other)


def test_with_passwords_off_the_shell_is_the_way_back_in(sso, administrator, settings, client):
    refresh = Api().post("/auth/login", ADMIN, expect=200)["refresh"]
    settings.PASSWORD_LOGIN = False
    assert 'type="password"' not in client.get("/admin/login/").text
    assert (client.post("/admin/login/", ADMIN).status_code, is_in(client)) == (403, False)
    assert Api().post("/auth/login", ADMIN, expect=403)["error"]["code"] == "passwords_off"
    Api().post("/auth/refresh", {"refresh": refresh}, expect=403)
    assert [finding.status for finding in access.way_in()] == ["degraded"]
    User.objects.update(role="")
    path = urlsplit(output_of("login_link", "admin", "--role", "administrator").strip()).path
    assert (client.get(path).status_code, is_in(client)) == (200, False)
    client.post(path)
    assert (is_in(client), Client().post(path).status_code) == (True, 404)


def test_the_api_finds_the_keys_by_discovery_and_takes_a_long_token(sso, settings, client):
    UserFactory(external_id="di")
    back = dict(parse_qsl(urlsplit(way_back(client, "di", groups=[f"{n:036}" for n in range(200)])).query))
    form = {"grant_type": "authorization_code", "code": back["code"]}
    form["redirect_uri"] = redirect_uri()
    token = requests.post(f"{sso}/oauth2/token", form, auth=("duebell", "a secret")).json()["id_token"]
    assert len(token) > 8192
    Api(token).get("/users/me", expect=401)  # The admin's login alone opens the API to no token.
    settings.OIDC_AUDIENCE = "duebell"
    Api(token).get("/users/me", expect=200)


def test_doctor_and_the_login_page_name_what_is_wrong(sso, settings, client):
    settings.PUBLIC_URL_IS_SET = True
    assert [finding.status for finding in access.provider()] == ["ok"] * 3
    settings.OIDC_ISSUER = f"{sso}/"
    assert f"calls itself {sso}." in next(access.provider()).message
    with StandIn(lambda request: (403, {})) as server:
        settings.OIDC_ISSUER = server.url
        response = client.get("/admin/login/sso/")
    assert (response.status_code, "status 403" in response.text) == (503, True)
    assert server.requests[0].headers["User-Agent"] == identity_provider.USER_AGENT


def test_doctor_finds_a_wrong_client_secret(sso, settings):
    client = requests.post(f"{sso}/oauth2/clients", json={"redirect_uris": [redirect_uri()]}).json()
    settings.PUBLIC_URL_IS_SET, settings.OIDC_CLIENT_ID = True, client["client_id"]
    assert "refuses OIDC_CLIENT_ID or OIDC_CLIENT_SECRET" in list(access.provider())[-1].message
    settings.OIDC_CLIENT_SECRET = client["client_secret"]
    assert {finding.status for finding in access.provider()} == {"ok"}


@pytest.mark.parametrize(
    ("given", "named"),
    [("ISSUER", "OIDC_AUDIENCE"), ("ISSUER CLIENT_ID", "OIDC_CLIENT_SECRET"), ("AUDIENCE", "OIDC_ISSUER")],
)
def test_a_setting_that_needs_another_names_it(monkeypatch, given, named):
    monkeypatch.delenv("PUBLIC_URL", raising=False)
    for name in given.split():
        monkeypatch.setenv(f"OIDC_{name}", "https://id.example.com")
    with pytest.raises(ImproperlyConfigured, match=named):
        environment.check_identity_provider(passwords=True)


@pytest.mark.parametrize(
    ("more", "audience"),
    [
        ({}, "https://duebell.example.com"),
        ({"OIDC_AUDIENCE": "api://duebell"}, "api://duebell"),
        ({"OIDC_CLIENT_ID": "duebell", "OIDC_CLIENT_SECRET": "a secret"}, ""),
    ],
)
def test_with_the_issuer_alone_tokens_must_be_for_the_public_url(monkeypatch, tmp_path, more, audience):
    given = {"OIDC_ISSUER": "https://id.example.com", "PUBLIC_URL": "https://duebell.example.com/"}
    for name, value in {**given, "DUEBELL_DATA_DIR": str(tmp_path), **more}.items():
        monkeypatch.setenv(name, value)
    assert runpy.run_path(str(ROOT / "config/settings.py"))["OIDC_AUDIENCE"] == audience


@pytest.mark.slow
def test_the_libraries_are_not_loaded_until_they_are_used(tmp_path, monkeypatch):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "config.settings")
    monkeypatch.setenv("DUEBELL_DATA_DIR", str(tmp_path))
    code = "import django, sys; django.setup(); import config.urls; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"authlib", "joserfc", "django_otp", "segno"}.isdisjoint(loaded)
