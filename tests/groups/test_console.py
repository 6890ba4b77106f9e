"""The pages of groups, and the page that writes to many people."""

import csv
import re

from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Group, Membership
from leases.models import NoticePolicy
from notifications.models import Batch, Notification
from tests.factories import ReminderFactory, UserFactory
from tests.support.page_forms import PageForm

PEOPLE, SEND = "/admin/accounts/user/", "/admin/notifications/batch/send/"
LETTER = {"to": "group", "group": "staff", "category": "general", "subject": "Lunch", "content": "At noon."}


def test_a_group_is_made_by_name_and_filled_on_its_page(console, owner):
    page = console.post("/admin/accounts/group/add/", {"name": "Front desk"}).url
    assert Group.objects.get().key == "front-desk"
    assert "1 person was added" in console.post(f"{page}members", {"people": [owner.id]}, follow=True).text
    assert "Front desk" in console.get(owner.get_absolute_url()).text
    assert page in console.get("/admin/search/", {"q": "front"}).text
    assert (
        "Nobody is in it yet" in console.post(f"{page}members", {"people": [owner.id], "remove": ""}, follow=True).text
    )


def test_a_whole_filtered_list_joins_a_new_group_and_is_exported_with_it(console, staff, owner):
    action = {"action": "add_to_group", "select_across": "1", "_selected_action": [staff[0].id]}
    assert "Add 3 people to which group?" in console.post(f"{PEOPLE}?group=staff", action).text
    console.post(f"{PEOPLE}?group=staff", action | {"confirmed": "1", "name": "Wardens"})
    assert {each.user for each in Membership.objects.filter(group__key="wardens")} == set(staff)
    url = re.search(r'href="([^"]+)">Export CSV', console.get(f"{PEOPLE}?group=wardens").text)[1]
    rows = csv.DictReader(b"".join(console.get(url).streaming_content).decode("utf-8-sig").splitlines())
    assert [row["groups"] for row in rows] == ["staff, wardens"] * 3


def test_nothing_goes_until_the_count_is_confirmed_and_files_stay_attached(console, staff, sweep, mailbox):
    asked = console.post(SEND, LETTER | {"attachments": SimpleUploadedFile("menu.txt", b"Soup")}).text
    assert "Send this to 3 people now?" in asked
    letter = LETTER | {"kept": re.search(r'name="kept" value="([^"]+)"[^>]* checked', asked)[1], "channels": ["email"]}
    assert "3 people now?" in console.post(SEND, letter | {"confirmed": "2"}).text
    assert not Batch.objects.exists()
    page = console.post(SEND, letter | {"confirmed": "3"}).url
    assert "Being prepared" in console.get(page).text
    sweep()
    assert "Sent: 3" in console.get(page).text
    assert [row.content["attachments"][0]["name"] for row in Notification.objects.all()] == ["menu.txt"] * 3


def test_the_preview_is_a_real_recipients_and_a_test_goes_only_to_its_writer(api, console, staff):
    api.post("/templates", {"name": "hi", "subject": "Hi", "content": "Dear {{ user.name }}, {{ what }}"}, expect=201)
    letter = LETTER | {"template_name": "hi", "channels": ["in_app"], "shown": staff[1].id}
    assert "what" in console.post(f"{SEND}preview", letter).text
    letter["template_variables"] = '{"what": "<b>tea"}'
    shown = console.post(f"{SEND}preview", letter).text
    assert "3 people" in shown
    assert "Dear Bo, &lt;b&gt;tea" in shown
    console.post(SEND, letter | {"test": ""})
    assert Notification.objects.get().user not in staff


def test_a_filtered_list_is_scheduled_and_mistakes_keep_the_text(clock, console, staff):
    UserFactory(name="Adam", is_active=False)
    url = console.post(
        f"{PEOPLE}?q=Ada", {"action": "write_to", "select_across": "1", "_selected_action": [staff[0].id]}
    ).url
    letter = LETTER | {"to": "list", "send_at_0": "2027-01-01", "send_at_1": "09:00"}
    refused = console.post(url, letter).text
    assert "That time has passed" in refused
    assert "At noon." in refused
    letter["send_at_0"] = "2027-02-01"
    assert "nobody will be reached" in console.post(url, letter).text
    console.post(url, letter | {"confirmed": "1"})
    assert [(each.users, each.send_at.month) for each in Batch.objects.all()] == [(1, 2)]


def test_reminders_and_policies_name_a_group_on_their_forms_and_show_on_its_page(console, staff):
    reminder, policy = ReminderFactory(repeat_minutes=5), NoticePolicy.objects.get()
    edits = {
        f"/admin/reminders/reminder/{reminder.id}/change/": {"recipient_groups": "staff", "escalate_to_group": "staff"},
        f"/admin/leases/noticepolicy/{policy.id}/change/": {"also_notify_groups": "staff"},
    }
    for url, values in edits.items():
        assert PageForm(console, console.get(url)).send(**values).status_code == 302
        assert "group The staff" in console.get(url).text
        assert url in console.get(Group.objects.get().get_absolute_url()).text
    assert reminder.title in console.get(staff[0].get_absolute_url()).text


def test_the_preview_names_all_the_values_that_a_template_still_needs(api, console, staff):
    template = {"name": "bill", "subject": "{{ number }}", "content": "{{ user.name }}: {{ total }} by {{ due }}"}
    api.post("/templates", template, expect=201)
    letter = LETTER | {"template_name": "bill", "template_variables": '{"total": 5}'}
    assert "these labels: due, number." in console.post(f"{SEND}preview", letter).text


def test_a_written_message_with_a_placeholder_is_warned_of(console, staff):
    assert "Only a template fills" in console.post(SEND, LETTER | {"content": "Dear {{ user.name }}"}).text
    assert "Only a template fills" not in console.post(SEND, LETTER).text


def test_an_empty_group_is_named_as_the_reason_that_nobody_is_chosen(api, console):
    api.put("/groups/staff", {}, expect=201)
    for page in (SEND, f"{SEND}preview"):
        assert "This group has no active members." in console.post(page, LETTER).text
