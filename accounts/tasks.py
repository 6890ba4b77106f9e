from accounts.lockout import prune_failures
from accounts.logins import prune_logins
from accounts.preference_services import prune_mutes
from core.duties import Duty, register


def prune() -> int:
    return prune_logins() + prune_failures() + prune_mutes()


register(Duty("accounts.prune", "Deletes expired API logins, login failures and mutes.", prune, every=600))
