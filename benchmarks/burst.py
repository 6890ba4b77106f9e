"""Many reminders that fall due at once, until the last email has been accepted."""

import json
import tempfile
import time
from functools import cache, partial
from statistics import median

from benchmarks.harness import (
    RELEASE,
    ROUNDS,
    Figure,
    against_release,
    benchmark,
    create_all,
    create_users,
    exactly_once,
    installation,
    peer,
    released,
)
from benchmarks.sink import Sink
from tests.support.installation import CHECKOUT
from tests.support.servers import PostgreSQL, Redis
from tests.support.smtp import MailServer

SIZE = 20_000
OUT_OF_REACH = 0.85  # Of the best rate so far. A slower peer will not be the fastest, and is not run again.
MARK = "9876543210"  # Stands for the number of a reminder.
PEERS = {"django-post-office": "with_post_office", "PgQueuer": "with_pgqueuer", "Celery, a task each": "with_celery"}


def reminder(number):
    return {
        "title": f"Appointment {number} is tomorrow",
        "description": f"Please bring form {number} and arrive ten minutes early.",
    }


def fire_at_once(duebell, sink, users, fields=reminder):
    """Have one reminder for each user fall due at the same moment. Return the emails a second."""
    sink.reset()
    due = round(time.time() + 2 + len(users) / 5000, 3)
    items = [{"user_id": user, "trigger_time": due, "channels": ["email"], **fields(n)} for n, user in enumerate(users)]
    create_all(duebell.api, "reminders", items)
    assert time.time() < due, "The reminders were not all in before they fell due."
    time.sleep(due - time.time())
    sink.wait_for(len(users), timeout=600)
    time.sleep(0.5)  # For any repeat to show.
    arrivals = exactly_once(sink, [item["title"] for item in items])
    assert arrivals[0].at >= due, "An email went early."
    return len(users) / (arrivals[-1].at - due)


def duebell_rate(way, size, program=CHECKOUT, **sink_options):
    with Sink(**sink_options) as sink, installation(way, program, EMAIL_URL=sink.url) as duebell:
        duebell.start()
        return fire_at_once(duebell, sink, create_users(duebell.api, size))


@cache
def sample():
    """The email that Duebell really makes of a reminder, as JSON, so that the peers' copies never fall behind it."""
    with MailServer() as mail, installation("embedded", EMAIL_URL=mail.url) as duebell:
        duebell.start()
        [user] = create_all(duebell.api, "users", [{"name": f"User {MARK}", "email": f"user{MARK}@example.com"}])
        due = int(time.time() + 1)
        duebell.api.post("/reminders", {"user_id": user, "trigger_time": due, **reminder(MARK)}, expect=201)
        [received] = mail.wait_for(1)
    email = received.email
    bodies = {"text": received.text, "html": email.get_body(("html",)).get_content()}
    headers = {name: str(email[name]) for name in ("List-Unsubscribe", "List-Unsubscribe-Post", "Auto-Submitted")}
    return json.dumps({"to": str(email["To"]), "subject": received.subject, "headers": headers, **bodies})


def letter(number):
    """Text, HTML in its layout, the links to finish, snooze and unsubscribe, and the headers."""
    return json.loads(sample().replace(MARK, str(number)))


def bare_letter(number):
    subject, text = reminder(number).values()
    return {"to": f"user{number}@example.com", "subject": subject, "text": text, "html": "", "headers": None}


def peer_rate(module, size, write=letter, **settings):
    letters = [write(number) for number in range(size)]
    with (
        Sink() as sink,
        PostgreSQL(durable=True) as database,
        Redis() as redis,
        tempfile.NamedTemporaryFile("w") as file,
    ):
        json.dump(letters, file)
        file.flush()
        env = {"DATABASE_URL": database.url, "REDIS_URL": redis.url, "SMTP_PORT": str(sink.port)}
        with peer("-m", module, file.name, **env, **settings) as process:
            due = float(process.stdout.readline())
            sink.wait_for(size, timeout=600)
        return size / (exactly_once(sink, [each["subject"] for each in letters])[-1].at - due)


def race(*groups):
    """Median rates as `interleaved` gives them, where only the fastest of each group matters."""
    rates = {name: [] for group in groups for name in group}
    for _ in range(ROUNDS):
        for group in groups:
            best = {name: max(rates[name], default=0) for name in group}
            for name, run in group.items():
                if best[name] >= OUT_OF_REACH * max(best.values()):
                    rates[name].append(run())
    return {name: median(each) for name, each in rates.items()}


@benchmark
def burst(scale):
    """20,000 distinct reminders due at once, sent by Duebell in both ways of running."""
    for way in ("cluster", "embedded"):
        yield Figure(f"Duebell, {way}", duebell_rate(way, int(SIZE * scale)), "emails/s", at_least=2000)


@benchmark
def burst_against_peers(scale):
    """The same burst beside the last release, and beside peers that are handed the emails ready-made.

    The peers send the same mail, and then bare plain text. Duebell always sends its full mail.
    """
    size = int(SIZE * scale)
    same = {name: partial(peer_rate, module, size) for name, module in PEERS.items()}
    bare = {f"{name}, bare text": partial(run, bare_letter) for name, run in same.items()}
    duebell = partial(duebell_rate, "cluster", size)
    rates = race(same, {"now": duebell}, bare, {RELEASE: partial(duebell, released())})
    ours = rates["now"]
    for name in same | bare:
        yield Figure(name, rates[name], "emails/s")
    yield from against_release("Duebell, cluster", rates[RELEASE], ours, "emails/s", at_least=1)
    yield Figure("Against the fastest with the same mail", ours / max(map(rates.get, same)), "times", at_least=4)
    yield Figure("Against the fastest with bare text", ours / max(map(rates.get, bare)), "times", at_least=2)


@benchmark
def slow_server(scale):
    """The same burst against a server that takes 50 ms a message and allows 32 connections."""
    for way in ("cluster", "embedded"):
        rate = duebell_rate(way, int(SIZE * scale), delay=0.05, max_connections=32)
        yield Figure(f"Duebell, {way}", rate, "emails/s", at_least=576)
