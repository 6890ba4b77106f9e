from functools import partial

from core.batches import next_due
from core.duties import Duty, register
from leases import expiry
from leases.duty_names import EXPIRE

register(
    Duty(
        EXPIRE,
        "Starts, renews and expires leases, and writes their notices.",
        expiry.expire_due_leases,
        partial(next_due, expiry.waiting()),
    )
)
