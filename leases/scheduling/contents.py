"""What goes into a lease's notices: its dates and terms in the reader's language, and the links to act on it."""

from collections.abc import Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Any
from uuid import UUID

from accounts.selectors.groups import members
from core.crypto.links import signed_url
from core.language import formats
from core.language.speaking import label, phrase
from core.values.periods import Period
from leases import wording
from leases.contracts import dates
from leases.models import Lease, NoticePolicy
from leases.payments import money
from leases.payments.charges import rent_on
from notifications.models import Notification
from notifications.outbox.groups import offer_links

EXTEND_LINK, RELEASE_LINK, DECIDE_LINK = "extend", "release", "decide"


def decide_link(lease_id: UUID, user_id: UUID, deadline: datetime) -> dict[str, str]:
    url = signed_url(DECIDE_LINK, lease_id, user_id, int(deadline.timestamp()))
    return {"label": label(wording.DECIDE), "url": url}


def add_decide_links(rows: list[Notification], context: Mapping[str, Any]) -> None:
    """Give each member of a large second group a link of their own. Other groups may share the message."""
    readers = members(context["deciding"]).filter(id__any=[row.user_id for row in rows])
    deciding = set(readers.values_list("id", flat=True))
    for row in rows:
        if row.source_id and row.send_by and row.user_id and row.user_id in deciding:
            offer_links(row, [decide_link(row.source_id, row.user_id, row.send_by)])


def holder_links(lease: Lease, policy: NoticePolicy, *, may_extend: bool = True) -> list[dict[str, str]]:
    offers = {}
    if may_extend and policy.holder_can_extend and policy.link_extension_seconds:
        offers[EXTEND_LINK] = phrase(wording.extend_by, policy.link_extension_seconds)
    if policy.holder_can_release:
        offers[RELEASE_LINK] = label(wording.RELEASE_NOW)
    return [
        {"label": words, "url": signed_url(purpose, lease.id, lease.holder_id, lease.term_number)}
        for purpose, words in offers.items()
    ]


def about_deadline(lease: Lease, policy: NoticePolicy) -> dict[str, Any]:
    coming = dates.coming_exit(lease)
    breaks_on = coming.end.astimezone(lease.zone).date() - dates.ONE_DAY if coming and coming.is_break else None
    price = rent_on(lease, (coming.end if coming else lease.created_at).astimezone(lease.zone).date())
    rent_for = lease.amount_period or lease.payment_period
    return {
        "cancel_by": describe_day(lease.cancel_by),
        "break_date": describe_day(breaks_on) if breaks_on else "",
        "renewal": describe_renewal(lease, policy),
        "price": phrase(formats.amount, price, lease.currency),
        "amount_period": _period(rent_for) if rent_for else "",
    }


def describe_renewal(lease: Lease, policy: NoticePolicy) -> str:
    renewal = dates.next_renewal(lease, policy)
    if isinstance(renewal, Period):
        return _period(str(renewal))
    return phrase(formats.duration, renewal) if renewal else ""


@lru_cache(maxsize=64)
def _period(period: str) -> str:
    return phrase(wording.period, period)


@lru_cache(maxsize=256)
def describe_amount(minor: int | None, currency: str) -> str:
    return phrase(formats.amount, None if minor is None else money.from_minor(minor, currency), currency)


def describe_coming_start(lease: Lease, zone_name: str, now: datetime) -> str:
    if lease.starts_at is None or lease.starts_at <= now:
        return ""
    return describe_day(lease.first_day) if lease.first_day else describe_moment(lease.starts_at, zone_name)


def describe_end(lease: Lease, zone_name: str) -> str:
    if last_day := lease.last_day:
        return describe_day(last_day)
    return describe_moment(lease.ends_at, zone_name) if lease.ends_at else ""


@lru_cache(maxsize=256)
def describe_moment(moment: datetime, zone_name: str) -> str:
    return phrase(wording.moment, moment, zone_name)


@lru_cache(maxsize=256)
def describe_day(day: date) -> str:
    return phrase(formats.day, day)
