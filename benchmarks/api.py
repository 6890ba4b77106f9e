"""The API: against a stock ModelViewSet, its latency under load, and bulk creation."""

import time
from contextlib import ExitStack, suppress
from functools import partial
from statistics import median

import psycopg
import requests

from benchmarks.burst import reminder
from benchmarks.harness import (
    RELEASE,
    ROUNDS,
    Figure,
    against_release,
    benchmark,
    create_all,
    create_users,
    installation,
    interleaved,
    peer,
    percentile,
    released,
)
from benchmarks.load import Call, latencies, peak
from benchmarks.seeding import sql
from tests.support.installation import CHECKOUT, JsonApi
from tests.support.servers import free_port, wait_until
from tests.support.smtp import MailServer
from tests.support.sockets import begin

MB = 1024 * 1024
TARGETS = {"get": 2.5, "list": 3, "create": 2}
GUNICORN = {
    "2 sync workers": ["-w2"],
    "3 sync workers": ["-w3"],
    # Without a socket each, one worker can accept all the kept connections, and the other core stands idle.
    "2 workers of 2 threads": ["-w2", "--threads=2", "--reuse-port"],
}


def new_reminder(number=0):
    return reminder(number) | {"trigger_time": "2035-01-01T09:00:00Z", "channels": ["email"]}


def reminder_calls(port, key, **extra):
    with JsonApi(f"http://127.0.0.1:{port}/api/v1", key) as api:
        made = [api.post("/reminders", new_reminder(n) | extra, expect=201) for n in range(30)]
    listing = f"/reminders?user_id={extra['user_id']}" if extra else "/reminders"
    return {
        "get": Call(port, key, f"/reminders/{made[0]['id']}"),
        "list": Call(port, key, listing),
        "create": Call(port, key, "/reminders", new_reminder() | extra),
    }


def duebell_calls(duebell):
    [user] = create_users(duebell.api, 1)
    sql(duebell, "UPDATE accounts_apikey SET rate_limit = 10000000")  # So that every request is counted in Redis.
    return reminder_calls(duebell.port, duebell.key, user_id=user)


def stock_calls(stack, database, options):
    port = free_port()
    address = f"--bind=127.0.0.1:{port}"
    process = stack.enter_context(peer("-m", "with_drf", address, *options, DATABASE_URL=database, PREPARED="1"))
    token = process.stdout.readline().strip()

    def answers():
        with suppress(requests.ConnectionError), JsonApi(f"http://127.0.0.1:{port}") as http:
            return http.get("/").status_code

    wait_until(answers)
    return reminder_calls(port, token)


@benchmark
def api_against_peer(scale):
    """Reminders against the last release, and against a stock ModelViewSet with simplejwt on its best gunicorn."""
    seconds = max(1, round(2 * scale))
    with ExitStack() as stack:
        mail = stack.enter_context(MailServer())  # Nothing is sent, but the reminders can reach their user.
        duebell = stack.enter_context(installation("cluster", EMAIL_URL=mail.url))
        release = stack.enter_context(installation("cluster", released(), EMAIL_URL=mail.url))
        duebell.start()
        release.start("web")  # A second idle worker and beat would take time from every contender.
        database = duebell.postgresql.create_database("stock")
        contenders = {name: stock_calls(stack, database, options) for name, options in GUNICORN.items()}
        contenders |= {RELEASE: duebell_calls(release), "now": duebell_calls(duebell)}
        for url in (database, duebell.postgresql.url, release.postgresql.url):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("ANALYZE")  # Otherwise autovacuum would, at some moment between the rounds.
        for name, target in TARGETS.items():  # Creating comes last, so that all reads meet tables of the same size.
            for calls in contenders.values():
                peak(calls[name], 1)  # Each thread opens its connections.
            rates = interleaved({who: partial(peak, calls[name], seconds) for who, calls in contenders.items()})
            best = max(GUNICORN, key=rates.get)
            yield Figure(f"Stock on {best}, {name}", rates[best], "req/s")
            yield from against_release(f"Duebell, {name}", rates[RELEASE], rates["now"], "req/s")
            yield Figure(f"Duebell against stock, {name}", rates["now"] / rates[best], "times", at_least=target)


@benchmark
def api_latency(scale):
    """Each call at half of its own peak rate, in the cluster."""
    with MailServer() as mail, installation("cluster", EMAIL_URL=mail.url) as duebell:
        duebell.start()
        calls = {f"reminders, {name}": call for name, call in duebell_calls(duebell).items()}
        api, port, key = duebell.api, duebell.port, duebell.key
        resource = api.post("/resources", {"name": "Hall", "exclusive": False}, expect=201)
        lease = {"resource_id": resource["id"], "holder_id": create_users(api, 1)[0], "duration_seconds": 10**7}
        first, *_ = create_all(api, "leases", [lease] * 30)
        calls["leases, get"] = Call(port, key, f"/leases/{first}")
        calls["leases, list"] = Call(port, key, "/leases")
        calls["leases, create"] = Call(port, key, "/leases", lease)
        for name, call in calls.items():
            rate = peak(call, max(1, round(2 * scale))) / 2
            taken = latencies(call, rate, 4 * scale)
            yield Figure(f"{name} at {rate:,.0f} a second, p50", median(taken), "ms", at_most=50)
            yield Figure(f"{name} at {rate:,.0f} a second, p99", percentile(taken, 0.99), "ms", at_most=200)


@benchmark
def stalled_clients(scale):
    """A get at 200 a second, alone and beside 500 connections that stall in their bodies, half of them with a key."""
    with installation("cluster") as duebell:
        duebell.start()
        call, key = duebell_calls(duebell)["get"], f"Authorization: Bearer {duebell.key}"
        stalling = [("/api/v1/auth/login", MB), ("/api/v1/users/bulk", 30 * MB, key)]
        peak(call, 1)
        rounds = []
        for _ in range(ROUNDS):
            alone = percentile(latencies(call, 200, 5 * scale), 0.99)
            with ExitStack() as stack:
                for request in stalling * 250:
                    with suppress(ConnectionError):  # The server drops some, once its memory for bodies is full.
                        stack.enter_context(begin(duebell, *request)).sendall(b" " * (MB - 3))
                time.sleep(1)  # They have stalled only once the server has read what waits in their sockets.
                beside = percentile(latencies(call, 200, 5 * scale), 0.99)
                rounds.append((alone, beside, sum(each.memory_info().rss for each in duebell.family("web")) / MB))
        alone, beside, memory = map(median, zip(*rounds, strict=True))
        yield Figure("Alone, p99", alone, "ms")
        yield Figure("Beside the stalled ones, p99", beside, "ms", at_most=round(2 * alone, 1))
        yield Figure("Web processes with the stalled ones, resident", memory, "MB")


@benchmark
def bulk_create(scale):
    """30,000 reminders from one client, 1,000 to a request, beside the last release."""

    def rate(duebell, users):
        items = [new_reminder(n) | {"user_id": users[n % 1000]} for n in range(int(30_000 * scale))]
        began = time.perf_counter()
        create_all(duebell.api, "reminders", items)
        return len(items) / (time.perf_counter() - began)

    for way in ("cluster", "embedded"):
        with ExitStack() as stack:
            mail, contenders = stack.enter_context(MailServer()), {}
            for program in (released(), CHECKOUT):
                duebell = stack.enter_context(installation(way, program, EMAIL_URL=mail.url))
                duebell.start()
                contenders[program] = partial(rate, duebell, create_users(duebell.api, 1000))
            theirs, ours = interleaved(contenders).values()
            yield from against_release(f"Duebell, {way}", theirs, ours, "rows/s", at_least=0.9)
