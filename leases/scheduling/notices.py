"""Turning what happens to leases and payments into messages, for those whom the policy names or the administrators."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import Count
from django.urls import reverse

from accounts.preferences.categories import LEASES
from accounts.selectors.groups import members
from accounts.selectors.users import administrator_ids
from core.language import formats
from core.language.speaking import label, phrase
from core.values.localtime import at_hour, zone
from leases import wording
from leases.contracts import dates
from leases.models import Lease, NoticePolicy, Payment
from leases.pools.admission import Queues
from leases.pools.wording import NO_EXTENSION
from leases.scheduling import contents, planning
from leases.scheduling.audience import Person, Reachable, audience, deciders, is_long, load_people
from leases.selectors import Policies
from notifications import outbox
from notifications.delivery.decision import ROOM_TO_SEND
from notifications.outbox import groups, timing
from notifications.outbox.countdowns import Countdown
from notifications.outbox.drafts import SINGLY

DIGEST_HOUR = 10  # Of the administrators' daily digest. It follows the usual `send_hour`, to have that day's notices.
IS_LAST = "is_last"  # In the `timing` of an early notice: whether it is the last of a deadline.
WARNINGS = (wording.EXPIRING, wording.RENEWING, wording.DEADLINE)
WITH_LINKS = (wording.EXPIRING, wording.RENEWING, wording.GRACE)
OWN_TEMPLATE = {
    wording.EXPIRING: "notice_template",
    wording.GRACE: "grace_template",
    wording.EXPIRED: "expiry_template",
    wording.OVERDUE: "overdue_template",
    wording.PAYMENT_DUE: "payment_due_template",
}

Told = Mapping[UUID, Mapping[UUID, Sequence[str]]]  # By a lease's id, and then a user's: their channels.


class Notice(NamedTuple):
    kind: str  # The name of its built-in template.
    lease: Lease
    due_at: datetime | None
    payment: Payment | None = None
    imported: bool = False  # An import caused it, so it passes the holder over and goes in a digest.
    # It goes ahead of one night, with this `timing`. With no way, it is for the members of large groups.
    early: tuple[timing.Way | None, dict[str, Any]] | None = None
    escalates: bool = False  # The last of a deadline, which also goes to the second person or group.


def warning_for(lease: Lease, policy: NoticePolicy) -> str:
    """The kind of notice that warns of what is next for the lease."""
    if lease.deadline_at:
        return wording.DEADLINE
    return wording.RENEWING if planning.renewal_time(lease, policy) else wording.EXPIRING


def _audience(notice: Notice, policies: Policies) -> list[UUID]:
    users = audience(notice.lease, policies, holder=not notice.imported)
    if notice.escalates:
        return list(dict.fromkeys([*users, *policies.second_people(policies.of(notice.lease))]))
    return users


def address(notices: Sequence[Notice], policies: Policies, now: datetime) -> "Batch":
    """Look up the people for `send` ahead of a write, so that the drafts can be made while that is stored."""
    return Batch([notice for notice in notices if not notice.early], policies, now)


def send(notices: Sequence[Notice], policies: Policies, now: datetime, addressed: "Batch | None" = None) -> None:
    """Put the notices into the outbox."""
    if early := [notice._replace(escalates=notice.early[1][IS_LAST]) for notice in notices if notice.early]:
        outbox.enqueue(Batch(early, policies, now).ahead_of_nights())
    if for_members := [notice for notice in early if notice.early and not notice.early[0]]:
        groups.tell(Batch(for_members, policies, now).for_large_groups())
    batch = addressed or address(notices, policies, now)
    if drafts := batch.for_those_named() + batch.for_administrators():
        outbox.enqueue(drafts)
    if policies.name_groups:
        groups.tell(batch.for_large_groups())


def pass_on(notices: Sequence[Notice], policies: Policies, now: datetime) -> None:
    """Give the administrators these notices, which were written for managers who are now leaving."""
    if drafts := Batch(notices, policies, now).for_administrators(managers_leave=True):
        outbox.enqueue(drafts)


def follow_up(notices: Sequence[Notice], told: Told, policies: Policies, now: datetime) -> None:
    """Send these only to those who had an earlier notice, on the same channels, if the lease still concerns them."""
    if drafts := Batch(notices, policies, now).for_those_told(told):
        outbox.enqueue(drafts)


class Batch:
    """Some notices, and what has to be looked up to address them."""

    def __init__(self, notices: Sequence[Notice], policies: Policies, now: datetime) -> None:
        self._policies, self._now, self._queues = policies, now, Queues(now)
        self._addressed = [(notice, _audience(notice, policies)) for notice in notices]
        named = {user_id for notice, users in self._addressed for user_id in (*users, notice.lease.holder_id)}
        self._people = load_people([user_id for user_id in named if user_id])
        self._reachable = Reachable(
            user_id for notice, users in self._addressed if is_long(notice.lease) for user_id in users
        )

    def for_those_named(self) -> list[outbox.Draft]:
        drafts, many = [], self._getting_many()
        for notice, users in self._addressed:
            about = self._about(notice.lease) if users else {}
            for user_id in users:
                bundle = notice.imported or user_id in many
                drafts.append(self._draft(notice, about, user_id, self._people[user_id], bundle))
        return drafts

    def ahead_of_nights(self) -> list[outbox.Draft]:
        ahead = ((notice, *notice.early) for notice, _ in self._addressed if notice.early)
        early = [(notice, way, when) for notice, way, when in ahead if way]
        counts, drafts = Counter((way.user_id, way.channel) for _, way, _ in early), []
        people = load_people([user_id for user_id, _ in counts])
        for notice, way, when in early:
            bundle = counts[way.user_id, way.channel] > SINGLY
            draft = self._draft(notice, self._about(notice.lease), way.user_id, people[way.user_id], bundle)
            drafts.append(replace(draft, channels=[way.channel], fallback=(), timing=when))
        return drafts

    def for_large_groups(self) -> list[groups.ToGroups]:
        """Their members share one wording, so times are in the lease's zone and not each reader's."""
        named = [(*each, keys) for each in self._addressed if (keys := self._large_groups(each[0]))]
        counts, sends = Counter(key for *_, keys in named for key in keys), []
        for notice, users, keys in named:
            bundle = notice.imported or any(counts[key] > SINGLY for key in keys)
            draft = self._draft(notice, self._about(notice.lease), groups.ANYONE, Person("", "", True), bundle)
            if notice.early:
                draft.timing = notice.early[1]
            passed_over = [notice.lease.holder_id] if notice.imported and notice.lease.holder_id else []
            second = self._policies.large_second_group(self._policies.of(notice.lease)) if notice.escalates else []
            context = {"deciding": second} if second else {}
            sends.append(groups.ToGroups(draft, keys, [*users, *passed_over], context))
        return sends

    def _large_groups(self, notice: Notice) -> list[str]:
        policy = self._policies.of(notice.lease)
        second = self._policies.large_second_group(policy) if notice.escalates else []
        return [*self._policies.large_groups(policy), *second]

    def for_administrators(self, *, managers_leave: bool = False) -> list[outbox.Draft]:
        return [draft for notice, users in self._addressed for draft in self._stand_in(notice, users, managers_leave)]

    def for_those_told(self, told: Told) -> list[outbox.Draft]:
        drafts, counts = [], Counter(user_id for users in told.values() for user_id in users)
        for notice, users in self._addressed:
            in_groups = {}
            if keys := self._large_groups(notice):
                in_groups = load_people(
                    [*members(keys).filter(id__any=told[notice.lease.id]).values_list("id", flat=True)]
                )
            for user_id, channels in told[notice.lease.id].items():
                person = self._people[user_id] if user_id in users else in_groups.get(user_id)
                if person := person or self._administrators.get(user_id):
                    draft = self._draft(notice, self._about(notice.lease), user_id, person, counts[user_id] > SINGLY)
                    draft.channels = channels
                    drafts.append(draft)
        return drafts

    def _getting_many(self) -> set[UUID]:
        """When thousands of leases are due at once, one manager's lie in batches before and after this one."""
        counts = Counter(user_id for _, users in self._addressed for user_id in users)
        many = {user_id for user_id, count in counts.items() if count > SINGLY}
        staff: set[UUID | None] = {notice.lease.manager_id for notice, _ in self._addressed}
        staff.update(*self._policies.named_users.values() if counts else ())
        if unsure := [user_id for user_id in counts if user_id in staff and user_id not in many]:
            ahead = Lease.objects.filter(manager__any=unsure, manager__isnull=False, due_at__lte=self._now).order_by()
            due = ahead.values_list("manager").annotate(Count("manager"))
            many |= {user_id for user_id, count in due if counts[user_id] + count > SINGLY}
            many |= outbox.awaiting_bundles(unsure, self._now)
        return many

    def _stand_in(self, notice: Notice, users: list[UUID], manager_leaves: bool) -> list[outbox.Draft]:
        """Administrators stand in at once for a manager who has left, and hear daily of what reaches nobody."""
        lease, policy = notice.lease, self._policies.of(notice.lease)
        manager = self._people[lease.manager_id] if policy.notify_manager and lease.manager_id else None
        if manager and (manager_leaves or not manager.is_active):
            daily, why = False, label(wording.MANAGER_LEFT)
        elif is_long(lease) and not self._reachable.any_of(users, policy):
            daily, why = True, label(wording.REACHED_NOBODY)
        else:
            return []
        drafts, about = [], self._about(lease)
        for user_id, person in self._administrators.items():
            if user_id in users and not daily:
                continue
            draft = self._draft(notice, about, user_id, person, bundle=True)
            link = {"label": why, "url": settings.PUBLIC_URL + reverse("admin:leases_lease_change", args=[lease.id])}
            draft.channels, draft.fallback = (), None  # The policy's channels were chosen for others.
            draft.actions = [link]
            if daily:
                morning = _next_morning(self._now, person.timezone or settings.DEFAULT_TIMEZONE)
                if draft.send_by is None or morning + ROOM_TO_SEND <= draft.send_by:
                    draft.send_at = morning
            drafts.append(draft)
        return drafts

    @cached_property
    def _administrators(self) -> dict[UUID, Person]:
        return load_people(administrator_ids())

    def _about(self, lease: Lease) -> dict[str, Any]:
        resource = lease.resource
        return {
            "resource": {"name": resource.name, "type": resource.type, "location": resource.location},
            "lease": {
                "id": str(lease.id),
                "external_id": lease.external_id or "",
                "type": lease.type,
                "amount": contents.describe_amount(lease.amount_minor, lease.currency),
                "metadata": lease.metadata,
            },
            "holder": self._people[lease.holder_id].name if lease.holder_id else "",
        }

    def _draft(
        self, notice: Notice, about: dict[str, Any], user_id: UUID, person: Person, bundle: bool
    ) -> outbox.Draft:
        lease, policy = notice.lease, self._policies.of(notice.lease)
        is_holder = user_id == lease.holder_id
        zone_name = lease.timezone or person.timezone or settings.DEFAULT_TIMEZONE
        draft = outbox.Draft(
            user_id=user_id,
            channels=policy.channels,
            fallback=policy.fallback,
            category=LEASES,
            source_type="payment" if notice.payment else "lease",
            source_id=notice.payment.id if notice.payment else lease.id,
            template=getattr(policy, OWN_TEMPLATE.get(notice.kind, ""), "") or notice.kind,
            actions=contents.holder_links(lease, policy) if is_holder and notice.kind in WITH_LINKS else (),
            entities=[f"lease:{about['lease']['id']}", f"resource:{lease.resource_id}"],
            send_at=notice.due_at,
            request_id="" if notice.payment else lease.request_id,
            bundle=bundle,
            heading=wording.HEADINGS[notice.kind],
        )
        variables = {**about, "is_holder": is_holder}
        if payment := notice.payment:
            variables |= {
                "amount": phrase(formats.amount, payment.outstanding, payment.currency),
                "due_date": contents.describe_day(payment.due_date),
            }
            draft.send_by = payment.overdue_at if notice.kind == wording.PAYMENT_DUE else None
        else:
            variables["ends"] = contents.describe_end(lease, zone_name)
        if notice.kind in WARNINGS and (ahead := planning.milestone(lease, policy)):
            draft.send_by, draft.countdown = ahead.at, Countdown(ahead.at, ahead.day, lease.zone.key)
            draft.timing = timing.about(ahead.at) if lease.minds_hours else None
            if ahead.is_deadline:
                variables |= contents.about_deadline(lease, policy) | {"is_last": notice.escalates}
            elif ahead.is_renewal:
                variables |= {
                    "renews": contents.describe_moment(ahead.at, zone_name),
                    "renewal": contents.describe_renewal(lease, policy),
                }
            decidable = ahead.is_deadline or (ahead.is_renewal and dates.is_contract(lease, policy))
            if decidable and user_id in deciders(lease, self._policies):
                draft.actions = [contents.decide_link(lease.id, user_id, ahead.at), *draft.actions]
        elif notice.kind == wording.GRACE and lease.grace_until:
            draft.send_by = lease.grace_until
            variables["grace_ends"] = contents.describe_moment(lease.grace_until, zone_name)
        elif notice.kind in (wording.OUT_OF_SERVICE, wording.BACK_IN_SERVICE):
            draft.send_by = lease.ends_at
            variables["starts"] = contents.describe_coming_start(lease, zone_name, self._now)
        if is_holder and notice.kind in WITH_LINKS and self._queues.bar_extending(lease, policy):
            variables["others_waiting"], draft.actions = True, contents.holder_links(lease, policy, may_extend=False)
            draft.template = NO_EXTENSION if draft.template == wording.EXPIRING else draft.template
        draft.variables = variables
        return draft


@lru_cache(maxsize=16)
def _next_morning(now: datetime, zone_name: str) -> datetime:
    local = zone(zone_name)
    today = now.astimezone(local).date()
    morning = at_hour(today, DIGEST_HOUR, local)
    return morning if morning > now else at_hour(today + timedelta(days=1), DIGEST_HOUR, local)
