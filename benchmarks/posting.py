"""SMS and webhooks that fall due at once, until the last request has arrived."""

import json
import tempfile
import time
from functools import partial

from benchmarks.burst import reminder
from benchmarks.features import TWILIO
from benchmarks.harness import (
    RELEASE,
    Figure,
    benchmark,
    create_all,
    installation,
    interleaved,
    peer,
    released,
)
from benchmarks.http_sink import HttpSink
from benchmarks.seeding import sql
from tests.support.installation import CHECKOUT
from tests.support.servers import PostgreSQL

SIZE = 20_000
LABELS = {"webhook": "Webhooks", "sms": "SMS"}
CONNECTIONS = {"webhook": 16, "sms": 32}  # What a host allows itself by default, to one URL and to one provider.
SLOW_ANSWER = 0.1
SLOW_SECONDS = 20  # How long the connections need for a slow receiver's load.


def person(number):
    """It is about noon where they live, as a reminder's SMS would wait out the night."""
    zone = f"Etc/GMT{time.gmtime().tm_hour - 12:+}"
    return {"name": f"User {number}", "phone": f"+1415{2_000_000 + number}", "timezone": zone}


def rate(arrivals, due):
    assert arrivals[0][0] >= due, "A request went early."
    return len(arrivals) / (arrivals[-1][0] - due)


def webhooks(duebell, sink, users):
    """Queue an event for each user while no worker runs, and have them all fall due at once, as a peer's jobs do."""
    hook = duebell.api.post("/webhooks", {"url": sink.url, "event_types": ["reminder.created"]}, expect=201)
    create_all(
        duebell.api, "reminders", ({"user_id": user, "title": "Hi", "trigger_time": 2 * 10**9} for user in users)
    )
    move = "UPDATE notifications_notification SET due_at = to_timestamp(%s) WHERE channel = 'webhook' RETURNING 1"
    sql(duebell, move, 2 * 10**9)
    duebell.start("worker", "beat")
    due = time.time() + 2 + len(users) / 20_000
    sql(duebell, move, due)
    assert time.time() < due, "The events were not all in before they fell due."
    arrivals = sink.wait_for(len(users))
    duebell.api.delete(f"/webhooks/{hook['id']}", expect=204)
    return arrivals, due


def sms(duebell, sink, users):
    """A reminder for each user, so firing and wording are timed as well."""
    due = round(time.time() + 2 + len(users) / 5000, 3)
    items = ({"user_id": user, "trigger_time": due, "channels": ["sms"], **reminder(n)} for n, user in enumerate(users))
    create_all(duebell.api, "reminders", items)
    assert time.time() < due, "The reminders were not all in before they fell due."
    return sink.wait_for(len(users)), due


def duebell_rates(program, sizes, bodies, delay=0.0):
    """Requests a second of each kind. What was sent is left in `bodies`."""
    with (
        HttpSink(delay=delay) as sink,
        installation("cluster", program, ALLOWED_PRIVATE_NETWORKS="127.0.0.1") as duebell,
    ):
        duebell.start("web")
        duebell.run("shell", "-c", TWILIO.format(url=sink.url))
        users, rates = create_all(duebell.api, "users", map(person, range(max(sizes.values())))), []
        for kind, send in (("webhook", webhooks), ("sms", sms)):
            arrivals, due = send(duebell, sink, users[: sizes[kind]])
            bodies[kind] = [body for _, body in arrivals]
            rates.append(rate(arrivals, due))
        return tuple(rates)


def peer_rate(kind, bodies):
    with HttpSink() as sink, PostgreSQL(durable=True) as database, tempfile.NamedTemporaryFile("w") as file:
        json.dump(bodies, file)
        file.flush()
        env = {"DATABASE_URL": database.url, "SINK_URL": sink.url, "CONNECTIONS": str(CONNECTIONS[kind])}
        with peer("-m", "with_pgqueuer_http", kind, file.name, **env) as process:
            due = float(process.stdout.readline())
            return rate(sink.wait_for(len(bodies)), due)


@benchmark
def http_against_peer(scale):
    """20,000 webhooks and 20,000 SMS to an instant receiver, beside PgQueuer, which is handed our bodies ready-made."""
    sizes, bodies = dict.fromkeys(LABELS, int(SIZE * scale)), {}
    rates = interleaved(
        {
            "Duebell": partial(duebell_rates, CHECKOUT, sizes, bodies),
            "PgQueuer": lambda: tuple(peer_rate(kind, bodies[kind]) for kind in LABELS),
        }
    )
    earlier = duebell_rates(released(), sizes, {})  # It takes longer than both of the others, and has no target.
    for label, ours, theirs, before in zip(LABELS.values(), *rates.values(), earlier, strict=True):
        yield Figure(f"{label}, {RELEASE}, one run", before, "a second")
        yield Figure(f"{label}, PgQueuer with aiohttp", theirs, "a second")
        yield Figure(f"{label}, Duebell", ours, "a second")
        yield Figure(f"{label}, against {RELEASE}", ours / before, "times")
        yield Figure(f"{label}, against PgQueuer", ours / theirs, "times", at_least=2)


@benchmark
def slow_receiver(scale):
    """The same to a receiver that takes 100 ms, as a share of what the allowed connections can carry."""
    most = {kind: count / SLOW_ANSWER for kind, count in CONNECTIONS.items()}
    sizes = {kind: int(each * SLOW_SECONDS * scale) for kind, each in most.items()}
    for kind, ours in zip(LABELS, duebell_rates(CHECKOUT, sizes, {}, SLOW_ANSWER), strict=True):
        yield Figure(f"{LABELS[kind]}, {CONNECTIONS[kind]} connections", ours, "a second")
        yield Figure(f"{LABELS[kind]}, share of {most[kind]:.0f} a second", 100 * ours / most[kind], "%", at_least=90)
