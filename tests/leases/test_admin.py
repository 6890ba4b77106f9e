from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leases.models import Lease, NoticePolicy, Payment, Resource
from leases.payments.services import create_payment
from tests.factories import SETUP, LeaseFactory, ResourceFactory
from tests.leases.steps import DAY, history

LEASES = "/admin/leases/lease/"


def act(console, path, action, rows, **values):
    data = {"action": action, "_selected_action": [row.id for row in rows], **values}
    return console.post(path, data, follow=True).content.decode()


def shown_values(console, path):
    """What a browser would post back from the form, untouched."""
    form = console.get(path).context["adminform"].form
    return {field.name: field.value() for field in form if field.value() not in (None, False)}


def test_every_page_opens_in_a_constant_number_of_queries_with_nothing_inline(console, clock, owner):
    room = ResourceFactory(name="<b>Room</b>", exclusive=False)

    def add():
        LeaseFactory(starts_at=None, ends_at=None)
        lease = LeaseFactory(resource=room, manager=owner, amount=5, ends_at=date(2027, 3, 1))
        return create_payment({"lease_id": lease.id, "due_date": date(2027, 1, 1)}, actor=SETUP)

    payment = add()
    pages = [
        f"/admin/leases/{row._meta.model_name}/{page}"
        for row in (payment, payment.lease, room, NoticePolicy.objects.get())
        for page in ("", "add/", "?q=Room", f"{row.id}/change/")
    ]
    pages += [f"{LEASES}?ending=90&status=active&attention=overdue", "/admin/leases/resource/?free=now"]
    pages += [
        "/admin/leases/payment/?due=overdue",
        "/admin/leases/resource/timeline/",
        "/admin/autocomplete/?app_label=leases&model_name=payment&field_name=lease",
    ]

    def count(page):
        with CaptureQueriesContext(connection) as queries:
            response = console.get(page)
        assert response.status_code == 200, page
        assert not [
            bad for bad in (b" style=", b"<script>", b"<b>Room") if bad in response.content and "auto" not in page
        ]
        return len(queries)

    for page in pages:
        count(page)
    few = {page: count(page) for page in pages}
    for _ in range(3):
        add()
    assert {page: count(page) for page in pages} == few
    assert console.get(f"/admin/leases/resource/{room.id}/change/").content.count(b'class="booking good"') == 4


def test_a_lease_is_added_in_whole_days_and_a_double_booking_is_shown_on_the_form(console, owner):
    values = {"resource": ResourceFactory(name="Van").id, "holder": owner.id, "timezone": "Europe/Berlin"}
    values |= {"starts_at": "2027-02-01", "ends_at": "2027-02-28", "amount": "12.50", "currency": "eur"}
    assert console.post(f"{LEASES}add/", values).status_code == 302
    lease = Lease.objects.get()
    assert (lease.last_day, lease.amount_minor, lease.currency) == (date(2027, 2, 28), 1250, "EUR")
    assert b"Van is booked by" in console.post(f"{LEASES}add/", values).content
    assert b"Write a day as" in console.post(f"{LEASES}add/", values | {"ends_at": "soon"}).content


def test_a_reservation_is_set_kept_and_removed_on_the_form_in_the_leases_zone(console, clock):
    lease = LeaseFactory(duration_seconds=600, timezone="Europe/Berlin")
    path = f"{LEASES}{lease.id}/change/"

    def saved(**values):
        assert console.post(path, shown_values(console, path) | values).status_code == 302
        return Lease.objects.get().reserved_until

    assert saved(reserved_until="2027-01-04 15:00") == saved(type="job") == clock.now.replace(hour=14)
    early = console.post(path, shown_values(console, path) | {"reserved_until": "2027-01-04 13:05"})
    assert "cannot end before its lease" in early.context["adminform"].form.errors["reserved_until"][0]
    assert saved(reserved_until="2027-01-06") == saved(type="run") == clock.now.replace(day=6, hour=23)
    assert shown_values(console, path)["reserved_until"] == "2027-01-06"
    assert saved(reserved_until="") is None


@pytest.mark.parametrize("term", [{}, {"ends_at": date(2027, 3, 1), "timezone": "Asia/Tokyo"}])
def test_saving_a_lease_changes_only_what_was_edited(console, clock, term):
    clock.advance(microseconds=1234)
    lease = LeaseFactory(**term)
    path = f"{LEASES}{lease.id}/change/"
    assert console.post(path, shown_values(console, path) | {"notes": "Keys at the desk"}).status_code == 302
    saved = Lease.objects.get()
    assert (saved.starts_at, saved.ends_at, saved.notes) == (lease.starts_at, lease.ends_at, "Keys at the desk")


def test_actions_ask_first_and_go_through_the_services(console, clock):
    lease, blocked = LeaseFactory.create_batch(2)
    LeaseFactory(resource=blocked.resource, starts_at=blocked.ends_at)
    assert "Extend this lease?" in act(console, LEASES, "extend", [lease])
    assert "Fill in one of the two" in act(console, LEASES, "extend", [lease], confirmed=1)
    page = act(console, LEASES, "extend", [lease, blocked], confirmed=1, seconds="2 hours")
    assert "1 lease extended" in page
    assert "is booked by" in page
    act(console, LEASES, "cancel", [lease], confirmed=1, reason="Sold")
    act(console, LEASES, "reinstate", [lease], confirmed=1)
    assert history(lease)[2:] == ["extended", "cancelled", "reinstated", "started"]
    assert b"Reason: Sold." in console.get(f"{LEASES}{lease.id}/change/").content


def test_resources_leave_and_enter_service_after_a_question(console):
    van, path = ResourceFactory(), "/admin/leases/resource/"
    for action, in_service in (("take_out_of_service", False), ("put_into_service", True)):
        assert "Yes, go ahead" in act(console, path, action, [van])
        assert Resource.objects.get().in_service != in_service
        act(console, path, action, [van], confirmed=1)
        assert Resource.objects.get().in_service == in_service


def test_a_policy_is_typed_in_words_and_applies_to_existing_leases(console, clock, owner):
    lease = LeaseFactory(duration_seconds=100 * DAY)
    values = shown_values(console, "/admin/leases/noticepolicy/add/")
    values |= {"name": "Flats", "is_default": "on", "notice_seconds": "15 minutes, 6w", "also_notify": [owner.id]}
    assert console.post("/admin/leases/noticepolicy/add/", values).status_code == 302
    policy = NoticePolicy.objects.get(is_default=True)
    assert (policy.notice_seconds, list(policy.also_notify.all())) == ([42 * DAY, 900], [owner])
    assert Lease.objects.get(id=lease.id).due_at == clock.ahead(days=58)
    path = f"/admin/leases/noticepolicy/{policy.id}/change/"
    assert shown_values(console, path)["notice_seconds"] == "42 days, 15 minutes"
    assert b"Enter a whole number" in console.post(path, values | {"grace_seconds": "7"}).content


def test_a_payment_is_added_and_marked_as_paid(console):
    values = {"lease": LeaseFactory(amount=5).id, "due_date": "2027-02-01", "status": "pending"}
    assert console.post("/admin/leases/payment/add/", values).status_code == 302
    act(console, "/admin/leases/payment/", "mark_paid", Payment.objects.all(), confirmed=1)
    assert list(Payment.objects.values_list("status", "amount_minor")) == [("paid", 500)]


def test_a_viewer_can_look_and_cannot_act(client, log_in):
    log_in("viewer")
    lease = LeaseFactory(amount=5)
    payment = create_payment({"lease_id": lease.id, "due_date": date(2027, 1, 1)}, actor=SETUP)
    for row in (lease, lease.resource, payment, NoticePolicy.objects.get()):
        path = f"/admin/leases/{row._meta.model_name}/{row.id}/change/"
        assert (client.get(path).status_code, client.post(path).status_code) == (200, 403)
    act(client, LEASES, "cancel", [lease], confirmed=1)
    assert Lease.objects.get().state == "active"
