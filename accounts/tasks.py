from accounts.lockout import prune_failures
from accounts.logins import prune_logins
from core.duties import Duty, register


def prune() -> int:
    return prune_logins() + prune_failures()


register(Duty("accounts.prune", "Deletes expired API logins and counts of failed logins.", prune, every=600))
