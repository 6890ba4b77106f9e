"""Reading the cells of a reminder's row: its time, lead times, channels, fallback, groups and priority."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from typing import Any

from accounts.channels import CHANNELS
from accounts.fallback import Step
from accounts.services.groups import MAX_NAMED_GROUPS
from core.errors import Invalid
from core.transfer.tables.cells import quoted
from core.transfer.tables.times import read_time
from core.values.durations import BY_LETTER, exact_units
from notifications.states import PRIORITIES
from reminders.models.reminders import OnDayOff
from reminders.scheduling.leads import MAX_LEADS

MORNING = time(9)  # For a row that gives a day and no time.
PRIORITY_SYNONYMS = {"normal": "medium", "urgent": "high"}

_SEPARATOR = re.compile(r"[\s,;|]+")
_LEAD_FILLER = re.compile(r"\b(?:and|before|ahead|earlier|prior|in advance)\b|&")
_LEAD_UNIT = re.compile(r"(?<=\d)\s*(?:(h)rs?\b|(w)ks?\b|(?=[a-z]+\b))")
_STEP = re.compile(
    r"(?:then )?([a-z_-]+) (?:after )?([1-9]\d{0,8}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)"
)
_NUMBER_WORDS = {"a": "1", "an": "1", "one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6"}


def read_moment(row: Mapping[str, Any]) -> datetime:
    """The row's date, with the time of day that its own cell or the time column gives."""
    day, text = row["trigger_time"], row.get("time")
    clock = read_time(text) if text else None
    if text and clock is None:
        raise Invalid(f"{quoted(text)} is not a time of day, such as 14:30 or 2:30 pm.")
    if isinstance(day, datetime) and day.time() != time.min and clock not in (None, day.time()):
        raise Invalid("The date has a time of its own, and the time column gives another.")
    moment = day if isinstance(day, datetime) else datetime.combine(day, MORNING)
    if clock is not None:
        moment = datetime.combine(day, clock, moment.tzinfo)
    # Calendars start a whole day at midnight, when nobody wants a message.
    return moment.replace(hour=MORNING.hour) if row.get("all_day") and moment.time() == time.min else moment


def read_lead_times(text: str | None) -> list[str]:
    """Split a list such as "1d 2h" or "1 day and 30 min before"."""
    text = re.sub(r"\b[a-z]+\b", lambda word: _NUMBER_WORDS.get(word[0], word[0]), (text or "").lower())
    text = re.sub(r"(?:work(?:ing)?|business) ?days?", "wd", text)
    leads = _words(_LEAD_UNIT.sub(r"\1\2", _LEAD_FILLER.sub(",", text)))
    if len(leads) > MAX_LEADS:
        raise Invalid(f"A reminder can have at most {MAX_LEADS} lead times.")
    return [] if leads == ["none"] else leads


def read_working_days(text: str | None) -> str:
    return _choice(text, OnDayOff.values, "choice for a day off") if text else ""


def read_channels(text: str | None) -> list[str]:
    return [_choice(word, CHANNELS, "channel") for word in _words(text)]


def read_fallback(text: str | None) -> list[Step] | None:
    """Read "email after 10m, sms after 1 hour", or "none". An empty cell leaves it to the category."""
    if not (text := " ".join((text or "").lower().split())):
        return None
    steps = []
    for part in re.split(" ?[,;] ?", text) if text != "none" else ():
        if not (found := _STEP.fullmatch(part)):
            raise Invalid(f'{quoted(part)} is not a step of a fallback, such as "email after 10 minutes".')
        seconds = int(found[2]) * BY_LETTER[found[3][0]]
        steps.append(Step(channel=_choice(found[1], CHANNELS, "channel"), after_seconds=seconds))
    return steps


def fallback_cell(steps: Sequence[Step] | None) -> str:
    """What `read_fallback` reads."""
    waits = [(step["channel"], *exact_units(step["after_seconds"])) for step in steps or ()]
    words = ", ".join(f"{channel} after {count}{unit[0]}" for channel, count, unit in waits)
    return "" if steps is None else words or "none"


def read_groups(text: str | None) -> list[str]:
    if len(keys := _words(text)) > MAX_NAMED_GROUPS:
        raise Invalid(f"A reminder can name at most {MAX_NAMED_GROUPS} groups.")
    return keys


def read_priority(text: str | None) -> int:
    name = text or "medium"
    return PRIORITIES[_choice(PRIORITY_SYNONYMS.get(name.lower(), name), list(PRIORITIES), "priority")]


def _words(text: str | None) -> list[str]:
    return [word for word in _SEPARATOR.split(text or "") if word]


def _choice(text: str, choices: Sequence[str], noun: str) -> str:
    if (word := text.lower().replace("-", "_")) not in choices:
        raise Invalid(f'There is no {noun} "{text[:40]}". Use one of {", ".join(choices)}.')
    return word
