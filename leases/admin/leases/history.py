"""A lease's present state and its history, as sentences."""

import re
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from core.values.text import join_words, long_date
from leases import phrases
from leases.models import Decision, EventType, Lease, LeaseEvent, Status
from leases.scheduling.duty_names import EXPIRE, REPLAN

FIELD_WORDS = {
    "starts_at": "start",
    "ends_at": "end",
    "timezone": "time zone",
    "whole_days": "",  # It follows from the start and the end.
    "policy_id": "notice policy",
    "external_id": "reference",
    "amount_period": "period that the amount is for",
    "periods_from": "day when periods begin",
    "increase_percent": "yearly increase",
    "first_increase_on": "day of the first increase",
    "breaks": "break dates",
    "auto_renew": "automatic renewal",
    "metadata": "other details",
    "fencing_token": "resource to one lease at a time",
}
# A refused renewal keeps the API's message, which has ids and UTC times.
STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
IDS = re.compile(r", by the lease [0-9a-f-]{36}( of the user [0-9a-f-]{36})?")


def standing(lease: Lease, now: datetime) -> str:
    """What the term alone does not say about the lease, if anything."""
    status, zone = lease.status_at(now), phrases.zone_of(lease)
    if status == Status.CANCELLED and lease.ended_at:
        return f"It was cancelled on {phrases.at(lease.ended_at, zone)}.{_reason(lease.cancel_reason)}"
    if status == Status.GRACE and lease.grace_until:
        return f"Its end has passed, but it can still be extended until {phrases.end_at(lease.grace_until, zone)}."
    if lease.renewal_refused and not lease.is_over(now):
        return "It could not renew by itself. Its history says why."
    return ""


def narrate(event: LeaseEvent, zone: ZoneInfo) -> str:
    who, details = _actor(event), event.details
    until = phrases.period(None, event.ends_at, zone)
    match event.type:
        case EventType.CREATED:
            return f"{who} made the lease, {until}."
        case EventType.UPDATED:
            moved = f" It now runs {until}." if "previous_end" in details else ""
            return f"{who} changed {_fields(details)}.{moved}{_previous_end(details, zone)}"
        case EventType.EXTENDED | EventType.REINSTATED | EventType.RENEWED:
            done = "It renewed by itself" if details.get("automatic") else f"{who} {event.type} it"
            others = {"fields": [name for name in details.get("fields", ()) if name not in ("ends_at", "whole_days")]}
            also = f", and changed {_fields(others)}" if others["fields"] else ""
            return f"{done} {until}{also}.{_previous_end(details, zone)}"
        case EventType.NOTICE_GIVEN:
            day = _day(details, "given_on")
            return f"{who} recorded that notice was given{day}. It runs {until}.{_previous_end(details, zone)}"
        case EventType.DECISION_UNDONE:
            what = "notice" if details.get("decision") == Decision.NOTICE else "decision"
            return f"{who} took the {what} back. It runs {until}."
        case EventType.RENEWAL_ACCEPTED:
            return f"{who} decided to let it go on."
        case EventType.DEADLINE_PASSED:
            return f"Its deadline passed{_day(details, 'cancel_by')}, with no notice given."
        case EventType.CANCELLED:
            return f"{who} cancelled it.{_reason(details.get('reason', ''))}"
        case EventType.RENEWAL_REFUSED:
            why = IDS.sub("", details.get("reason", ""))
            why = STAMP.sub(lambda found: phrases.at(datetime.fromisoformat(found[0]), zone), why)
            return f"It could not renew by itself. {why}"
    sentences: dict[str, str] = {
        EventType.STARTED: "It started.",
        EventType.EXPIRING: "A notice of its end fell due.",
        EventType.DEADLINE_NEAR: "A notice of its deadline fell due.",
        EventType.RENEWING: "A notice of its renewal fell due.",
        EventType.GRACE_STARTED: "It reached its end, and its grace period began.",
        EventType.EXPIRED: "It expired.",
    }
    return sentences.get(event.type, f"{event}.")


def _day(details: dict[str, Any], name: str) -> str:
    """Erasing the holder empties the details."""
    return f" on {long_date(date.fromisoformat(str(details[name])))}" if details.get(name) else ""


def _actor(event: LeaseEvent) -> str:
    if event.actor_name in (EXPIRE, REPLAN):
        return "Duebell"
    return "Someone" if event.actor_name in ("", str(event.actor_id)) else event.actor_name


def _fields(details: dict[str, Any]) -> str:
    words = (FIELD_WORDS.get(name, name.removesuffix("_id").replace("_", " ")) for name in details.get("fields", ()))
    return join_words(f"the {each}" for each in words if each) or "its term"


def _previous_end(details: dict[str, Any], zone: ZoneInfo) -> str:
    end = details.get("previous_end")
    return f" Before, it ran until {phrases.end_at(datetime.fromisoformat(str(end)), zone)}." if end else ""


def _reason(text: str) -> str:
    return f" Reason: {text.rstrip('.')}." if text else ""
