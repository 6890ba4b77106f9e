"""Groups, calendars, contracts, pools and the rest, at a usual size and at ten times that.

A job grows with the size, and its rate must not fall. A single request stays the same while the tables around it grow.
"""

import time
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.calendars import appointment
from benchmarks.harness import Figure, benchmark, create_all, installation
from benchmarks.seeding import sql
from benchmarks.sink import Sink
from benchmarks.upkeep import count
from tests.reminders.calendars.files import calendar
from tests.support.admin_pages import log_in
from tests.support.installation import Http

USUAL = 400
LOOK_UP = None  # In place of a job's size, for a request that changes nothing and so can be repeated.
MIN_SHARE = 0.8  # Of the usual rate.
MIN_SHARE_OF_ONE = 0.5  # One request takes milliseconds, and a page of a larger table can be fuller.
LOCALES = ("en", "de", "fr-CA", "es", "pt-BR")
ZONES = ("Europe/Berlin", "America/New_York", "Asia/Tokyo")
# Runs duties until nothing is due, with the clock moved on for this process only.
SWEEP = """
import datetime, time_machine
from core.jobs import DUTIES
from notifications.services.providers import sync_environment_provider
sync_environment_provider()
duties = [duty for name, duty in DUTIES.items() if any(word in name for word in {words})]
with time_machine.travel(datetime.timedelta(seconds={seconds})):
    while sum(duty.sweep() for duty in duties):
        pass
for duty in duties:
    duty.close()
"""


def day(days):
    return datetime.now(UTC).date() + timedelta(days)


class Jobs:
    """Each public method yields a name, a size and a call to time. It works on what those before it have left."""

    def __init__(self, duebell, size):
        self.duebell, self.api, self.size = duebell, duebell.api, size
        self.browser = log_in(duebell)

    def _call(self, method, path, body=None, expect=200):
        return partial(self.api.request, method, path, json=body, expect=expect)

    def _page(self, path):
        return lambda: self.browser.get(f"/admin/{path}").raise_for_status()

    def _command(self, *arguments):
        return partial(self.duebell.run, *arguments, timeout=600)

    def _sweep(self, *words, seconds=0):
        return self._command("shell", "-v0", "-c", SWEEP.format(words=words, seconds=seconds))

    def groups(self):
        size, duebell = self.size, self.duebell
        rows = (f'P {n},m{n}@example.com,{LOCALES[n % 5]},{ZONES[n % 3]},"Staff, Team {n // 20}"' for n in range(size))
        (duebell.folder / "people.csv").write_text("\n".join(["name,email,locale,timezone,groups", *rows]))
        self.api.put("/groups/staff", {"name": "Staff"}, expect=201)
        [(host,)] = sql(duebell, "SELECT id::text FROM accounts_user")
        meeting = {"user_id": host, "title": "Meeting", "trigger_time": f"{day(300)}T09:00", "lead_times": ["2h"]}
        self.api.post("/reminders", meeting | {"recipient_groups": ["staff"]}, expect=201)
        yield "import_users, with groups", size, self._command("import_users", "people.csv")
        self.users = [key for (key,) in sql(duebell, "SELECT id::text FROM accounts_user WHERE role = '' ORDER BY id")]
        self.api.put("/groups/all", {"name": "Everyone"}, expect=201)
        yield "Adding members", size, self._call("POST", "/groups/all/members", {"add": self.users})
        assert count(duebell, "accounts_membership") == 3 * size
        yield "Adding one more", 1, self._call("POST", "/groups/staff/members", {"add": [host]})
        yield "A page of members", LOOK_UP, self._call("GET", "/groups/all/members")
        yield "The send page, groups", size // 20, self._page("notifications/batch/send/")

    def templates(self):
        size = self.size // 4
        for n in range(size):
            text = {"name": f"t{n // 5}", "locale": LOCALES[n % 5] if n % 5 else "", "subject": "Hi", "content": "Hi"}
            self.api.post("/templates", text, expect=201)
        yield "pull_templates", size, self._command("pull_templates", "texts", "--yes")
        for path in (self.duebell.folder / "texts/templates").iterdir():
            path.write_text(path.read_text().replace("Hi", "Hello"))
        yield "push_templates", size, self._command("push_templates", "texts", "--yes")

    def messages(self):
        size, reader = self.size, self.users[0]
        pdf = {"Content-Type": "application/pdf"}
        self.file = self._upload("/files?name=terms.pdf", b"%PDF-1.7 " * 500, pdf, 201)["id"]
        message = {"template_name": "t0", "group": "all", "channels": ["in_app"], "attachments": [self.file]}
        message["fallback"] = [{"channel": "email", "after_seconds": 60}]
        yield "To a group, in five languages", size, self._call("POST", "/notifications/bulk", message, 202)
        yield "Its inbox messages, fallbacks and files", size, self._sweep("fan_out", "send_in_app")
        yield "Its fallbacks' emails", size, self._sweep("email", seconds=120)
        assert count(self.duebell, "notifications_notification WHERE sent_at IS NOT NULL") == 2 * size
        item = {"user_id": reader, "channel": "in_app", "content": "Hi", "bundle": {"key": "k", "window_seconds": 600}}
        yield "Into a bundle", size // 10, partial(self._repeat, "/notifications", [item] * (size // 10))
        copied = {"channel": "email", "content": "Hi", "attachments": [self.file]}
        copied = [copied | {"user_id": self.users[n], "cc": [f"m{n + 1}@example.com"]} for n in range(size // 10)]
        yield "With a file and a cc", size // 10, partial(self._repeat, "/notifications", copied)
        yield "Sending those", size // 5, self._sweep("email", "in_app", seconds=700)
        yield "The inbox", LOOK_UP, self._call("GET", f"/users/{reader}/inbox")

    def _repeat(self, path, bodies):
        for body in bodies:
            self.api.post(path, body, expect=201)

    def _upload(self, path, data, headers=None, expect=200):
        return Http.request(self.api, "POST", path, data=data, headers=headers, expect=expect, timeout=600)

    def calendars(self):
        size, person = self.size, self.users[1]
        path = "/calendars/import?attendees=true&ask_to_confirm=true&user="
        whole = calendar(*map(appointment, range(size)))
        yield "Importing a calendar", size, partial(self._upload, f"{path}desk@example.com", whole)
        assert count(self.duebell, "reminders_reminder WHERE ask_to_confirm") == size
        for name in ("Importing one more event", "The same event again"):
            yield name, 1, partial(self._upload, f"{path}nurse@example.com", calendar(appointment(size + 1)))
        monthly = {"title": "Timesheet", "trigger_time": f"{day(40)}T09:00", "recurrence": "last_working_day"}
        items = [monthly | {"user_id": user, "lead_times": ["12h"]} for user in self.users]
        yield "Reminders on working days", size, partial(create_all, self.api, "reminders", items)
        hours = {"holidays": "DE-BY", "send_windows": {"email": {"start": "08:00", "end": "18:00"}}}
        # The request plans the first batch itself.
        yield "Changing holidays and send windows", min(2 * size, 500), self._call("PATCH", "/organisation", hours)
        yield "Planning all again", 2 * size, self._sweep("accounts.replan", seconds=10)
        [(self.day,)] = sql(self.duebell, "SELECT max(trigger_time)::date FROM reminders_reminder WHERE ask_to_confirm")
        yield "A day's confirmations", size, self._call("GET", f"/confirmations?day={self.day}")
        yield "The calendar", size, self._page(f"reminders/reminder/calendar/?date={self.day}")
        yield "A person's agenda", LOOK_UP, self._call("GET", f"/users/{person}/agenda")
        feed = self.api.post(f"/users/{person}/calendar/link").json()["url"].removeprefix(self.duebell.url)
        yield "A person's feed", LOOK_UP, lambda: self.duebell.http.get(feed).raise_for_status()

    def contracts(self):
        size, api, (manager, successor) = self.size, self.api, self.users[2:4]
        flats = create_all(api, "resources", ({"name": f"Flat {n}"} for n in range(size)))
        terms = {"term": "P1Y", "renewal_term": "P1Y", "notice_period": "P3M", "manager_id": manager}
        terms |= {"payment_period": "P1M", "amount": "850", "currency": "EUR"}
        items = [
            terms | {"resource_id": flat, "holder_id": self.users[n], "starts_at": str(day(-(n % 260)))}
            for n, flat in enumerate(flats)
        ]
        yield "Contracts with rent", size, partial(create_all, api, "leases", items)
        [(lease,)] = sql(self.duebell, "SELECT id FROM leases_lease WHERE resource_id = %s", flats[-1])
        yield "Adding a document", 1, self._call("POST", f"/leases/{lease}/documents", {"file_id": self.file}, 201)
        yield "A contract's page", LOOK_UP, self._page(f"leases/lease/{lease}/change/")
        yield "Giving notice", 1, self._call("POST", f"/leases/{lease}/give-notice", {})
        yield "The timeline", LOOK_UP, self._page("leases/resource/timeline/")
        yield "Debts by age", size, self._call("GET", "/payments/owed")
        self._sweep("managers")()
        yield "The weekly summary", size, self._sweep("summar", seconds=8 * 86400)
        assert count(self.duebell, "notifications_notification WHERE source_type = 'summary'")
        yield "A hand-over", size, self._call("POST", f"/users/{manager}/hand-over", {"to_id": successor})
        assert count(self.duebell, f"leases_lease WHERE manager_id = '{successor}'") == size

    def pools(self):
        size, api = self.size, self.api
        policy = api.post("/notice-policies", {"name": "Lab", "grace_seconds": 600}, expect=201)["id"]
        machines = ({"name": f"GPU {n}", "type": "gpu", "policy_id": policy} for n in range(4))
        machines, start = create_all(api, "resources", machines), int(time.time()) + 86400
        items = [
            {"resource_id": machines[n % 4], "holder_id": user, "starts_at": start + n * 1200, "duration_seconds": 3600}
            for n, user in enumerate(self.users)
        ]
        yield "Bookings of four machines", size, partial(create_all, api, "leases", items)
        [(first,)] = sql(self.duebell, "SELECT id FROM leases_lease WHERE starts_at = to_timestamp(%s)", start)
        yield "Moving one that has grace", 1, self._call("PATCH", f"/leases/{first}", {"starts_at": start - 60})
        wish = {"resource_type": "gpu", "holder_id": self.users[4], "duration_seconds": 600}
        yield "Asking for any, bookings ahead", size, self._call("POST", "/lease-requests", wish, 201)
        yield "The list of pools", LOOK_UP, self._call("GET", "/pools")
        yield "A pool's page", LOOK_UP, self._page("leases/resource/pools/?type=gpu")
        yield "A pool's use", size, self._page(f"leases/resource/pools/use/?type=gpu&first={day(0)}&last={day(300)}")

    def upkeep(self):
        size, person = self.size, self.users[5]
        yield "Searching for an address", LOOK_UP, self._page("search/?q=m7@example.com")
        yield "The audit trail", LOOK_UP, self._page("core/auditentry/")
        yield "A person's page", LOOK_UP, self._page(f"accounts/user/{person}/")
        yield "Exporting a person", LOOK_UP, self._call("GET", f"/users/{person}/export")
        yield "Erasing a person", 1, self._call("POST", f"/users/{person}/erase", expect=204)
        yield "Exporting a manager", size, self._call("GET", f"/users/{self.users[3]}/export")
        yield "A new data key", size, self._command("rotate_keys", "--new-data-key")

    def __iter__(self):
        for name in ("groups", "templates", "messages", "calendars", "contracts", "pools", "upkeep"):
            yield from getattr(self, name)()


def seconds_of(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def rates(size):
    """By name: how many items, or look-ups, are done in a second."""
    found = {}
    with Sink() as sink, installation("cluster", EMAIL_URL=sink.url) as duebell:
        duebell.start("web")
        for name, done, call in Jobs(duebell, size):
            sql(duebell, "VACUUM ANALYZE")
            if done is LOOK_UP:
                found[name] = 1 / min(seconds_of(call) for _ in range(5)), MIN_SHARE_OF_ONE
            else:
                found[name] = done / seconds_of(call), MIN_SHARE if done > 1 else MIN_SHARE_OF_ONE
    return found


@benchmark
def scaling(scale):
    """Features through the API, the admin and their commands, at a usual size and at ten times that, on PostgreSQL."""
    size = max(20, int(USUAL * scale))
    usual, large = rates(size), rates(10 * size)
    for name, (rate, least) in large.items():
        yield Figure(f"{name} ({rate:,.0f} a second)", rate / usual[name][0], "times usual", at_least=least)
