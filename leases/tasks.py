from functools import partial

from core.jobs import Duty
from core.jobs.batches import next_due
from leases.contracts.summary import sending
from leases.payments import overdue, rent
from leases.pools import cleanup, granting, requests
from leases.scheduling import expiry, replanning
from leases.scheduling.duty_names import ENROL_MANAGERS, EXPIRE, NOTIFY_OVERDUE, REPLAN, SUMMARISE, WRITE_RENT

DUTIES = [
    Duty(
        EXPIRE,
        "Starts, renews and expires leases, and writes their notices.",
        expiry.expire_due_leases,
        partial(next_due, expiry.waiting()),
    ),
    # None of these is timed to the second, so they cost an idle installation fewer ticks.
    Duty(REPLAN, "Applies changed notice policies to leases.", replanning.replan_due_policies, every=10),
    Duty(NOTIFY_OVERDUE, "Tells of payments that are due soon or overdue.", overdue.notify_due_payments, every=30),
    Duty(WRITE_RENT, "Writes the payments of leases that have a payment period.", rent.write_due_rent, every=30),
    Duty(SUMMARISE, "Writes the managers' weekly summaries.", sending.write_due_summaries, every=30),
    Duty(ENROL_MANAGERS, "Plans the first weekly summary of new managers.", sending.enrol_new_managers, every=600),
    Duty(
        granting.SERVE,
        "Lapses requests, and grants those that a busy row held up.",
        granting.serve_due_pools,
        partial(next_due, granting.due_pools()),
    ),
    Duty(cleanup.NOTIFY_OVERDUE, "Tells of overdue clean-ups.", cleanup.notify_overdue_cleanups, every=30),
    Duty(requests.PRUNE, "Deletes old requests.", requests.prune_requests, every=3600),
]
