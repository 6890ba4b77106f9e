"""A lease's term: reading it as callers give it, and checking it. Nothing here touches the database."""

from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings

from core.errors import Invalid
from core.values.durations import DAY, spell
from core.values.localtime import YEARS, clean_zone, day_start, to_utc, zone
from core.values.text import long_date
from leases import phrases
from leases.models import Lease, NoticePolicy

MAX_DURATION = 100 * 366 * DAY  # More is a mistake of units. A longer term is given by its end.
TERM_KEYS = ("starts_at", "ends_at", "duration_seconds", "timezone")


def read_term(lease: Lease, given: dict[str, Any]) -> dict[str, Any]:
    """The lease's `starts_at`, `ends_at`, `whole_days` and `timezone` once the given values are applied."""
    name = given.get("timezone", lease.timezone)
    name = clean_zone(name) if name else ""
    local = zone(name or settings.DEFAULT_TIMEZONE)
    start, end = lease.starts_at, lease.ends_at
    whole_days = lease.whole_days
    if whole_days and local is not lease.zone:
        # The days stay the same in their new zone, also where their present instants are sent back.
        present = {"starts_at": start, "ends_at": end}
        given = {key: value for key, value in given.items() if key not in present or value != present[key]}
        given = {"starts_at": lease.first_day} | given
        given = given if "duration_seconds" in given else {"ends_at": lease.last_day} | given
    if "starts_at" in given:
        start = _instant(given["starts_at"], local, "starts_at")
    if "duration_seconds" in given:
        if given.get("ends_at") is not None:
            raise Invalid("Give ends_at or duration_seconds, not both.", field="duration_seconds")
        if start is None:
            raise Invalid("A duration needs a start.", field="starts_at")
        days = _is_day(given["starts_at"]) if "starts_at" in given else whole_days
        given = {**given, "ends_at": later_by(start, given["duration_seconds"], local, days, "duration_seconds")}
    if "ends_at" in given:
        value = given["ends_at"]
        end = _instant(value, local, "ends_at", days_later=1)
        if value is not None:
            whole_days = _is_day(value) or (whole_days and end == lease.ends_at)
        elif "starts_at" in given:
            whole_days = _is_day(given["starts_at"]) or (whole_days and start == lease.starts_at)
    if start and end and end <= start:
        if whole_days:
            first, last = (moment.astimezone(local).date() for moment in (start, end - timedelta(seconds=1)))
            message = f"The last day ({last}) is before the start ({first})."
            plain = f"The last day, {long_date(last)}, is before the start, {long_date(first)}."
        else:
            message = f"The end ({stamp(end)}) must be after the start ({stamp(start)})."
            plain = f"The end must be after the start, which is {phrases.at(start, local)}."
        raise Invalid(message, field="ends_at", plain=plain)
    return {"starts_at": start, "ends_at": end, "whole_days": whole_days, "timezone": local.key if whole_days else name}


def read_end(value: date | None, zone_name: str, field: str) -> datetime | None:
    """A time in this zone, or the end of a day there."""
    return _instant(value, zone(zone_name), field, days_later=1)


def later_by(moment: datetime, seconds: int, local: ZoneInfo, whole_days: bool, field: str) -> date:
    """An end this long after a moment. For whole days it is the last day, whatever the clocks do in between."""
    check_duration(seconds, field)
    if whole_days and seconds % DAY == 0:
        return moment.astimezone(local).date() + timedelta(days=seconds // DAY - 1)
    return moment + timedelta(seconds=seconds)


def check_duration(seconds: int, field: str) -> None:
    if not 0 < seconds <= MAX_DURATION:
        rule = "A duration must be from 1 second to 100 years"
        raise Invalid(f"{rule} ({MAX_DURATION} seconds).", field=field, plain=f"{rule}.")


def check_year(day: date, field: str) -> None:
    if day.year not in YEARS:
        raise Invalid(f"The year must be from {YEARS[0]} to {YEARS[-1]}.", field=field)


def check_length(lease: Lease, policy: NoticePolicy) -> None:
    shortest, longest = policy.min_term_seconds, policy.max_term_seconds
    if not (shortest or longest):
        return
    seconds = float("inf")
    if lease.ends_at:
        start, end = lease.starts_at or lease.created_at, max(lease.ends_at, lease.reserved_until or lease.ends_at)
        if lease.whole_days:  # Within one zone Python subtracts wall-clock times, so each day counts as 24 hours.
            start, end = start.astimezone(lease.zone), end.astimezone(lease.zone)
        seconds = (end - start).total_seconds()
    if longest and seconds > longest:
        message = f"The policy {policy.name} allows a term of at most {spell(longest)}."
    elif shortest and lease.starts_at and seconds < shortest:
        message = f"The policy {policy.name} needs a term of at least {spell(shortest)}."
    else:
        return
    raise Invalid(message, field="ends_at", code="term_outside_policy")


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _is_day(value: date | None) -> bool:
    return value is not None and not isinstance(value, datetime)


def _instant(value: date | None, local: ZoneInfo, field: str, days_later: int = 0) -> datetime | None:
    if value is None:
        return None
    check_year(value, field)
    if not isinstance(value, datetime):
        return day_start(value + timedelta(days=days_later), local)
    return value.astimezone(UTC) if value.tzinfo else to_utc(value, local)
