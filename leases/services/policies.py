"""Creating, changing and deleting notice policies."""

from leases.models import NoticePolicy
from leases.terms import DAY

# With `fit_to_term`, a twenty-year lease gets the first three of these, and a ten-minute one the last.
DEFAULT_NOTICES = [90 * DAY, 30 * DAY, 7 * DAY, DAY, 3600, 600, 120]


def install_default_policy() -> None:
    if not NoticePolicy.objects.filter(is_default=True).exists():
        NoticePolicy.objects.create(name="Default", is_default=True, notice_seconds=DEFAULT_NOTICES, fit_to_term=True)
