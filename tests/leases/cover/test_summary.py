from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leases.contracts.summary import contents
from notifications.models import Notification
from tests.factories import LeaseFactory, ResourceFactory, UserFactory

DUTIES = ("leases.summarise", "leases.enrol_managers")
MONDAY = datetime(2031, 3, 3, 7, tzinfo=UTC)  # 08:00 in Berlin.


@pytest.fixture
def manager(clock):
    clock.set(datetime(2031, 2, 26, 12, tzinfo=UTC))
    return UserFactory(timezone="Europe/Berlin")


@pytest.fixture
def lease(api, manager, policy_with):
    quiet = policy_with(notice_seconds=[], notify_at_expiry=False, overdue_repeat_days=0)

    def make(name, ends_at, by=manager, **values):
        term = {"starts_at": "2030-01-01", "ends_at": ends_at, "policy_id": quiet.id, **values}
        resource = ResourceFactory(name=name)
        return api.post("/leases", {"resource_id": resource.id, "manager_id": by.id, **term}, expect=201)["id"]

    return make


@pytest.fixture
def on_monday(clock, sweep, mailbox):
    def summaries(moment=MONDAY):
        sweep(*DUTIES)
        clock.set(moment)
        sweep(*DUTIES)
        sweep()
        return [each for each in mailbox.messages if "2031" in each.subject]

    return summaries


def test_it_lists_deadlines_renewals_ends_and_arrears(api, lease, on_monday):
    contract = {"renewal_term": "P1Y", "amount": "14400", "currency": "EUR"}
    lease("Cleaning", "2031-06-30", notice_period="P3M", **contract)
    decided = lease("Copier", "2031-06-30", notice_period="P3M", **contract)
    api.post(f"/leases/{decided}/give-notice", expect=200)
    lease("Licence", "2031-03-20", renewal_term="P1Y")
    flat = lease("Flat 3", "2031-03-31")
    lease("Far off", "2035-03-31")
    for day in ("2031-01-01", "2031-02-01", "2031-04-01"):
        api.post("/payments", {"lease_id": flat, "due_date": day, "amount": "950", "currency": "EUR"}, expect=201)
    [message] = on_monday()
    assert message.subject == "Your weekly summary of leases, 3 March 2031"
    assert message.text.replace("\r", "").startswith(
        "Decide: the last days to give notice, in the next 90 days\n- 31 March 2031: Cleaning (14,400.00 EUR)\n\n"
        "Renewing in the next 30 days\n- 20 March 2031: Licence\n\n"
        "Ending in the next 30 days\n- 31 March 2031: Flat 3\n\n"
        "Payments that are overdue\n- 1 January 2031: Flat 3 (950.00 EUR)\n- 1 February 2031: Flat 3 (950.00 EUR)\n"
        "In all: 1,900.00 EUR"
    )


def test_it_goes_once_a_week_at_eight_in_their_zone_even_after_an_outage(api, manager, lease, on_monday):
    lease("Flat 3", "2031-03-31")
    assert not on_monday(MONDAY.replace(hour=6, minute=59))
    api.patch(f"/users/{manager.id}", {"timezone": "America/Los_Angeles"}, expect=200)
    assert len(on_monday()) == len(on_monday(MONDAY.replace(day=9))) == 1
    assert len(on_monday(MONDAY.replace(day=19))) == len(on_monday(MONDAY.replace(day=23))) == 2


def test_it_is_in_their_language_and_long_lists_are_cut(api, manager, lease, on_monday, monkeypatch):
    monkeypatch.setattr(contents, "MAX_LINES", 1)
    api.patch(f"/users/{manager.id}", {"locale": "de"}, expect=200)
    lease("Später", "2031-03-31")
    lease("Früher", "2031-03-30")
    [message] = on_monday()
    assert "Wochenübersicht" in message.subject
    assert "- 30. März 2031: Früher\nund 1 weitere" in message.text.replace("\r", "")


def test_nothing_is_written_when_nothing_is_ahead(api, manager, lease, on_monday):
    lease("Far off", "2035-03-31")
    LeaseFactory(manager=manager, holder=None, starts_at=MONDAY, ends_at=MONDAY.replace(day=4))
    api.put(f"/users/{manager.id}/mutes/lease:{lease('Muted', '2031-03-31')}", {}, expect=201)
    on_monday()
    assert not Notification.objects.filter(category="weekly_summary").exists()


def test_the_organisation_can_turn_it_off(api, lease, on_monday):
    lease("Flat 3", "2031-03-31")
    assert api.patch("/organisation", {"weekly_summary": False}, expect=200)["weekly_summary"] is False
    assert not on_monday()


def test_its_unsubscribe_link_stops_it_and_no_notice(api, client, manager, lease, on_monday):
    lease("Flat 3", "2031-03-31")
    [message] = on_monday()
    assert client.post(str(message.email["List-Unsubscribe"]).strip("<> ")).status_code == 200
    assert len(on_monday(MONDAY.replace(day=10))) == 1
    assert api.get(f"/users/{manager.id}/preferences", expect=200)["categories"]["leases"]["email"]


def test_more_managers_take_no_more_queries(lease, clock, sweep):
    counts = []
    for day, size in ((3, 1), (10, 2), (17, 6)):
        for _ in range(size):
            lease("Flat", "2031-03-31", by=UserFactory())
        sweep(*DUTIES)
        clock.set(MONDAY.replace(day=day, hour=12))
        with CaptureQueriesContext(connection) as queries:
            sweep(*DUTIES)
        counts.append(len(queries))
    assert counts[1] == counts[2]
