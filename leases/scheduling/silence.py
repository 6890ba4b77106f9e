"""Finding the leases that will tell nobody, or not for centuries, so that whoever saves them hears of it at once."""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from accounts.channels import Channel
from accounts.fallback import main_channels
from accounts.models import User
from accounts.preferences.categories import LEASES
from core.db import sql
from core.errors import Invalid
from core.transfer.tables.ends import check_years
from core.values.text import count_of, long_date
from leases.contracts.sentences import end_day
from leases.models import Lease, NoticePolicy
from leases.scheduling import planning
from leases.scheduling.audience import Reachable, audience, is_long
from leases.selectors import Policies
from notifications.outbox.reach import REACHED_BY_EMAIL

NOBODY = "Nobody will be told when this lease ends."
TO_ADMINISTRATORS = "Until that changes, its notices go to the administrators in a daily digest."
NO_WARNING = "Nobody will be warned of its deadline, because its policy sends no notices ahead."
INACTIVE_MANAGER = "Its manager is not active, so the administrators get the manager's notices."
GETS_EMAIL = REACHED_BY_EMAIL.format(category=f"'{LEASES}'")  # A column to read along with a user.


class ReadAhead(NamedTuple):
    """What creating leases has read anyway. Their warnings then seldom take a query while resources are locked."""

    policies: Policies
    get_email: set[UUID]  # Some of those whom an email about a lease is sure to reach.


def warnings_for(leases: Sequence[Lease]) -> dict[UUID, list[str]]:
    """Sentences by lease id. They name nobody, because a caller who may write may not be allowed to read."""
    warnings = year_warnings(leases)
    for key, sentences in _audience_warnings(leases).items():
        warnings.setdefault(key, []).extend(sentences)
    for lease in leases:
        if (lease.cancel_by or lease.renewals_made_up) and (sentence := _passed_deadline(lease)):
            warnings.setdefault(lease.id, []).append(sentence)
    return warnings


def _passed_deadline(lease: Lease) -> str:
    if lease.renewals_made_up and lease.ends_at:
        return (
            f"Its deadline had passed, so it has renewed {count_of(lease.renewals_made_up, 'time')}, and now ends on "
            f"{end_day(lease, lease.ends_at)}. If notice was given in time, record that with its day."
        )
    if lease.cancel_by and lease.deadline_at and lease.starts_at and lease.deadline_at <= lease.starts_at:
        return f"It must be cancelled by {long_date(lease.cancel_by)}, before it starts, so no notice will warn of it."
    return ""


def year_warnings(leases: Iterable[Lease]) -> dict[UUID, list[str]]:
    """The terms that an import would reject, such as one that ends in 2571. It takes no query."""
    now, warnings = timezone.now(), {}
    for lease in leases:
        try:
            check_years(lease.first_day or lease.starts_at, lease.last_day or lease.ends_at, now)
        except Invalid as doubt:
            warnings[lease.id] = [doubt.message]
    return warnings


def _audience_warnings(leases: Iterable[Lease]) -> dict[UUID, list[str]]:
    ending = still_ending(leases)
    if not ending:
        return {}
    read_ahead = ending[0].read_ahead if all(each.read_ahead is ending[0].read_ahead for each in ending) else None
    policies, get_email = read_ahead or ReadAhead(Policies.for_leases(ending), set())
    warnings = {key: [f"{NOBODY} {why}"] for key, why in silent(ending, policies, get_email).items()}
    managers = {lease.manager_id for lease in ending if lease.manager_id} - get_email
    rows = sql.select_values(User, ("id",), "id = ANY(%s) AND NOT is_active", managers) if managers else ()
    gone = {key for (key,) in rows}
    for lease in ending:
        if lease.manager_id in gone and policies.of(lease).notify_manager:
            warnings[lease.id] = [INACTIVE_MANAGER]
        elif lease.deadline_at and not planning.warns_ahead(policies.of(lease)):
            warnings.setdefault(lease.id, [NO_WARNING])
    return warnings


def policy_warnings(policies: Iterable[NoticePolicy]) -> dict[UUID, list[str]]:
    """Sentences by policy id, about the groups that they name in vain."""
    reachable = Reachable(())
    return {policy.id: whys for policy in policies if (whys := reachable.silent_groups(policy))}


def still_ending(leases: Iterable[Lease]) -> list[Lease]:
    """Those with an end ahead. The others have nothing to tell."""
    now = timezone.now()
    return [lease for lease in leases if (lease.ends_at or lease.deadline_at) and not lease.is_over(now)]


def silent(leases: list[Lease], policies: Policies, get_email: Set[UUID] = frozenset()) -> dict[UUID, str]:
    """Those of the leases whose notices will reach nobody, each with the reason. See `ReadAhead` for `get_email`."""
    audiences = [audience(lease, policies) for lease in leases]
    reachable = Reachable(user_id for users in audiences for user_id in users)
    reasons = {}
    for lease, users in zip(leases, audiences, strict=True):
        policy = policies.of(lease)
        if not planning.sends_notices(policy):
            reasons[lease.id] = "Its policy sends no notices."
        elif not get_email.isdisjoint(users) and Channel.EMAIL in main_channels(policy.channels, policy.fallback):
            continue
        elif not reachable.any_of(users, policy):
            sentences = []
            for role, user_id in (("holder", lease.holder_id), ("manager", lease.manager_id)):
                if user_id is None:
                    sentences.append(f"It has no {role}.")
                elif user_id not in users:
                    sentences.append(f"Its policy does not tell the {role}.")
                else:
                    sentences.append(f"Its {role} cannot be reached ({reachable.why_not(user_id, policy)[:-1]}).")
            if policies.named_users[policy.id]:
                sentences.append("Those whom its policy names cannot be reached.")
            sentences += reachable.silent_groups(policy)
            reasons[lease.id] = " ".join(sentences + [TO_ADMINISTRATORS] * is_long(lease))
    return reasons
