"""Each feature's record is shown a history that it must accept, and then histories that it must refuse."""

import math
from dataclasses import replace

import pytest

from tests.faults.features.attachments import AttachmentRecord
from tests.faults.features.bundles import BundleRecord, Group
from tests.faults.features.fallbacks import FallbackRecord
from tests.faults.features.keys import KeyRecord
from tests.faults.features.queues import QueueRecord
from tests.faults.features.renewals import Outcome, RenewalRecord
from tests.faults.features.subscriptions import FailedReading, SubscriptionRecord
from tests.faults.ledger import Arrival, Refusal, fingerprint, seconds


def assert_finds(complaint, record, arrivals=(), **change):
    """The record has this one complaint, or none, once it is changed."""
    found = [name for name, cases in replace(record, **change).breaches(arrivals).items() if cases]
    assert found == ([complaint] if complaint else [])


def email(key, at=20, **contents):
    return Arrival(key, f"<{key}>", at, **contents)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"arrivals": [email("unread", 13), email("late", 13)]}, None),
        ({"arrivals": [email("unread", 12.9)]}, "fallback before its wait"),
        ({"arrivals": [email("read", 13)]}, "fallback after a read"),
        ({"shown": {"read": 10, "late": 10, "unread": math.inf}}, "never in the inbox"),
    ],
)
def test_a_fallback_waits_and_never_follows_a_read_in_time(change, complaint):
    record = FallbackRecord(shown={"unread": 10, "read": 10, "late": 10}, read={"read": 12.9, "late": 13.1})
    assert_finds(complaint, record, **change)


def bundle(*items, at=20):
    return email(items[0], at, items=items)


@pytest.mark.parametrize(
    ("arrivals", "complaint"),
    [
        ([bundle("a", "b"), bundle("a", "b"), bundle("c"), bundle("d")], None),
        ([bundle("c", "d"), bundle("d")], "bundled twice"),
        ([bundle("c"), bundle("c", "d")], "bundled twice"),
        ([bundle("c", "d", "d")], "bundled twice"),
        ([bundle("a", "b", "c")], "bundle of several keys"),
        ([bundle("a", "b", at=11.9)], "bundle before its window's end"),
        ([bundle("a"), bundle("b")], "one window, several bundles"),
    ],
)
def test_each_item_is_in_one_bundle_which_may_be_repeated(arrivals, complaint):
    assert_finds(complaint, BundleRecord([Group(("a", "b"), 10, 11), Group(("c", "d"), 11, 15)]), arrivals)


FILE = fingerprint("a.bin", b"\x00\xff")


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ((FILE,), None),
        ((fingerprint("a.bin", b"\x00"),), "files changed or missing"),
        ((), "files changed or missing"),
    ],
)
def test_every_copy_has_the_same_bytes(files, complaint):
    assert_finds(complaint, AttachmentRecord({"m": (FILE,)}), [email("m", files=(FILE,)), email("m", files=files)])


FAILED = FailedReading("empty", "The answer was empty.", ())


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, None),
        ({"read_in_time": ["visit", "other"]}, "event not reminded of"),
        ({"failures": [FAILED._replace(cancelled=("tomorrow",))]}, "cancelled by a failing feed"),
        ({"failures": [FAILED._replace(error="")]}, "failing feed not reported"),
    ],
)
def test_a_feeds_events_are_reminded_of_and_its_failures_cancel_nothing(change, complaint):
    assert_finds(complaint, SubscriptionRecord(["visit"], [FAILED]), [email("visit")], **change)


DUE = seconds("2027-01-04T12:00:03Z")
PAYMENTS = [("2027-01-04", "70.00"), ("2027-01-11", "70.00"), ("2027-01-18", "70.00")]
RENEWED = Outcome(seconds("2027-01-25T12:00:03Z"), [DUE], PAYMENTS)


@pytest.mark.parametrize(
    ("stored", "complaint"),
    [
        ({"a": RENEWED}, None),
        ({"a": RENEWED, "b": RENEWED}, "renewing leases made or stored, but not both"),
        ({"a": RENEWED._replace(renewed=[])}, "not renewed exactly once"),
        ({"a": RENEWED._replace(renewed=[DUE, DUE + 1])}, "not renewed exactly once"),
        ({"a": RENEWED._replace(ends_at=seconds("2027-02-08T12:00:03Z"))}, "not renewed exactly once"),
        ({"a": RENEWED._replace(renewed=[DUE - 0.1])}, "renewed early"),
        ({"a": RENEWED._replace(payments=PAYMENTS[:2])}, "rent not written once a period"),
        ({"a": RENEWED._replace(payments=[*PAYMENTS, PAYMENTS[1]])}, "rent not written once a period"),
        ({"a": RENEWED._replace(payments=[*PAYMENTS[:2], ("2027-01-18", "140.00")])}, "rent not written once a period"),
    ],
)
def test_a_lease_renews_once_and_each_period_is_charged_once(stored, complaint):
    made = {"a": {"starts_at": "2027-01-04T12:00:00Z", "ends_at": "2027-01-11T12:00:03Z"}}
    assert_finds(complaint, RenewalRecord(made, stored))


def lease(name, start, ended, token):
    times = {"starts_at": f"2027-01-04T12:00:0{start}Z", "ended_at": f"2027-01-04T12:00:0{ended}Z"}
    return {name: {"id": name, "resource_id": "gpu", "fencing_token": token, **times}}


LEASES = lease("a", 0, 2, 1) | lease("b", 2, 4, 2)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, None),
        ({"asked": [{"id": "first"}]}, "requests made or stored, but not both"),
        ({"stored": {"first": "a", "second": None}, "leases": lease("a", 0, 2, 1)}, "never granted"),
        ({"leases": LEASES | lease("c", 4, 6, 3)}, "not one request for a pool's lease"),
        ({"stored": {"first": "a", "second": "a"}}, "not one request for a pool's lease"),
        ({"stored": {"first": "b", "second": "a"}}, "passed over"),
        ({"leases": LEASES | lease("b", 1, 3, 2)}, "two holders in a pool"),
        ({"leases": LEASES | lease("b", 2, 4, 1)}, "two holders in a pool"),
    ],
)
def test_a_queue_grants_each_request_once_and_in_order(change, complaint):
    record = QueueRecord([{"id": "first"}, {"id": "second"}], {"first": "a", "second": "b"}, LEASES)
    assert_finds(complaint, record, **change)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, None),
        ({"outages": [], "freezes": [(30, 40)]}, None),
        ({"seen": [("ada", "")]}, "value changed while keys did"),
        ({"stored": {}}, "value lost with the old keys"),
        ({"outages": [(36, 40)]}, "rotation failed with the database up"),
    ],
)
def test_values_stay_readable_and_only_a_fault_ends_a_rotation(change, complaint):
    values, failures = {"ada": "secret"}, [(Refusal(20, 35), "The database is away.")]
    record = KeyRecord(values, list(values.items()), values, failures=failures, outages=[(30, 40)])
    assert_finds(complaint, record, **change)
