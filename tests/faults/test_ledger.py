"""The suite is worth only as much as its checks, so each is shown a history that it must refuse."""

from dataclasses import replace

import pytest

from tests.faults.features.attachments import AttachmentRecord
from tests.faults.ledger import Arrival, Blow, Ledger, Refusal


def lease(name, start, end, token):
    times = {"starts_at": f"2027-01-04T12:00:0{start}Z", "ends_at": f"2027-01-04T12:00:0{end}Z"}
    return {"id": name, "resource_id": "van", "fencing_token": token, **times}


LEASES = [lease("a", 0, 2, 1), lease("b", 2, 4, 2)]
FIRST, REPEAT = Arrival("m", "<1>", 15), Arrival("m", "<1>", 75)
SOUND = Ledger(
    promised={"m": 5},
    arrivals=[FIRST, REPEAT],
    granted=LEASES,
    stored=LEASES,
    blows=[Blow("stop_sender", 10, 0), Blow("kill_sender", 20, 1)],
    outages=[(30, 40)],
    refusals=[Refusal(31, 31.1)],
    recovery=56,
)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param({}, id="a repeat after a kill"),
        pytest.param({"promised": {"m": 5, "read": 5}, "optional": {"read"}}, id="a fallback that was withdrawn"),
        pytest.param({"promised": {"m": 5, "b": 5}, "arrivals": [FIRST._replace(items=("m", "b"))]}, id="a bundle"),
        pytest.param({"refusals": [Refusal(50, 60)], "freezes": [(45, 55)]}, id="a wait for a frozen process"),
    ],
)
def test_these_are_within_the_promises(change):
    assert replace(SOUND, **change).broken_promises() == []


def test_a_feature_that_was_never_used_is_named():
    assert replace(SOUND, features=[AttachmentRecord()]).untried() == ["Emails with attachments"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"arrivals": []}, "lost"),
        ({"promised": {"m": 16}}, "early"),
        ({"promised": {}}, "never accepted"),
        ({"arrivals": [FIRST, REPEAT._replace(message_id="<2>")]}, "another Message-ID"),
        ({"arrivals": [FIRST._replace(at=9), REPEAT]}, "1 after stop_sender"),
        ({"arrivals": [FIRST, FIRST, REPEAT]}, "2 after kill_sender"),
        ({"arrivals": [REPEAT, REPEAT]}, "1 with no fault"),
        ({"granted": [LEASES[0], lease("b", 1, 3, 2)]}, "two holders"),
        ({"granted": [LEASES[0], lease("b", 2, 4, 1)]}, "two holders"),
        ({"stored": LEASES[:1]}, "not both"),
        ({"refusals": [Refusal(31, 39)]}, "slow 503"),
        ({"refusals": [Refusal(41, 41.1)]}, "database up"),
        ({"refusals": [Refusal(31, 39)], "freezes": [(10, 20)]}, "slow 503"),
        ({"promised": {"m": 5, "item": 5}, "arrivals": [FIRST._replace(items=("m",))]}, "lost"),
        ({"arrivals": [FIRST._replace(items=("m", "item"))]}, "never accepted"),
        ({"promised": {"m": 16}, "optional": {"m"}}, "early"),
        ({"features": [AttachmentRecord({"m": (("a.bin", "ff"),)})]}, "files changed"),
        ({"recovery": None}, "not recovered"),
    ],
)
def test_each_broken_promise_is_named(change, complaint):
    [line] = replace(SOUND, **change).broken_promises()
    assert complaint in line
