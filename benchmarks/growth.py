"""Whether Duebell slows down as its tables grow."""

import time
from statistics import median

from benchmarks.api import new_reminder
from benchmarks.burst import SIZE, fire_at_once, reminder
from benchmarks.harness import Figure, benchmark, create_all, create_users, exactly_once, installation
from benchmarks.load import Call, latencies
from benchmarks.seeding import clone, old_id, settle_in
from benchmarks.sink import Sink
from benchmarks.timeliness import RATE, lateness_p99
from tests.support.servers import wait_until


def with_waiting(count, scale):
    """The burst rate, the lateness and the latency of lists, with this many reminders waiting for later."""
    with Sink() as sink, installation("cluster", EMAIL_URL=sink.url) as duebell:
        duebell.start()
        users = create_users(duebell.api, int(SIZE * scale))
        [model] = create_all(duebell.api, "reminders", [new_reminder() | {"user_id": users[0]}])
        later = "model.due_at + n * interval '1 second'"
        times = dict.fromkeys(["trigger_time", "due_at", "next_at"], later)
        clone(duebell, "reminders_reminder", model, count, user_id=old_id("n / 50"), **times)
        settle_in(duebell)
        create_all(duebell.api, "reminders", [new_reminder(n) | {"user_id": users[0]} for n in range(20)])
        lists = ["", "?status=active", f"?user_id={users[0]}", "?next_from=2035-01-01T10:00:00Z"]
        calls = [Call(duebell.port, duebell.key, f"/reminders{query}") for query in lists]
        return (
            median(fire_at_once(duebell, sink, users) for _ in range(3)),
            lateness_p99(duebell, sink, users[: int(10 * RATE * scale)]),
            max(median(latencies(call, 100, 2)) for call in calls),
        )


@benchmark
def ten_million(scale):
    """10 million reminders waiting, against 10,000."""
    few, many = with_waiting(int(10_000 * scale), scale), with_waiting(int(10_000_000 * scale), scale)
    measures = [("Burst", "emails/s", {"at_least": 0.75}), ("Lateness, p99", "ms", {"at_most": 1.25})]
    measures.append(("Slowest list, median", "ms", {"at_most": 1.25}))
    for (measure, unit, target), small, large in zip(measures, few, many, strict=True):
        yield Figure(f"{measure}, 10,000 waiting", small, unit)
        yield Figure(f"{measure}, 10 million waiting", large, unit)
        yield Figure(f"{measure}, ratio", large / small, "times", **target)


@benchmark
def churn(scale):
    """A million reminders created, fired and sent without a pause, with at most 20,000 under way."""
    size, step = int(1_000_000 * scale), max(1, int(10_000 * scale))
    with Sink() as sink, installation("cluster", EMAIL_URL=sink.url) as duebell:
        duebell.start()
        users = create_users(duebell.api, size // 8)  # Which keeps each within the hourly limit.
        for start in range(0, size, step):
            wait_until(lambda start=start: sink.count() >= start - step, 300)
            fields = {"trigger_time": time.time(), "channels": ["email"]}
            items = [{"user_id": users[n % len(users)], **fields, **reminder(n)} for n in range(start, start + step)]
            create_all(duebell.api, "reminders", items)
        sink.wait_for(size, timeout=600)
        times = [arrival.at for arrival in exactly_once(sink, [reminder(n)["title"] for n in range(size)])]
    tenth = size // 10
    first, last = tenth / (times[tenth] - times[0]), tenth / (times[-1] - times[-1 - tenth])
    yield Figure("First tenth", first, "emails/s")
    yield Figure("Last tenth", last, "emails/s")
    yield Figure("Last against first", last / first, "times", at_least=0.8)
