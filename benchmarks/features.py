"""Each other way of sending, at a usual size and at ten times that. The rate must not fall as the job grows."""

import time

from benchmarks.harness import Figure, benchmark, create_all, create_users, exactly_once, installation
from benchmarks.http_sink import HttpSink
from benchmarks.seeding import sql
from benchmarks.sink import Sink
from tests.support.servers import wait_until

USUAL = 1000
NEWSLETTER = (
    "<table>" + "<tr><td style='padding:8px'>An item &amp; its price</td><td>12.50</td></tr>" * 250 + "</table>"
)
TWILIO = """
from notifications.models import Provider
config = dict(account_sid="AC" + "0" * 32, auth_token="secret", sender="+14155550100", api_url="{url}")
Provider.objects.create(name="sms", kind="twilio", config=config)
"""


def post_batch(api, users, channel, **message):
    """Returns when the request began."""
    recipients = [{"user_id": user, "template_variables": {"n": n}} for n, user in enumerate(users)]
    name = api.post("/templates", {"name": f"t{time.time_ns()}", **message}, expect=201)["name"]
    began = time.time()
    api.post(
        "/notifications/bulk", {"template_name": name, "channels": [channel], "recipients": recipients}, expect=202
    )
    return began


def emails(subject, **message):
    def run(duebell, mail, http, size):
        began = post_batch(duebell.api, create_users(duebell.api, size), "email", subject=subject, **message)
        mail.wait_for(size)
        return exactly_once(mail, [subject.replace("{{ n }}", str(n)) for n in range(size)])[-1].at - began

    return run


def digests(duebell, mail, http, size):
    """Ten notices for each manager, which go as one email."""
    api = duebell.api
    managers = create_users(api, max(1, size // 10))
    resource = api.post("/resources", {"name": "Car park", "exclusive": False}, expect=201)["id"]
    end = int(time.time() + 2 + size / 3000)
    leases = ({"resource_id": resource, "manager_id": managers[n // 10], "ends_at": end} for n in range(size))
    create_all(api, "leases", leases)
    time.sleep(end - time.time())
    mail.wait_for(len(managers))
    arrivals = mail.arrivals()
    assert [arrival.subject.endswith("and 9 more") for arrival in arrivals] == [True] * len(managers)
    return arrivals[-1].at - end - 5  # A digest of notices waits five seconds for the rest.


def sms(duebell, mail, http, size):
    users = create_users(duebell.api, size, phone="+14155550123")
    began = post_batch(duebell.api, users, "sms", content="Your code is {{ n }}.")
    return http.wait_for(size)[-1][0] - began


def webhooks(duebell, mail, http, size):
    hook = duebell.api.post("/webhooks", {"url": http.url, "event_types": ["reminder.created"]}, expect=201)
    items = [{"user_id": user, "title": "Hi", "trigger_time": 2 * 10**9} for user in create_users(duebell.api, size)]
    began = time.time()
    create_all(duebell.api, "reminders", items)
    seconds = http.wait_for(size)[-1][0] - began
    duebell.api.delete(f"/webhooks/{hook['id']}", expect=204)
    return seconds


def inbox(duebell, mail, http, size):
    users = create_users(duebell.api, size)
    began = post_batch(duebell.api, users, "in_app", content="Number {{ n }}")
    unsent = "SELECT 1 FROM notifications_batchpart UNION SELECT 1 FROM notifications_notification WHERE due_at < now()"
    wait_until(lambda: not sql(duebell, unsent), 300)
    seconds = time.time() - began
    shown = "SELECT user_id::text FROM notifications_notification WHERE user_id = ANY(%s::uuid[]) AND status = 'sent'"
    assert sorted(user for (user,) in sql(duebell, shown, users)) == sorted(users)
    return seconds


FEATURES = {
    "HTML mail of 20 KB": emails("News {{ n }}", content="See the HTML.", html=NEWSLETTER),
    "Japanese and Russian mail": emails("予約のお知らせ {{ n }}", content="Напоминаем о встрече завтра. " * 20),
    "Notices into digests": digests,
    "SMS": sms,
    "Webhooks": webhooks,
    "In-app": inbox,
}


@benchmark
def features(scale):
    """From the request, or the due time, until the last message has arrived, in the cluster."""
    env = {"ALLOWED_PRIVATE_NETWORKS": "127.0.0.1"}
    with Sink() as mail, HttpSink() as http, installation("cluster", EMAIL_URL=mail.url, **env) as duebell:
        duebell.run("shell", "-c", TWILIO.format(url=http.url))
        duebell.start()
        for name, run in FEATURES.items():
            usual = 0
            for size in (int(USUAL * scale), int(10 * USUAL * scale)):
                mail.reset()
                rate = size / run(duebell, mail, http, size)
                yield Figure(f"{name}, {size:,}", rate, "a second", at_least=round(0.8 * usual) or None)
                usual = rate
