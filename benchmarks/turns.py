"""How long bulk work keeps everyone else waiting."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

from benchmarks.harness import Figure, benchmark, create_all, create_users, installation
from benchmarks.importing import reminders, write
from benchmarks.sink import Sink
from tests.support.servers import wait_until

PROBE_EVERY = 0.5
MIN_PROBES = 4
BYSTANDERS = 500  # So that none of them reaches a limit on messages.
SLOWEST_RATE = 3000  # Rows a second that set-up is taken to manage, so that it ends before they fall due.


def probe(duebell, sink, bystanders, name, work):
    """While `work` runs, keep creating reminders for bystanders. Return the worst lateness and the slowest write."""
    due, writes = {}, []
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done() or len(due) < MIN_PROBES:
            title, began = f"Probe {name} {len(due)}", time.time()
            due[title] = round(began + PROBE_EVERY, 3)
            reminder = {"title": title, "trigger_time": due[title], "channels": ["email"]}
            duebell.api.post("/reminders", reminder | {"user_id": next(bystanders)}, expect=201)
            writes.append(time.time() - began)
            time.sleep(max(0, due[title] + 0.01 - time.time()))
        working.result()

    def lateness():
        late = [arrival.at - due[arrival.subject] for arrival in sink.arrivals() if arrival.subject in due]
        return late if len(late) == len(due) else None

    return max(wait_until(lateness, 300)), max(writes)


def due_time(size):
    return int(time.time() + 2 + size / SLOWEST_RATE)


def sleep_until(moment):
    assert time.time() < moment, "Set-up took until after the work was due."
    time.sleep(moment - time.time())


def reminders_of_one(duebell, user, size):
    at = due_time(size)
    item = {"user_id": user, "title": "Bulk", "trigger_time": at, "channels": ["email"]}
    create_all(duebell.api, "reminders", [item] * size)
    sleep_until(at)
    return partial(all_fired, duebell, user)


def leases_ending(duebell, sink, size):
    api = duebell.api
    holders = create_users(api, size)
    resources = create_all(api, "resources", ({"name": f"GPU {n}"} for n in range(size)))
    at = due_time(size)
    pairs = zip(resources, holders, strict=True)
    create_all(api, "leases", ({"resource_id": each, "holder_id": holder, "ends_at": at} for each, holder in pairs))
    sleep_until(at)
    return partial(sink.wait_for, size, 600)


def all_fired(duebell, user):
    """Most of their messages then wait for a digest, as they are over the user's limit."""
    while duebell.api.get(f"/reminders?user_id={user}&status=active&page_size=1", expect=200)["results"]:
        time.sleep(PROBE_EVERY)


@benchmark
def turns(scale):
    """A bystander's reminder, from its time to the SMTP server, and the API call that creates it, during bulk work."""
    size = int(100_000 * scale)
    for way in ("embedded", "cluster"):
        with Sink() as sink, installation(way, EMAIL_URL=sink.url) as duebell:
            duebell.start()
            people = ({"name": f"Person {n}", "email": f"person{n}@example.com"} for n in range(BYSTANDERS + 1))
            large, *others = create_all(duebell.api, "users", people)
            bystanders = cycle(others)
            file = write(duebell.folder, reminders(range(size)))
            importing = partial(duebell.run, "import_reminders", file, timeout=600)
            kinds = {
                "one user's reminders": partial(reminders_of_one, duebell, large, size),
                "erasing that user": partial(partial, duebell.api.post, f"/users/{large}/erase", expect=204),
                "leases ending": partial(leases_ending, duebell, sink, int(35_000 * scale)),
                "a dry run": partial(partial, importing, "--dry-run"),
                "an import": partial(partial, importing),
            }
            for name, set_up in kinds.items():
                sink.reset()
                late, slowest = probe(duebell, sink, bystanders, name, set_up())
                yield Figure(f"Latest reminder during {name}, {way}", late, "s", at_most=1)
                yield Figure(f"Slowest write during {name}, {way}", slowest, "s", at_most=1)
