"""One run: start Duebell, keep it under load through a list of faults, and wait for it to catch up."""

import random
import time
from contextlib import suppress

from tests.faults.disk import prepare_disk
from tests.faults.faults import Faults
from tests.faults.features.keys import drop_old_keys
from tests.faults.ledger import RECOVERY, Arrival, Blow, Ledger
from tests.faults.load import Load
from tests.support.installation import WAYS, Installation
from tests.support.servers import wait_until
from tests.support.smtp import MailServer

LOG_TAIL = 6000
SETTINGS = {"HOURLY_LIMITS": "email=0,in_app=0", "ALLOWED_PRIVATE_NETWORKS": "127.0.0.1"}  # The feed is on loopback.


def run_trial(way, names, *, rate, messages=0, seed=1, say=print):
    """Return the ledger. The faults are spaced so that the last comes once `messages` have been accepted."""
    ledger = Ledger()
    with MailServer() as mail, Installation(way, EMAIL_URL=mail.url, **SETTINGS) as duebell:
        if way == "cluster":
            duebell.commands |= {name: (name, "--processes", "2") for name in ("web", "worker")}
        prepare_disk(duebell)
        duebell.start()
        try:
            with Load(duebell, ledger, rate, seed) as load:
                faults = Faults(duebell, mail, load, random.Random(seed))
                for number, name in enumerate(["no_fault", *names]):
                    _wait_for_load(ledger, messages * number // len(names))
                    _see_one_through(load)
                    began, allowed_repeats = time.time(), getattr(faults, name)()
                    ledger.blows.append(Blow(name, time.time(), allowed_repeats))
                    say(f"{number:3} {name}: {time.time() - began:.1f} s, {len(ledger.promised):,} accepted")
                _wait_until_all_is_tried(ledger)
                load.stop()
                _wait_for_recovery(load, mail)
            _stop(duebell, ledger)
            drop_old_keys(duebell)
            duebell.start(WAYS[way][0])
            load.read_back()
            _stop(duebell, ledger)
            _read_mail(mail, ledger)
        finally:
            if ledger.broken_promises():
                say("\n".join(f"--- {name}\n{duebell.log(name)[-LOG_TAIL:]}" for name in duebell.processes))
    return ledger


def _wait_for_load(ledger, accepted):
    while len(ledger.promised) < accepted and not ledger.surprises:
        time.sleep(0.1)
    assert not ledger.surprises, ledger.surprises


def _wait_until_all_is_tried(ledger):
    with suppress(TimeoutError):
        wait_until(lambda: ledger.surprises or not ledger.untried(), RECOVERY)
    ledger.surprises += [f"none of: {name}" for name in ledger.untried()]


def _stop(duebell, ledger):
    ledger.surprises += [f"{name} ended with {code}" for name, code in duebell.stop().items() if code]


def _see_one_through(load):
    """Sending works again, and what went before has been recorded, so the next fault answers for itself alone."""
    for _ in range(2):
        path = f"/notifications/{load.own.notify(load.users)['id']}"
        wait_until(lambda path=path: load.own.get(path)["status"] == "sent", RECOVERY, "sending")
        time.sleep(0.3)


def _wait_for_recovery(load, mail):
    ledger = load.ledger

    def has_caught_up():
        time.sleep(0.5)
        _read_mail(mail, ledger)
        # What a killed process had claimed may have arrived already, and is still to be repeated.
        unsettled = (load.own.list_all("/notifications", status=status) for status in ("pending", "processing"))
        is_sent = not ledger.missing() and not any(next(rows, None) for rows in unsettled)
        return is_sent and all(feature.has_caught_up() for feature in load.features)

    last_fault = ledger.blows[-1].ended
    with suppress(TimeoutError):
        wait_until(has_caught_up, last_fault + RECOVERY - time.time())
        ledger.recovery = time.time() - last_fault


def _read_mail(mail, ledger):
    ledger.arrivals += map(Arrival.of, mail.messages[len(ledger.arrivals) :])
