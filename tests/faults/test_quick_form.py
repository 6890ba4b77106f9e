import pytest

from tests.faults.faults import ANYWHERE, IN_A_CLUSTER
from tests.faults.trial import run_trial

pytestmark = pytest.mark.acceptance

RATE = 5


def check(ledger):
    print(ledger.figures())
    assert ledger.broken_promises() == []
    assert ledger.repeats()[1], "The first fault kills a sender in mid-send, so a message must have come twice."
    assert ledger.granted
    assert ledger.conflicts


def test_the_embedded_server_keeps_every_promise_through_its_faults():
    # A mail server that is gone may not be tried again for a minute, which passes while the first claims lapse.
    check(run_trial("embedded", [*ANYWHERE, "stop_smtp"], rate=RATE))


@pytest.mark.postgresql
def test_the_cluster_keeps_every_promise_through_its_faults():
    # The kills come first, so that their claims lapse during the other faults. Throttling would slow later bursts.
    names = sorted([*ANYWHERE, *IN_A_CLUSTER], key=lambda name: (not name.startswith("kill"), "throttle" in name))
    ledger = run_trial("cluster", names, rate=RATE)
    check(ledger)
    assert ledger.refusals
