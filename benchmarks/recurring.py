"""What recurrence adds to a burst."""

from benchmarks.burst import SIZE, fire_at_once, reminder
from benchmarks.harness import Figure, benchmark, create_users, installation
from benchmarks.sink import Sink

# Each fires at its start, whatever day that is, and not again while the benchmark runs.
RULES = [
    "hourly",
    "daily",
    "weekly",
    "monthly",
    "yearly",
    "FREQ=MINUTELY;INTERVAL=45",
    "FREQ=DAILY;INTERVAL=3;COUNT=100",
    "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,TU,WE,TH,FR,SA,SU",
    "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR,SA,SU;UNTIL=21000101T000000Z",
]
ZONES = [
    "UTC",
    "Europe/Berlin",
    "America/New_York",
    "America/Santiago",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "Africa/Casablanca",
]


def recurring_reminder(number):
    return reminder(number) | {"recurrence": RULES[number % len(RULES)], "timezone": ZONES[number % len(ZONES)]}


def rate(size, fields):
    with Sink() as sink, installation("cluster", EMAIL_URL=sink.url) as duebell:
        duebell.start()
        return fire_at_once(duebell, sink, create_users(duebell.api, size), fields)


@benchmark
def recurring(scale):
    """20,000 recurring reminders with mixed rules and zones, beside as many one-offs."""
    size = int(SIZE * scale)
    one_offs, mixed = rate(size, reminder), rate(size, recurring_reminder)
    yield Figure("One-offs", one_offs, "emails/s")
    yield Figure("Mixed rules and zones", mixed, "emails/s")
    yield Figure("Recurring against one-offs", mixed / one_offs, "times", at_least=0.5)
