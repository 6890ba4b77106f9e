"""The timeline, changes to many leases, totals, exports and the words on the lease pages."""

import csv
import html
import io
import re
from datetime import UTC, date, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import User
from core.actors import Actor
from core.errors import Conflict
from leases.models import Lease
from leases.payments.services import create_payment
from leases.services.creating import create_lease
from leases.services.lifecycle import cancel_lease
from tests.factories import SETUP, LeaseFactory, ResourceFactory, UserFactory
from tests.leases.steps import DAY, history, run_out

LEASES, PAYMENTS = "/admin/leases/lease/", "/admin/leases/payment/"
TIMELINE = "/admin/leases/resource/timeline/"
RAW = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|\d\dT\d\d:|_id\b|ends_at|_seconds")


def text_of(response):
    main = response.text.partition("<main")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", main)).split())


def march(day, hour=0):
    return datetime(2027, 3, day, hour, tzinfo=UTC)


def booked(resource, start, end, name="Ada"):
    return LeaseFactory(resource=resource, holder=UserFactory(name=name), starts_at=start, ends_at=end)


def rows_of(console, query):
    return console.get(TIMELINE, query).context["timeline"]["rows"]


def test_the_timeline_places_a_types_bookings_and_offers_exactly_the_free_time(console):
    van, idle = ResourceFactory(name="Van 1", type="van"), ResourceFactory(name="Van 2", type="van", in_service=False)
    ResourceFactory(type="flat")
    booked(van, march(2, 12), march(7))
    cancel_lease(booked(van, march(1), march(2)).id, actor=SETUP)

    first, second = rows_of(console, {"type": "van", "day": "2027-03-01", "span": "week"})

    assert (first.resource, second.resource, second.slots) == (van, idle, [])
    assert [(bar.holder, round(bar.x), round(bar.width)) for bar in first.bars] == [("Ada", 21, 64)]
    assert len(first.slots) == 3
    for slot in first.slots:
        form = console.get(f"{LEASES}add/?{slot.query}").context["adminform"].form
        assert console.post(f"{LEASES}add/", form.initial).status_code == 302
    assert rows_of(console, {"resource": van.id, "day": "2027-03-01", "span": "week"})[0].slots == []


@pytest.mark.parametrize(
    ("span", "day", "first", "columns"),
    [
        ("day", "2027-03-28", date(2027, 3, 28), 23),
        ("month", "2027-01-31", date(2027, 1, 31), 28),
        ("year", "2027-05-20", date(2027, 5, 1), 12),
        ("decade", "2027-05-20", date(2027, 1, 1), 10),
    ],
)
def test_the_axis_follows_the_viewers_calendar(console, span, day, first, columns):
    User.objects.update(timezone="Europe/Berlin")
    axis = console.get(TIMELINE, {"span": span, "day": day}).context["timeline"]["axis"]
    assert (axis.first_day, len(axis.columns), axis.columns[-1].end) == (first, columns, axis.end)


def test_a_shared_resource_stacks_its_bookings_and_says_when_some_are_left_out(console, monkeypatch):
    monkeypatch.setattr("leases.admin.timeline.layout.MAX_LANES", 2)
    hall = ResourceFactory(exclusive=False)
    LeaseFactory.create_batch(3, resource=hall)
    (row,) = rows_of(console, {})
    assert (len({bar.y for bar in row.bars}), row.is_partial, bool(row.slots)) == (2, True, True)


def test_time_past_the_last_drawn_booking_is_not_offered_as_free(console, monkeypatch):
    monkeypatch.setattr("leases.admin.timeline.layout.MAX_BARS", 5)
    van = ResourceFactory()
    for day in (1, 3, 5):
        booked(van, march(day), march(day + 1))
    (row,) = rows_of(console, {"day": "2027-03-01", "span": "week"})
    assert (row.is_partial, [slot.query[-10:] for slot in row.slots]) == (True, ["2027-03-02"])


@pytest.mark.parametrize("query", ["span=day&day=2027-03-28", "span=decade&day=9999-01-01", "resource=x&span=y&page=z"])
def test_the_timeline_takes_any_address_and_a_viewer_cannot_book(client, log_in, query):
    log_in("viewer")
    LeaseFactory(starts_at=None, ends_at=None)
    page = client.get(f"{TIMELINE}?{query}")
    assert (page.text.count('class="booking '), f"{LEASES}add/" in page.text) == (1, False)


def test_an_overlap_names_the_holder_the_local_end_and_when_it_is_next_free(console, api):
    van = ResourceFactory(name="Van 2")
    for start, end in ((march(1, 8), march(5, 16)), (march(5, 16), march(6, 9)), (march(6, 11), march(8, 9))):
        booked(van, start, end)
    values = {"resource": van.id, "timezone": "Europe/Berlin", "starts_at": "2027-03-02", "ends_at": "2027-03-02"}

    page = text_of(console.post(f"{LEASES}add/", values))

    assert "Van 2 is booked by Ada from Monday 1 March 2027, 09:00 (Berlin time) until Friday 5 March 2027, 17" in page
    assert "next free on Saturday 6 March 2027, 10:00 (Berlin time), but only until Saturday 6 March 2027, 12" in page
    assert "free for long enough from Monday 8 March 2027, 10:00" in page
    term = {"resource_id": str(van.id), "starts_at": "2027-03-02", "ends_at": "2027-03-02"}
    assert "is taken from 2027-03-01T08:00:00Z" in api.post("/leases", term, expect=409)["error"]["message"]


def test_an_overlap_does_not_name_the_holder_to_someone_who_may_not_read_leases(owner):
    van = booked(ResourceFactory(name="Van"), march(1), march(3)).resource
    writer = Actor("user", "Bo", owner.id, frozenset({"lease:write"}))
    with pytest.raises(Conflict) as refusal:
        create_lease({"resource_id": van.id, "starts_at": march(2), "ends_at": march(4)}, actor=writer)
    assert refusal.value.in_plain_words() == (
        "Van is booked from Monday 1 March 2027 until the end of Tuesday 2 March 2027. It is next free then."
    )


def post_back(console, path, page, **values):
    hidden = re.findall(r'<input type="hidden" name="(\w+)"(?: value="([^"]*)")?', page.text.partition("<main")[2])
    return console.post(path, dict(hidden) | {"confirmed": 1, **values}, follow=True)


def test_all_that_a_filter_matches_get_a_manager_in_steps(console, clock, owner, outsider, monkeypatch):
    monkeypatch.setattr("leases.services.assigning.BATCH_SIZE", 2)
    monkeypatch.setattr("leases.admin.leases.assigning.STEP_SECONDS", 0)
    theirs, other = LeaseFactory.create_batch(5, manager=outsider), LeaseFactory()
    path = f"{LEASES}?manager__id__exact={outsider.id}"
    page = console.post(path, {"action": "set_manager", "select_across": 1, "_selected_action": theirs[0].id})
    assert "Yes, change 5 leases" in page.text
    clock.advance(seconds=1)
    later = LeaseFactory(manager=outsider)
    page = post_back(console, path, page)
    assert "Either choose a manager" in page.text

    page = post_back(console, path, page, manager=owner.id)
    assert "2 of 5 leases done" in page.text
    page = post_back(console, path, post_back(console, path, page))

    assert f"The manager of 5 leases is now {owner}." in text_of(page)
    expected = {lease.id: owner.id for lease in theirs} | {other.id: None, later.id: outsider.id}
    assert dict(Lease.objects.values_list("id", "manager")) == expected
    assert history(theirs[0]).count("updated") == 1


def test_a_policy_for_many_replans_them_in_constant_queries_and_warns_of_silence(console, policy_with, mailbox):
    def assign(policy):
        start = {"action": "set_policy", "select_across": 1, "_selected_action": Lease.objects.first().id}
        with CaptureQueriesContext(connection) as queries:
            page = post_back(console, LEASES, console.post(LEASES, start), policy=policy.id)
        return text_of(page), len(queries)

    LeaseFactory.create_batch(2, duration_seconds=9 * DAY)
    page, few = assign(policy_with(notice_seconds=[DAY]))
    assert "Nobody will be told" not in page
    LeaseFactory.create_batch(6, duration_seconds=9 * DAY)
    assert assign(policy_with(notice_seconds=[2 * DAY]))[1] <= few
    assert {(lease.ends_at - lease.due_at).days for lease in Lease.objects.all()} == {2}
    assert "Nobody will be told of the end of 8 leases" in assign(policy_with(notify_at_expiry=False))[0]


def exported(console, path):
    link = html.unescape(re.search(r'href="([^"]*/export/[^"]*)"', console.get(path).text)[1])
    return list(csv.DictReader(io.StringIO(console.get(link).getvalue().decode("utf-8-sig"))))


def test_payments_have_totals_and_an_export_of_what_the_list_shows(console, monkeypatch):
    mine, other = (LeaseFactory(holder=UserFactory(name=name)) for name in ("Zoë Müller", "Bo"))
    for lease, month, amount, currency, status in [
        (mine, 11, 1200, "EUR", "pending"),
        (mine, 10, 30, "EUR", "failed"),
        (mine, 12, 500, "JPY", "pending"),
        (mine, 9, 7, "EUR", "paid"),
        (other, 9, 9, "EUR", "pending"),
    ]:
        values = {"due_date": date(2026, month, 1), "amount": amount, "currency": currency, "status": status}
        create_payment({"lease_id": lease.id, **values}, actor=SETUP)

    assert "EUR1,239.001,239.007.000.00 JPY50050000" in text_of(console.get(PAYMENTS))
    path = f"{PAYMENTS}?due=overdue&q=MULLER"
    assert "EUR1,230.001,230.000.000.00 JPY" in text_of(console.get(path))
    monkeypatch.setattr("core.admin.search.MAX_LISTED", 0)  # As when thousands of leases match.
    with CaptureQueriesContext(connection) as captured:
        page = console.get(path)
    assert sum('FROM "leases_payment"' in each["sql"] and "accounts_user" in each["sql"] for each in captured) == 2
    assert page.context["cl"].result_count == 3
    assert "EUR1,230.001,230.000.000.00 JPY" in text_of(page)
    assert "EUR0.000.000.001,200.0030.001,230.00 JPY0050000500" in text_of(page)
    assert [row["amount"] for row in exported(console, path)] == ["30.00", "1200.00", "500"]
    assert [row["amount"] for row in exported(console, f"{path}&o=-1")] == ["500", "1200.00", "30.00"]


@pytest.mark.parametrize("most_listed", [5000, 1, 0])
def test_a_search_totals_each_payment_once_however_many_leases_match(console, monkeypatch, most_listed):
    monkeypatch.setattr("core.admin.search.MAX_LISTED", most_listed)
    oak, bo = UserFactory(name="Al Oak"), UserFactory(name="Bo")
    kinds = [{"holder": oak}, {"manager": oak}, {"holder": oak, "manager": oak}, {"external_id": "Oak"}]
    for number, kind in enumerate([*kinds, {"resource": ResourceFactory(name="Oak Hall")}, {}]):
        values = {"due_date": date(2026, 1, 1), "amount": 2**number, "currency": "JPY"}
        create_payment({"lease_id": LeaseFactory(**{"holder": bo} | kind).id, **values}, actor=SETUP)

    page = console.get(f"{PAYMENTS}?q=Oak").context["cl"]

    assert (page.result_count, len(page.result_list), page.totals[0]["owed"]) == (5, 5, "31")


def test_resources_and_people_export_as_their_lists_show_them(console):
    for name, kind in (("Van b", "van"), ("=Van a", "van"), ("Flat", "flat")):
        ResourceFactory(name=name, type=kind)
    path = "/admin/leases/resource/?type=van"
    shown = [str(each.id) for each in console.get(path).context["cl"].result_list]
    assert [row["id"] for row in exported(console, path)] == shown
    assert {row["name"] for row in exported(console, path)} == {"'=Van a", "Van b"}
    UserFactory(name="Ada King", email="ada@example.com")
    assert [row["email"] for row in exported(console, "/admin/accounts/user/?q=king")] == ["ada@example.com"]


def test_a_leases_page_and_its_policys_read_as_sentences_for_a_viewer(client, log_in, clock, sweep, policy_with):
    policy = policy_with(auto_renew_seconds=DAY, grace_seconds=3600, notice_seconds=[600])
    lease = LeaseFactory(resource=ResourceFactory(name="Van"), holder=UserFactory(name="Ada"), policy=policy)
    LeaseFactory(resource=lease.resource, starts_at=clock.ahead(days=2), duration_seconds=DAY)
    run_out(lease, clock, sweep)
    log_in("viewer")

    page = text_of(client.get(f"{LEASES}{lease.id}/change/"))
    rules = text_of(client.get(f"/admin/leases/noticepolicy/{policy.id}/change/"))

    assert "Van was leased to Ada from" in page
    assert "It renewed by itself until" in page
    assert "It could not renew by itself. Van is taken from" in page
    assert "A lease can still be extended for 1 hour after its end." in rules
    assert not RAW.findall(page + rules)


def test_an_action_from_a_records_page_leads_back_to_it(console):
    van = ResourceFactory()
    path, values = f"/admin/leases/resource/?q={van.id}", {"action": "take_out_of_service", "_selected_action": van.id}
    page = f"/admin/leases/resource/{van.id}/change/"
    assert console.post(path, values).context["back"] == page
    assert console.post(path, values | {"confirmed": 1}).url == page


def test_the_form_tells_resources_and_people_of_one_name_apart(console):
    holder = UserFactory(name="Ada", email="ada@example.com")
    lease = LeaseFactory(resource=ResourceFactory(name="Van", location="North depot"), holder=holder)
    page = console.get(f"{LEASES}{lease.id}/change/").text
    assert "Van (North depot)" in page
    assert "Ada (ada@example.com)" in page
