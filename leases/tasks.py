from functools import partial

from core.batches import next_due
from core.duties import Duty, register
from leases import chasing, expiry, replanning
from leases.duty_names import CHASE, EXPIRE, REPLAN

register(
    Duty(
        EXPIRE,
        "Starts, renews and expires leases, and writes their notices.",
        expiry.expire_due_leases,
        partial(next_due, expiry.waiting()),
    )
)
# Neither of these is timed to the second, so they cost an idle installation fewer ticks.
register(Duty(REPLAN, "Applies changed notice policies to leases.", replanning.replan_due_policies, every=10))
register(Duty(CHASE, "Writes notices of overdue payments.", chasing.chase_due_payments, every=30))
