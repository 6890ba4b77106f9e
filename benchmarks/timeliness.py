"""How soon after its time a message reaches the mail server."""

import time

from benchmarks.burst import reminder
from benchmarks.harness import Figure, benchmark, create_all, create_users, exactly_once, installation, percentile
from benchmarks.sink import Sink
from tests.support.servers import wait_until

RATE = 200


def lateness_p99(duebell, sink, users):
    """Have one reminder for each user fall due at a steady rate. Return milliseconds."""
    sink.reset()
    first = time.time() + 3
    items = [
        {"user_id": user, "trigger_time": round(first + n / RATE, 3), "channels": ["email"], **reminder(n)}
        for n, user in enumerate(users)
    ]
    create_all(duebell.api, "reminders", items)
    time.sleep(items[-1]["trigger_time"] - time.time())
    sink.wait_for(len(items))
    due = {item["title"]: item["trigger_time"] for item in items}
    late = [arrival.at - due[arrival.subject] for arrival in exactly_once(sink, list(due))]
    assert min(late) >= 0, "An email went early."
    return percentile(late, 0.99) * 1000


@benchmark
def lateness(scale):
    """From the due time to the SMTP server, at 200 a second for 15 seconds. None may be early."""
    for way in ("cluster", "embedded"):
        with Sink() as sink, installation(way, EMAIL_URL=sink.url) as duebell:
            duebell.start()
            users = create_users(duebell.api, int(15 * RATE * scale))
            yield Figure(f"p99, {way}", lateness_p99(duebell, sink, users), "ms", at_most=100)


@benchmark
def overtaking(scale):
    """A high-priority email behind a backlog of 100,000, on a server that takes 50 ms a message."""
    with Sink(delay=0.05) as sink, installation("cluster", EMAIL_URL=sink.url) as duebell:
        duebell.start()
        api = duebell.api
        users = create_users(api, int(100_000 * scale))
        message = {"subject": "Backlog", "content": "Some text."}
        batch = api.post("/notifications/bulk", {**message, "channels": ["email"], "user_ids": users}, expect=202)
        wait_until(lambda: not api.get(f"/notifications/bulk/{batch['id']}", expect=200)["users_waiting"], 300)
        posted = {}
        for number in range(5):
            urgent = {**message, "subject": f"Urgent {number}", "priority": "high"}
            posted[urgent["subject"]] = time.time()
            api.post("/notifications", {**urgent, "user_id": users[number], "channel": "email"}, expect=201)
            time.sleep(0.7)
        time.sleep(3)
        arrivals = sink.arrivals()
        assert len({arrival.message_id for arrival in arrivals}) == len(arrivals), "Emails were repeated."
        waits = [arrival.at - posted[arrival.subject] for arrival in arrivals if arrival.subject in posted]
        assert len(waits) == len(posted)
        yield Figure("Slowest of five", max(waits), "s", at_most=2)
