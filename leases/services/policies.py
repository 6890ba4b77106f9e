"""Creating, changing and deleting notice policies."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.fallback import check_fallback
from accounts.hours.replanning import SETTLING
from accounts.services.groups import MAX_NAMED_GROUPS, require_groups
from accounts.services.locks import lock_named_users
from accounts.services.organisation import load_calendar
from core import records
from core.actors import Actor
from core.errors import Conflict, Invalid
from core.models import ImportSource
from core.observe import audit
from core.values.durations import DAY
from core.values.periods import parse_period
from leases.contracts.reading import contradiction
from leases.models import NoticePolicy
from leases.payments.timing import DAYS_AHEAD
from leases.pools.reactions import follow_policy
from leases.scheduling import notices, replanning
from leases.selectors import find_policy
from leases.terms import check_duration
from notifications.templating.library import Library

# With `fit_to_term`, a twenty-year lease gets the first three of these, and a ten-minute one the last.
DEFAULT_NOTICES = [90 * DAY, 30 * DAY, 7 * DAY, DAY, 3600, 600, 120]
MAX_NOTICES = 20
MAX_NAMED_USERS = 50
DURATIONS = (
    *("min_term_seconds", "max_term_seconds", "grace_seconds"),
    *("auto_renew_seconds", "auto_renew_ahead_seconds", "link_extension_seconds", "book_ahead_seconds"),
)
TIMING = {"notice_seconds", "notice_before", "fit_to_term", "send_hour", "working_days", "is_default"}
AUDIENCE = {"channels", "fallback", "notify_holder", "notify_manager", "also_notify_ids", "also_notify_groups"}
RENEWAL = {"renewal_term", "auto_renew_seconds", "auto_renew_ahead_seconds", "auto_renew_limit"}
PLANNED = {
    *TIMING,
    *AUDIENCE,
    *("escalate_to_id", "escalate_to_group"),
    "grace_seconds",
    *RENEWAL,
    "payment_reminder_days",
}


def install_default_policy() -> None:
    if not NoticePolicy.objects.filter(is_default=True).exists():
        NoticePolicy.objects.create(name="Default", is_default=True, notice_seconds=DEFAULT_NOTICES, fit_to_term=True)


@transaction.atomic
def create_policy(values: dict[str, Any], *, actor: Actor) -> NoticePolicy:
    actor.require(Scope.LEASE_ADMIN)
    policy = NoticePolicy()
    changed = _apply(policy, values, _lock_named(values))
    _save(policy, values, changed if policy.is_default else [])  # Only a default one has leases from the start.
    audit.record(actor, "created", policy)
    return policy


@transaction.atomic
def update_policy(policy_id: UUID, values: dict[str, Any], *, actor: Actor) -> NoticePolicy:
    """The first leases that follow it are planned afresh at once, and the rest in the background."""
    actor.require(Scope.LEASE_ADMIN)
    users = _lock_named(values)
    policy = records.lock(NoticePolicy, policy_id)
    changed = _apply(policy, values, users)
    if "is_default" in changed and not policy.is_default:
        raise Conflict("There is always a default policy. Make another one the default.", field="is_default")
    if changed:
        policy.revise()
        _save(policy, values, changed)
        audit.record(actor, "updated", policy, fields=changed)
    return policy


@transaction.atomic
def delete_policy(policy_id: UUID, *, actor: Actor) -> None:
    actor.require(Scope.LEASE_ADMIN)
    policy = records.lock(NoticePolicy, policy_id)
    if policy.is_default:
        raise Conflict("The default policy cannot be deleted. Make another one the default.", code="policy_in_use")
    if policy.resources.filter(deleted_at=None).exists() or policy.leases.filter(ended_at=None).exists():
        raise Conflict("Resources or leases still follow this policy. Give them another.", code="policy_in_use")
    policy.deleted_at, policy.due_at = timezone.now(), None
    records.save_change(policy, "deleted", actor)


def _lock_named(values: dict[str, Any]) -> set[UUID]:
    return set(lock_named_users([*(values.get("also_notify_ids") or ()), values.get("escalate_to_id")]))


def _apply(policy: NoticePolicy, values: dict[str, Any], users: set[UUID]) -> list[str]:
    fields: dict[str, Any] = {name: (value or None) if name in DURATIONS else value for name, value in values.items()}
    if "notice_seconds" in fields:
        fields["notice_seconds"] = sorted(set(fields["notice_seconds"]), reverse=True)
    if "payment_reminder_days" in fields:
        fields["payment_reminder_days"] = sorted(set(fields["payment_reminder_days"]), reverse=True)
    if "notice_before" in fields:
        periods = {parse_period(each, "notice_before") for each in fields["notice_before"]}
        fields["notice_before"] = [
            str(each) for each in sorted(periods, key=lambda each: (-each.rough_days, str(each)))
        ]
    if "also_notify_groups" in fields:
        fields["also_notify_groups"] = sorted(set(fields["also_notify_groups"]))
    named: list[UUID] | None = fields.pop("also_notify_ids", None)
    old_name, changed = policy.name, policy.assign(fields)
    if named is not None and set(named) != set(policy.also_notify.values_list("id", flat=True)):
        if len(named) > MAX_NAMED_USERS:
            raise Invalid(f"At most {MAX_NAMED_USERS} users can be named.", field="also_notify_ids")
        if missing := set(named) - users:
            raise Invalid(f"No such user: {min(missing)}.", field="also_notify_ids")
        changed.append("also_notify_ids")
    if "escalate_to_id" in changed and policy.escalate_to_id and policy.escalate_to_id not in users:
        raise Invalid("No such user.", field="escalate_to_id")
    _check(policy, changed)
    if "working_days" in changed:
        policy.working_calendar = load_calendar().as_text() if policy.working_days else ""
    if "name" in changed:
        _take_name(policy, old_name)
    return changed


def _take_name(policy: NoticePolicy, old_name: str) -> None:
    """Make the policy's name its own, and keep whatever knows it by its old one pointing at it."""
    key, other = policy.name.casefold(), find_policy(policy.name)
    if other and other.id != policy.id:
        if other.name.casefold() == key:
            raise Conflict(f"A policy is already named {other.name}.", field="name", code="name_taken")
        others_names = [name for name in other.former_names if name.casefold() != key]
        NoticePolicy.objects.filter(id=other.id).update(former_names=others_names)
    if not old_name:
        return
    policy.former_names = [name for name in [*policy.former_names, old_name] if name.casefold() != key]
    known_as = {name.casefold() for name in policy.former_names}
    for source in ImportSource.objects.filter(kind="leases").order_by("id").select_for_update():
        if (source.settings.get("policy") or "").casefold() in known_as:
            source.settings["policy"] = policy.name
            source.save(update_fields=["settings"])


def _check(policy: NoticePolicy, changed: list[str]) -> None:
    if len(policy.notice_seconds) + len(policy.notice_before) > MAX_NOTICES:
        raise Invalid(f"At most {MAX_NOTICES} notices are allowed.", field="notice_seconds")
    for seconds in policy.notice_seconds:
        check_duration(seconds, "notice_seconds")
    if not all(0 <= days <= DAYS_AHEAD for days in policy.payment_reminder_days):
        raise Invalid(
            f"A reminder goes from 0 to {DAYS_AHEAD} days before the due date.", field="payment_reminder_days"
        )
    for name in DURATIONS:
        if (seconds := getattr(policy, name)) is not None:
            check_duration(seconds, name)
    if len(policy.also_notify_groups) > MAX_NAMED_GROUPS:
        raise Invalid(f"At most {MAX_NAMED_GROUPS} groups can be named.", field="also_notify_groups")
    require_groups(policy.also_notify_groups, "also_notify_groups")
    if policy.escalate_to_group:
        require_groups([policy.escalate_to_group], "escalate_to_group")
    if policy.renewal_term and policy.auto_renew_seconds:
        raise contradiction("renewal_term", "auto_renew_seconds", "A policy renews by one of the two.")
    check_fallback(policy.fallback, policy.channels)
    if policy.max_leases_per_holder == 0:
        raise Invalid("Allow at least one lease, or leave it empty for no limit.", field="max_leases_per_holder")
    if policy.send_hour not in range(24):
        raise Invalid("The hour must be from 0 to 23.", field="send_hour")
    if policy.max_term_seconds and policy.max_term_seconds < (policy.min_term_seconds or 0):
        raise Invalid("The longest term cannot be shorter than the shortest.", field="max_term_seconds")
    renewal = policy.auto_renew_seconds
    if policy.renewal_term:
        renewal = int(parse_period(policy.renewal_term, "renewal_term").rough_days * DAY)
    if renewal and (policy.auto_renew_ahead_seconds or 0) >= renewal:
        raise Invalid("A lease must renew less than one renewal ahead of its end.", field="auto_renew_ahead_seconds")
    templates = {name: getattr(policy, name) for name in notices.OWN_TEMPLATE.values() if name in changed}
    library = Library(templates.values())
    for field, template in templates.items():
        library.require(template, field)
    if "external_id" in changed:
        records.only(records.refuse_taken_ids([policy]))


def _save(policy: NoticePolicy, values: dict[str, Any], changed: list[str]) -> None:
    now = timezone.now()
    if "is_default" in changed:
        for previous in NoticePolicy.objects.filter(is_default=True).select_for_update(no_key=True):
            previous.is_default = False
            previous.revise()
            previous.save()
    if TIMING.intersection(changed):
        policy.timing_changed_at = now
    if replan := PLANNED.intersection(changed):
        policy.due_at, policy.replanned_to = now + SETTLING, None
    policy.save()
    if "also_notify_ids" in values:
        policy.also_notify.set(values["also_notify_ids"])
    if replan:
        replanning.replan_next_leases(policy)
    follow_policy(changed)
