"""What holds for every form of the admin: only edits are saved, a repeat acts once, and a date has one reading."""

import re

import pytest
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from lxml import html

from accounts.models import ApiKey, User
from core.admin import resubmission
from core.models import IdempotencyRecord, Upload
from leases.models import Lease
from leases.services import lifecycle
from notifications.models import MessageTemplate, Provider, WebhookEndpoint
from reminders.models import Reminder
from tests.factories import LeaseFactory
from tests.support.page_forms import PageForm
from tests.support.threads import at_once

NEW_KEY = {"name": "Till", "scopes": ["*"]}


def page_of(obj):
    return f"/admin/{obj._meta.app_label}/{obj._meta.model_name}/{obj.pk}/change/"


def secret_on(response):
    return html.fromstring(response.content).xpath("//input[@id='secret']/@value | //pre/text()")[0]


def messages_after(client, response):
    return html.fromstring(client.get(response.url).content).xpath("//ul[@class='messagelist']/li/text()")


def extending(console, lease):
    selected = {"action": "extend", "_selected_action": lease.id}
    return PageForm(console, console.post("/admin/leases/lease/", selected))


# Every registered admin

# For each model that can be edited: a field that someone else changes, its new value, and a field for this person.
EDITS = {
    "calendarsubscription": ("is_active", False, "name"),
    "user": ("is_active", False, "name"),
    "group": ("key", "theirs", "name"),
    "category": ("description", "Theirs", "name"),
    "messagetemplate": ("content", "Their\nwording", "description"),
    "provider": ("rank", 7, "name"),
    "webhookendpoint": ("is_active", False, "name"),
    "reminder": ("description", "Theirs", "title"),
    "resource": ("in_service", False, "name"),
    "lease": ("type", "theirs", "notes"),
    "payment": ("method", "theirs", "reference"),
    "noticepolicy": ("grace_seconds", 3600, "name"),
    "organisation": ("country", "DE", "name"),
}


def test_every_admin_guards_its_forms(world, console, api, owner, mailbox):
    api.patch("/organisation", {"name": "Acme"}, expect=200)
    chosen = {"user": owner.id, "reminder": world["reminders"], "lease": world["leases"]}
    chosen["provider"] = Provider.objects.get(kind="smtp").id
    edited = set()
    for model in admin.site._registry:
        name, rows = model._meta.model_name, model._default_manager.order_by("-pk")
        root = f"/admin/{model._meta.app_label}/{name}/"
        pages = {url: console.get(url, follow=True) for url in (root, f"{root}add/")}
        if obj := (rows.filter(pk=chosen[name]) if name in chosen else rows).first():
            pages |= {url: console.get(url, follow=True) for url in (page_of(obj), f"{root}{obj.pk}/delete/")}
        for url, response in pages.items():
            page = html.fromstring(response.content)
            assert not page.xpath("//form[@method='post'][not(.//input[@name='_once'])]"), url
            assert not page.xpath("//input[contains(@class, 'vDateField') or contains(@class, 'vTimeField')]"), url
        if not obj or 'name="_save"' not in pages[page_of(obj)].text:
            continue
        form = PageForm(console, pages[page_of(obj)])
        theirs, value, mine = EDITS[name]
        rows.filter(pk=obj.pk).update(**{theirs: value})
        first = form.send(**{mine: "Mine"})
        assert first.status_code == 302, (name, PageForm(console, first).errors)
        obj.refresh_from_db()
        assert (getattr(obj, theirs), getattr(obj, mine)) == (value, "Mine"), name
        with CaptureQueriesContext(connection) as queries:
            assert form.send(**{mine: "Mine"}).url == first.url
        assert not [query for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE", "WITH"))], name
        clash = form.next(**{mine: "Another"})
        assert [error for error in clash.errors if "“Mine”" in error and "“Another”" in error], name
        edited.add(name)
    assert edited == EDITS.keys()


# Only what was edited


def test_an_extension_survives_a_page_that_was_open_and_came_back_with_an_error(console, api, clock):
    lease = LeaseFactory()
    form = PageForm.open(console, page_of(lease))
    api.post(f"/leases/{lease.id}/extend", {"extend_duration_seconds": 3600}, expect=200)
    form = form.next(notes="Mine", amount="lots")
    assert len(form.errors) == 1
    api.post(f"/leases/{lease.id}/extend", {"extend_duration_seconds": 3600}, expect=200)
    assert form.send(amount="").status_code == 302
    saved = Lease.objects.get()
    assert (saved.notes, (saved.ends_at - lease.ends_at).total_seconds()) == ("Mine", 7200)


def test_a_field_that_both_edited_shows_both_values_and_can_then_be_saved(console, api, owner):
    form = PageForm.open(console, page_of(owner))
    api.patch(f"/users/{owner.id}", {"role": "viewer", "name": "<b>Theirs</b>"}, expect=200)
    form = form.next(role="administrator", name="Mine", external_id="7")
    assert [re.findall("“(.*?)”", error) for error in form.errors] == [
        ["<b>Theirs</b>", "Mine"],
        ["Viewer", "Administrator"],
    ]
    assert User.objects.get(id=owner.id).external_id is None
    form.send(role="viewer")
    owner.refresh_from_db()
    assert (owner.name, owner.role, owner.external_id) == ("Mine", "viewer", "7")


def test_the_same_edit_by_both_is_no_conflict(console, api, owner):
    form = PageForm.open(console, page_of(owner))
    api.patch(f"/users/{owner.id}", {"name": "Ada", "metadata": {"a": 1, "b": 2}}, expect=200)
    assert form.send(name="Ada", metadata='{"b":2,"a":1}').status_code == 302


def test_untouched_text_keeps_its_line_breaks_and_spaces(console, api):
    made = api.post("/templates", {"name": "x", "subject": "X", "content": "X"}, expect=201)
    template = MessageTemplate.objects.filter(id=made["id"])
    template.update(content="\n One\nTwo \n")
    assert PageForm.open(console, page_of(template.get())).send(description="Mine").status_code == 302
    assert template.get().content == "\n One\nTwo \n"


def test_a_time_is_asked_about_again_if_its_zone_was_changed(console, api, owner, clock):
    body = {"user_id": owner.id, "title": "X", "trigger_time": "2027-02-01T09:00", "timezone": "UTC"}
    made = api.post("/reminders", body, expect=201)
    form = PageForm.open(console, page_of(Reminder.objects.get()))
    api.patch(f"/reminders/{made['id']}", {"timezone": "Asia/Tokyo", "trigger_time": "2027-02-01T09:00"}, expect=200)
    form = form.next(trigger_time="2027-02-01T10:00")
    assert "Asia/Tokyo" in form.errors[0]
    assert form.send().status_code == 302


def test_a_copy_that_cannot_be_read_overwrites_nothing(console, api, owner):
    form = PageForm.open(console, page_of(owner))
    api.patch(f"/users/{owner.id}", {"name": "Theirs"}, expect=200)
    assert "“Theirs”" in form.next(_shown="damaged").errors[0]


def test_no_stored_secret_is_in_the_copy(console, mailbox, owner):
    provider = Provider.objects.get()
    Provider.objects.update(config=provider.config | {"password": "planted-secret"})
    User.objects.filter(id=owner.id).update(slack="https://example.com/planted-secret")
    for obj in (provider, owner):
        response = console.get(page_of(obj))
        assert "planted-secret" not in response.text + str(response.context["adminform"].form._stored)


@pytest.mark.django_db(transaction=True)
def test_of_two_saves_of_one_field_at_the_same_time_one_is_asked(administrator, owner):
    forms = [PageForm.open(logged_in(administrator), page_of(owner)) for _ in range(2)]
    answers = at_once(lambda: forms[0].send(name="One"), lambda: forms[1].send(name="Two"))
    assert sorted(answer.status_code for answer in answers) == [200, 302]


def test_preferences_that_both_edited_show_both_values(console, api, owner):
    path = f"/users/{owner.id}/preferences"
    api.patch(path, {"quiet_hours": {"start": "22:00", "end": "08:00"}}, expect=200)
    form = PageForm.open(console, f"/admin/accounts/preferenceset/{owner.id}/change/")
    api.patch(path, {"quiet_hours": {"start": "21:00", "end": "07:00"}}, expect=200)
    form = form.next(start="23:00")
    assert [re.findall("“(.*?)”", error) for error in form.errors] == [["21:00", "23:00"]]
    assert form.send().status_code == 302
    assert api.get(path, expect=200)["quiet_hours"] == {"start": "23:00", "end": "07:00"}
    form = PageForm.open(console, form.url)
    api.patch(path, {"quiet_hours": None}, expect=200)
    assert "turned quiet hours off" in form.next(start="20:00").errors[0]


def test_a_password_that_was_not_saved_is_asked_for_again(console, api, owner):
    form = PageForm.open(console, page_of(owner))
    api.patch(f"/users/{owner.id}", {"name": "Theirs"}, expect=200)
    form = form.next(name="Mine", new_password="a long new password")
    assert ("Enter this again" in form.errors[-1], "a long new password" in form.text) == (True, False)


def test_the_organisations_first_save_keeps_what_was_set_meanwhile(console, api):
    form = PageForm.open(console, "/admin/accounts/organisation/")
    api.patch("/organisation", {"country": "DE"}, expect=200)
    assert form.send(name="Mine").status_code == 302
    assert api.get("/organisation", expect=200).items() >= {"name": "Mine", "country": "DE"}.items()


# Once


def logged_in(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.mark.django_db(transaction=True)
def test_requests_at_the_same_time_make_one_key_and_all_show_it(administrator):
    clients = [logged_in(administrator) for _ in range(3)]
    form = PageForm.open(clients[0], "/admin/accounts/apikey/add/")
    answers = at_once(*(lambda client=client: client.post(form.url, form.values | NEW_KEY) for client in clients))
    (secret,) = set(map(secret_on, answers))
    assert secret.startswith(ApiKey.objects.get().prefix)
    assert secret not in str(IdempotencyRecord.objects.get().response)


def test_a_secret_cannot_be_brought_back_later(console, clock):
    form = PageForm.open(console, "/admin/accounts/apikey/add/")
    form.send(**NEW_KEY)
    clock.advance(days=2)
    assert messages_after(console, form.send(**NEW_KEY)) == [resubmission.ALREADY_DONE]
    assert ApiKey.objects.count() == 1


def test_a_secret_is_rotated_once(world, console):
    before = WebhookEndpoint.objects.get()
    asked = console.post(f"/admin/notifications/webhookendpoint/{before.id}/do", {"rotate": "1", "_once": "first"})
    form = PageForm(console, asked)
    shown = {secret_on(form.send(confirmed="yes")) for _ in range(2)}
    after = WebhookEndpoint.objects.get()
    assert (shown, after.previous_secret) == ({after.secret}, before.secret)


@pytest.mark.parametrize("first_answer_arrived", [True, False])
def test_an_action_acts_once_and_says_so_once(console, clock, first_answer_arrived):
    lease = LeaseFactory()
    form = extending(console, lease)
    form.send(confirmed="yes", seconds="1 hour")
    if not first_answer_arrived:
        del console.cookies["messages"]
    assert messages_after(console, form.send(confirmed="yes", seconds="1 hour")).count("1 lease extended.") == 1
    extending(console, lease).send(confirmed="yes", seconds="1 hour")  # On purpose, from a new page.
    assert (Lease.objects.get().ends_at - lease.ends_at).total_seconds() == 7200


def test_an_action_that_broke_off_is_not_repeated_blindly(console, clock, monkeypatch):
    form = extending(console, LeaseFactory())
    with monkeypatch.context() as patch:
        patch.setattr(lifecycle, "extend_lease", lambda *args, **kwargs: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            form.send(confirmed="yes", seconds="1 hour")
    assert messages_after(console, form.send(confirmed="yes", seconds="1 hour")) == [resubmission.UNFINISHED]


def test_a_refused_form_can_be_sent_again_and_back_can_make_another(console, owner):
    form = PageForm.open(console, "/admin/accounts/user/add/")
    User.objects.filter(id=owner.id).update(external_id="7")
    assert form.next(name="Ada", external_id="7").errors
    User.objects.filter(id=owner.id).update(external_id=None)
    assert form.send(name="Ada", external_id="7").status_code == 302
    assert form.send(name="Bo", external_id="8").status_code == 302
    assert User.objects.filter(name__in=["Ada", "Bo"]).count() == 2


def test_a_file_is_uploaded_once(console):
    form = PageForm.open(console, "/admin/core/upload/")
    texts = [b"email\na@example.com", b"email\na@example.com", b"email\nb@example.com"]
    first, repeat, other = (form.send(kind="users", file=SimpleUploadedFile("a.csv", text)).url for text in texts)
    assert (first == repeat, first == other, Upload.objects.count()) == (True, False, 2)


def test_a_test_message_is_sent_once(console, mailbox):
    form = PageForm.open(console, f"/admin/notifications/provider/{Provider.objects.get().id}/test")
    assert form.send(address="ada@example.com").url == form.send(address="ada@example.com").url
    assert len(mailbox.messages) == 1


def test_a_post_without_the_hidden_fields_acts_each_time(console):
    for _ in range(2):
        console.post("/admin/accounts/apikey/add/", NEW_KEY)
    assert (ApiKey.objects.count(), IdempotencyRecord.objects.count()) == (2, 0)


# Dates


@pytest.mark.parametrize("text", ["01/12/2026", "1/12/26", "01.12.2026", "01-12-26", "01-12-2026"])
def test_a_date_with_two_readings_is_refused(console, owner, clock, text):
    pages = {
        "/admin/leases/payment/add/": {"due_date": text, "paid_at_0": text, "paid_at_1": "09:00"},
        "/admin/leases/lease/add/": {"starts_at": text, "ends_at": f"{text} 09:00"},
        "/admin/reminders/reminder/add/": {"trigger_time": f"{text} 09:00"},
        "/admin/accounts/apikey/add/": {"expires_at_0": text, "expires_at_1": "09:00"},
        f"/admin/accounts/preferenceset/{owner.id}/change/": {"until": f"{text} 09:00"},
    }
    for url, values in pages.items():
        context = PageForm.open(console, url).send(**values).context
        errors = (context["adminform"] if "adminform" in context else context["form"]).errors
        assert {re.sub(r"_\d$", "", name) for name in values} <= errors.keys(), url
