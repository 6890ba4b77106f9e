import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from notifications.models import Notification, Pause
from tests.factories import LeaseFactory, ReminderFactory, UserFactory


@pytest.fixture
def in_use(clock, mailbox, monkeypatch):
    monkeypatch.setattr("core.observe.health.run_checks", list)  # No worker runs here.
    Notification.objects.create(channel="email", status="sent")


def lines(client):
    return {line.text: line for _, found in client.get("/admin/").context["sections"] for line in found}


def add_troubles(api, clock):
    nobody = UserFactory(email="")
    ReminderFactory(user=nobody)
    lease = LeaseFactory(holder=nobody, ends_at=clock.ahead(days=20))
    api.post("/payments", {"lease_id": lease.id, "due_date": "2026-12-01", "amount": 5, "currency": "EUR"}, expect=201)
    Notification.objects.create(channel="email", user=nobody, status="failed", reason="rejected")
    return nobody


def test_an_empty_installation_welcomes_and_raises_no_alarm(console, monkeypatch):
    monkeypatch.setattr("core.observe.health.run_checks", list)
    page = console.get("/admin/")
    assert "Welcome to Duebell" in page.text
    assert (page.context["sections"], page.context["panels"], page.context["all_is_well"]) == ([], [], False)


def test_each_line_leads_to_its_rows_and_goes_once_it_is_mended(in_use, console, api, clock):
    nobody = add_troubles(api, clock)
    shown = lines(console)
    assert list(shown) == [
        "1 message could not be sent.",
        "1 payment is overdue.",
        *sorted(
            ["1 lease will end with no notice reaching anyone.", "1 reminder will not reach its person."],
            key=list(shown).index,
        ),
        "1 lease ends within 30 days.",
    ]
    for line in shown.values():
        assert console.get(line.examples[0].url, follow=True).status_code == 200
        assert not line.url or console.get(line.url).context["cl"].result_count == 1
    assert "All is well" not in console.get("/admin/").text

    api.patch(f"/users/{nobody.id}", {"email": "found@example.com"}, expect=200)
    api.post("/notifications/dismiss", {}, expect=200)
    api.patch(f"/payments/{nobody.leases.get().payments.get().id}", {"status": "paid"}, expect=200)
    assert list(lines(console)) == ["1 lease ends within 30 days."]
    assert "All is well" in console.get("/admin/").text


def test_a_lease_manager_sees_no_reminders_but_learns_that_sending_has_stopped(in_use, log_in, api, clock, send, sweep):
    add_troubles(api, clock)
    Pause.objects.create(channel="email", by="Ann")
    send(), sweep()
    shown = " ".join(lines(log_in("lease_manager")))
    assert ("1 message waits" in shown, "reminder" in shown) == (True, False)


def test_a_key_that_expires_soon_shows_to_those_who_manage_it(in_use, log_in, api_with, clock):
    api_with("user:read", expires_at=clock.ahead(days=3))
    assert list(lines(log_in("administrator"))) == ["1 API key expires within 14 days."]
    assert not lines(log_in("operator"))


def test_more_troubles_take_no_more_queries(in_use, console, api, clock):
    def queries(count):
        for _ in range(count):
            add_troubles(api, clock)
        with CaptureQueriesContext(connection) as captured:
            console.get("/admin/")
        return len(captured)

    assert queries(1) == queries(5)


def test_a_line_says_where_it_lists_or_has_checked_only_some(in_use, console, clock, monkeypatch):
    monkeypatch.setattr("core.admin.today.MAX_NAMED", 2)
    monkeypatch.setattr("core.admin.today.MAX_CHECKED", 3)
    nobody = UserFactory(email="")
    leases = [LeaseFactory(holder=nobody, ends_at=clock.ahead(days=days)) for days in (60, 50, 40)]

    line = lines(console)["At least 3 leases will end with no notice reaching anyone. The first 2 are listed."]

    assert [hit.url.split("/")[-3] for hit in line.examples] == [str(leases[2].id), str(leases[1].id)]


def test_a_reminder_that_had_to_repeat_shows_until_it_is_done(in_use, console, api, clock, sweep):
    line = "1 reminder has not been marked as done."
    asking = ReminderFactory(trigger_time=clock.ahead(minutes=5), repeat_minutes=30, repeat_limit=1)
    ReminderFactory(trigger_time=clock.ahead(minutes=5))
    for minutes, is_shown in ((5, False), (31, True), (600, True)):
        clock.advance(minutes=minutes)
        sweep()
        assert (line in lines(console)) == is_shown
    assert list(console.get("/admin/reminders/reminder/?status=undone").context["cl"].result_list) == [asking]
    api.post(f"/reminders/{asking.id}/acknowledge", expect=200)
    assert line not in lines(console)
