"""A contract's terms as callers give them: reading them, and refusing those that contradict each other."""

from datetime import date, datetime
from typing import Any

from django.conf import settings

from core.errors import Invalid
from core.values.localtime import day_start, to_local, to_utc, zone
from core.values.periods import parse_period
from core.values.text import long_date
from leases import terms
from leases.contracts import dates
from leases.models import Decision, Lease, NoticePolicy

MAX_BREAKS = 100
RULES = frozenset({"renewal_term", "auto_renew", "notice_period", "breaks"})
DATED = RULES | {"starts_at", "ends_at", "timezone"}  # What deadlines and renewals follow from.


def contradiction(first: str, second: str, why: str) -> Invalid:
    message = f"{first} and {second} contradict each other. {why}"
    return Invalid(message, details=[{"field": name, "message": message} for name in (first, second)], plain=why)


def read_rules(values: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: _clean(values[name], name) for name in ("renewal_term", "notice_period") if name in values
    }
    if "auto_renew" in values:
        fields["auto_renew"] = values["auto_renew"]
    if "breaks" in values:
        fields["breaks"] = []
    if given := values.get("breaks"):
        if len(given) > MAX_BREAKS:
            raise Invalid(f"At most {MAX_BREAKS} break dates are allowed.", field="breaks")
        periods = {str(each["date"]): _clean(each.get("notice_period"), "breaks") for each in given}
        if len(periods) < len(given):
            raise Invalid("A break date is given twice.", field="breaks")
        fields["breaks"] = [{"date": day, "notice_period": periods[day]} for day in sorted(periods)]
    return fields


def _clean(period: str | None, field: str) -> str:
    return str(parse_period(period, field)) if period else ""


def read_term(lease: Lease, values: dict[str, Any]) -> dict[str, Any]:
    """As `terms.read_term`, where `term` may give the end. Sent back unchanged, it leaves later renewals alone."""
    if not (term := _clean(values["term"], "term")):
        return terms.read_term(lease, values) | {"term": ""}
    if "duration_seconds" in values:
        raise contradiction("term", "duration_seconds", "Give one of the two.")
    given = {name: value for name, value in values.items() if name != "ends_at" or value is not None}
    start = terms.read_term(lease, given | {"ends_at": None})
    if start["starts_at"] is None:
        raise contradiction("term", "starts_at", "A term needs a start.")
    local = zone(start["timezone"] or settings.DEFAULT_TIMEZONE)
    begins = to_local(start["starts_at"], local)
    stated = None
    if "ends_at" in given and given["ends_at"] not in (lease.ends_at, lease.last_day):
        stated = terms.read_term(lease, given)
    if term == lease.term and (stated or (lease.starts_at and begins == to_local(lease.starts_at, lease.zone))):
        return stated or terms.read_term(lease, given)
    period = parse_period(term)
    in_days = start["whole_days"] and start["starts_at"] == day_start(begins.date(), local)
    end: date = period.after(begins.date()) - dates.ONE_DAY if in_days else to_utc(period.after(begins), local)
    terms.check_year(end, "term")
    counted = terms.read_term(lease, given | {"ends_at": end})
    if stated and stated["ends_at"] != counted["ends_at"]:
        why = f"A term of {period.in_words} from that start ends on {long_date(end)}. Give the term or the end."
        raise contradiction("term", "ends_at", why)
    return counted | {"term": term}


def check(lease: Lease, changed: list[str], values: dict[str, Any]) -> None:
    """Refuse what cannot hold together. Notice may have shortened a lease, so only what has changed is judged."""
    end_field = "term" if values.get("term") else "duration_seconds" if "duration_seconds" in values else "ends_at"
    if lease.renewal_term and not lease.auto_renew:
        raise contradiction("renewal_term", "auto_renew", "It has a renewal term, but may not renew by itself.")
    if lease.renewal_term and lease.ends_at is None:
        raise contradiction("renewal_term", "ends_at", "A lease with no end cannot renew. Give it a term or an end.")
    if lease.ends_at and lease.renewal_term:
        terms.check_year(parse_period(lease.renewal_term).after(lease.ends_at), "renewal_term")
    judged = lease.decision != Decision.NOTICE and not {"notice_period", "starts_at", "ends_at"}.isdisjoint(changed)
    if judged and lease.notice_period and lease.starts_at and lease.ends_at:
        period = parse_period(lease.notice_period)
        if period.after(lease.starts_at.astimezone(lease.zone).date()) > lease.ends_at.astimezone(lease.zone).date():
            why = f"A notice period of {period.in_words} is longer than the term."
            raise contradiction("notice_period", end_field, why)
    for each in lease.breaks:
        day = date.fromisoformat(each["date"])
        terms.check_year(day, "breaks")
        if not (each["notice_period"] or lease.notice_period):
            why = f"The break on {long_date(day)} needs a notice period: its own, or the lease's."
            raise contradiction("breaks", "notice_period", why)
    if "breaks" in changed:
        _check_breaks(lease, end_field)


def _check_breaks(lease: Lease, end_field: str) -> None:
    end = lease.end_without_notice if lease.decision == Decision.NOTICE else lease.ends_at
    for each in dates.break_exits(lease):
        day = long_date(each.end.astimezone(lease.zone).date() - dates.ONE_DAY)
        if lease.starts_at and each.end <= lease.starts_at:
            raise contradiction("breaks", "starts_at", f"The break on {day} is before the start.")
        if end and each.end > end and not lease.renewal_term:
            raise contradiction("breaks", end_field, f"The break on {day} is after the end.")


def is_old_end(lease: Lease, policy: NoticePolicy, end: datetime | None) -> bool:
    """Whether the lease had this end before a renewal or its notice, as a spreadsheet may still have it."""
    if lease.decision == Decision.NOTICE and end == lease.end_without_notice:
        return True
    return end is not None and any(_passed_through(lease, end, *run) for run in renewal_runs(lease, policy) or ())


def renewal_runs(lease: Lease, policy: NoticePolicy) -> list[list[Any]] | None:
    """The lease's `former_renewals`, and after them those under its present renewal term."""
    if not (lease.renewed_from and lease.ends_at):
        return lease.former_renewals or None
    last = lease.end_without_notice or lease.ends_at
    return dates.with_run(lease, lease.renewed_from, last, dates.renewal_of(lease, policy))


def _passed_through(lease: Lease, end: datetime, since: str, until: str, term: str | int | None) -> bool:
    first = datetime.fromisoformat(since)
    if not (term and first < end <= datetime.fromisoformat(until)):
        return end == first
    renewal = parse_period(term) if isinstance(term, str) else term
    times = round((end - first).total_seconds() / dates.seconds_in(renewal))
    return end == dates.end_after(lease, first, renewal, times)


def catch_up(lease: Lease, policy: NoticePolicy, now: datetime) -> None:
    """Bring a contract whose deadline had already passed when it was entered to the term that it is in now.

    One that has run out is taken to have renewed only if it says so itself. Under a policy, it is just a past lease.
    """
    if lease.ended_at or not dates.is_contract(lease, policy) or not (lease.renewal_term or lease.runs_on(now)):
        return
    if lease.starts_at is None or lease.starts_at <= now:
        lease.renewals_made_up = dates.roll_on(lease, policy, now)
