"""Time to start, memory and CPU."""

import time

from benchmarks.harness import CHECKOUT, Figure, against_release, benchmark, create_users, installation, released
from benchmarks.seeding import sql
from tests.support.servers import wait_until


def megabytes(processes):
    """Resident memory, with pages that processes share counted for each of them."""
    return sum(process.memory_info().rss for process in processes) / 1e6


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def at_rest(way, seconds, program=CHECKOUT):
    """Seconds to start, per cent of a core, and megabytes as resident and as proportional set size."""
    with installation(way, program) as duebell:
        duebell.start()
        duebell.stop()
        began = time.perf_counter()
        duebell.start()
        ready = time.perf_counter() - began
        create_users(duebell.api, 10)
        duebell.http.get("/admin/login/")
        time.sleep(3)
        processes = duebell.family()
        before = cpu_seconds(processes)
        time.sleep(seconds)
        cpu = (cpu_seconds(processes) - before) / seconds * 100
        return ready, cpu, megabytes(processes), sum(process.memory_full_info().pss for process in processes) / 1e6


@benchmark
def idle(scale):
    """Both ways of running with nothing to do, after a few requests. PostgreSQL and Redis are not counted."""
    ready, cpu, resident, _ = at_rest("embedded", 20 * scale)
    yield Figure("Ready, embedded", ready, "s", at_most=3)
    yield Figure("CPU, embedded", cpu, "% core", at_most=2)
    yield Figure("Resident memory, embedded", resident, "MB", at_most=150)
    ready, cpu, _, ours = at_rest("cluster", 20 * scale)
    yield Figure("Ready, cluster", ready, "s")
    yield Figure("CPU, cluster", cpu, "% core", at_most=5)
    *_, theirs = at_rest("cluster", 1, released())
    yield from against_release("Proportional set size, cluster", theirs, ours, "MB", at_most=0.6)


@benchmark
def fan_out(scale):
    """One templated batch to 100,000 users in the cluster, from the 202 until every notification is written."""
    yield from _fan_out(scale, to_group=False)


@benchmark
def group_send(scale):
    """The same to a group of 100,000, from the request until every notification is written."""
    yield from _fan_out(scale, to_group=True)


def _fan_out(scale, *, to_group):
    with installation("cluster") as duebell:
        duebell.start()
        api = duebell.api
        users = create_users(api, int(100_000 * scale))
        if to_group:
            api.put("/groups/everyone", {}, expect=201)
            api.post("/groups/everyone/members", {"add": users}, expect=200)
        api.post("/templates", {"name": "offer", "subject": "{{ what }}", "content": "Hi {{ user.name }}"}, expect=201)
        message = {"template_name": "offer", "template_variables": {"what": "Tea"}, "channels": ["email"]}
        message["send_at"] = time.time() + 3600  # So that the figure is of the fan-out, and not of sending.
        workers, memory = duebell.family("worker"), []

        def expanded():
            memory.append(megabytes(workers))
            return not sql(duebell, "SELECT 1 FROM notifications_batchpart LIMIT 1")

        asked = time.perf_counter()
        api.post(
            "/notifications/bulk", message | ({"group": "everyone"} if to_group else {"user_ids": users}), expect=202
        )
        began = time.perf_counter()
        wait_until(expanded, 300)
        seconds = time.perf_counter() - (asked if to_group else began)
        assert sql(duebell, "SELECT count(*) FROM notifications_notification") == [(len(users),)]
    yield Figure("The request", began - asked, "s")
    yield Figure("Fan-out", len(users) / seconds, "rows/s", at_least=20_000 if to_group else 10_000)
    yield Figure("Workers' growth after the first quarter", memory[-1] - memory[len(memory) // 4], "MB", at_most=20)
