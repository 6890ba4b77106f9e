"""The admin and the API's lists over large tables."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from html import unescape

from benchmarks.api import new_reminder
from benchmarks.harness import Figure, benchmark, create_all, installation
from benchmarks.seeding import clone, old_id, settle_in
from tests.support.admin_pages import log_in
from tests.support.servers import wait_until

SEARCHES = ["someone@example.com", "User 77", "ext-77", "0199aaaa-0000-7000-8000-000000000000"]
SEARCHES += ["MÜLLER", "Someone <someone@example.com>"]
SEARCHES += ["User", "User 77 1", "Flat"]  # Every user, about 1,000 of them, and every resource.
# Mostly sent, as in real use, so that the rare states are the hard ones to find.
STATUS = "CASE WHEN n % 50000 = 0 THEN 'failed' WHEN n % 20 = 0 THEN 'skipped' ELSE 'sent' END"
REASON = "CASE WHEN n % 50000 = 0 THEN 'rejected' WHEN n % 20 = 0 THEN 'opted_out' ELSE '' END"
MAX_FILTERS = 40  # The calendar links to every day.
QUICK = 100  # Milliseconds. A page that takes less is opened only once, which can only overstate its time.


def fill(duebell, scale):
    """Returns the id of a user who has 100,000 unread in-app messages."""
    api, users = duebell.api, int(100_000 * scale)
    user = api.post("/users", {"name": "Someone", "email": "someone@example.com"}, expect=201)["id"]
    [reminder] = create_all(api, "reminders", [new_reminder() | {"user_id": user}])
    resource = api.post("/resources", {"name": "Hall", "exclusive": False}, expect=201)["id"]
    [lease] = create_all(api, "leases", [{"resource_id": resource, "holder_id": user, "ends_at": "2030-01-01"}])
    message = api.post("/notifications", {"user_id": user, "channel": "in_app", "content": "Hello"}, expect=201)["id"]
    wait_until(lambda: api.get(f"/notifications/{message}", expect=200)["sent_at"])
    someone = old_id(f"n % {users} + 1")
    named = {"name": "'User ' || n", "external_id": "'ext-' || n"}
    clone(duebell, "accounts_user", user, users, email_hash="md5(n::text)", **named)
    clone(duebell, "leases_resource", resource, users, **named | {"name": "'Flat ' || n"})
    ends = dict.fromkeys(["ends_at", "due_at"], "now() + interval '1 day' + n * interval '20 minutes'")
    clone(duebell, "leases_lease", lease, users, resource_id=someone, holder_id=someone, **ends)
    paying = {"lease_id": lease, "due_date": "2029-01-01", "amount": "900", "currency": "EUR"}
    payment = api.post("/payments", paying, expect=201)["id"]
    due = dict.fromkeys(["due_date", "overdue_at"], "now() + (n % 700 - 600) * interval '1 day'")
    clone(duebell, "leases_payment", payment, users, lease_id=someone, **due)
    times = dict.fromkeys(["trigger_time", "due_at", "next_at"], "now() + interval '1 day' + n * interval '1 minute'")
    inbox = f"n % 20 = 1 AND n <= {20 * users}"
    messages = {
        "user_id": f"CASE WHEN {inbox} THEN model.user_id ELSE {someone} END",
        "channel": f"CASE WHEN {inbox} THEN 'in_app' ELSE 'email' END",
        "source_id": old_id("n / 2"),
        "status": STATUS,
        "reason": REASON,
    }
    with ThreadPoolExecutor() as pool:
        reminders = pool.submit(clone, duebell, "reminders_reminder", reminder, 10 * users, user_id=someone, **times)
        clone(duebell, "notifications_notification", message, 20 * users, **messages)
        reminders.result()
    settle_in(duebell)
    return user


def links(pattern, page):
    return list(dict.fromkeys(map(unescape, re.findall(f'href="({pattern})"', page))))


def pages(browser):
    """The dashboard and all that it links to; and of each list, every filter, each search and the first form."""
    yield "/admin/"
    yield from (f"/admin/search/?q={term}" for term in SEARCHES)
    yield from (f"/admin/leases/resource/timeline/?{query}" for query in ("span=month", "span=decade", "page=400"))
    found = links(r'/admin/(?!logout|password)[^"]+', browser.get("/admin/").text)
    for address in {re.sub("[0-9a-f-]{36}", "", each): each for each in found}.values():  # One record of each kind.
        yield address
        page = browser.get(address).text
        if "?" not in address:
            yield from (address + query for query in links(r'\?(?![op]=)[^"]+', page)[:MAX_FILTERS])
            yield from (f"{address}?q={term}" for term in SEARCHES if 'id="searchbar"' in page)
            yield from links(rf'{address}[^"]+/change/', page)[:1]


def pages_about(user):
    yield f"/admin/accounts/user/{user}/"
    yield f"/admin/accounts/user/{user}/change/"
    yield f"/admin/notifications/notification/?user__id__exact={user}"
    yield f"/admin/notifications/notification/send/?user={user}"
    yield f"/admin/reminders/reminder/calendar/?user={user}"


def best_of_two(client, address, unless_under=0):
    def once():
        began = time.perf_counter()
        assert client.get(address).ok, address
        return (time.perf_counter() - began) * 1000

    first = once()
    return first if first < unless_under else min(first, once())


@benchmark
def console(scale):
    """Admin pages over 2 million notifications, 1 million reminders, 100,000 users and 100,000 leases."""
    with installation("cluster") as duebell:
        duebell.start()
        user = fill(duebell, scale)
        browser = log_in(duebell)
        addresses = [*pages(browser), *pages_about(user)]
        times = {address: best_of_two(browser, address, QUICK) for address in dict.fromkeys(addresses)}
        yield Figure("Pages opened", len(times), "")
        yield Figure("Dashboard", times["/admin/"], "ms", at_most=300)
        slowest = sorted(times, key=times.get, reverse=True)
        for address in slowest[: max(3, sum(taken > 300 for taken in times.values()))]:
            yield Figure(address.removeprefix("/admin")[-57:], times[address], "ms", at_most=300)
        filters = [
            "",
            "status=failed",
            "status=pending",
            "reason=muted",
            "channel=sms",
            "event_id=none",
            "priority=high",
        ]
        calls = [f"/users/{user}/inbox", f"/users/{user}/inbox/unread-count", *(f"/notifications?{f}" for f in filters)]
        for address in [*calls, f"/users/{user}/agenda"]:
            yield Figure(f"API {address.replace(user, 'ID')}", best_of_two(duebell.api, address), "ms", at_most=300)
