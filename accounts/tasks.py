from functools import partial

from accounts.auth.links import issuing, mail, sending
from accounts.auth.lockout import prune_failures
from accounts.auth.logins import prune_logins
from accounts.auth.sso import roles
from accounts.hours import replanning
from accounts.privacy import erasing
from accounts.services.preferences import prune_mutes
from accounts.services.users import finish_deletion
from core.actors import Actor
from core.db.sqlite.scrubbing import scrub
from core.jobs import Duty, batches


def prune() -> int:
    pruned = prune_logins() + prune_failures() + prune_mutes() + issuing.prune_links() + erasing.finish_erasure()
    pruned += finish_deletion(Actor.sweep(erasing.DUTY))
    if not pruned:
        scrub()
    return pruned


DESCRIPTION = (
    "Deletes expired API logins, links, login failures and mutes, and what an erasure leaves in SQLite's file. "
    "Finishes an erasure or a deletion that was cut short."
)

DUTIES = [
    Duty(erasing.DUTY, DESCRIPTION, prune, every=600),
    Duty(mail.DUTY, "Emails invitations and password resets.", sending.send_next, every=60),
    Duty(roles.DUTY, "Takes away roles from groups that no sign-on has renewed.", roles.expire_next_role, every=600),
    Duty(
        replanning.DUTY,
        "Plans messages again after sending hours or working days have changed.",
        replanning.replan_next_batch,
        partial(batches.next_due, replanning.waiting()),
    ),
]
