"""Each parser gives a value or its own error, whatever the text. PARSER_EXAMPLES=5000 goes deeper."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ImproperlyConfigured, ValidationError
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.addresses.cleaning import clean_phone
from accounts.addresses.phones import digits_of
from accounts.models import User
from config import backends
from core.admin.fields import DurationField
from core.api.pagination import paginate
from core.errors import Invalid, TooLarge
from core.language.tags import clean_locale
from core.transfer.tables import Field, map_columns, read_table, records
from core.transfer.tables.times import read_time
from core.values.periods import read_period
from leases.integrations.imports import cells
from notifications.channels.smtp import config, replies
from reminders.appointments.words import read_reply
from reminders.calendars.parsing.components import read_calendar
from reminders.calendars.parsing.reading import read_entries
from reminders.integrations.imports.values import read_fallback, read_lead_times
from reminders.recurrence import RuleError, Schedule
from reminders.scheduling.leads import clean_leads

EXAMPLES = int(os.environ.get("PARSER_EXAMPLES", "50"))
NOW, BERLIN = datetime(2027, 1, 4, tzinfo=UTC), ZoneInfo("Europe/Berlin")
# Among them are digits that `int` refuses, and letters that change their length or their script with their case.
AWKWARD = [
    *("", "0", "-1", "00010101", "99991231", "9" * 20, "9" * 5000, "1e99", "nan"),
    *"\0\t\r\n \"'\\%,;:./()[]=@+-²٣½①\u0130\u0131\u017f\u212aß\ufeff\u200f\u2028👍",
]
FIELDS = [
    Field("name", "name"),
    Field("start", "date"),
    Field("end", "date", may_be_open=True),
    Field("breaks", "date", many=True),
    Field("rent", "amount"),
    Field("renews", "boolean"),
]
TABLES = [
    'Name,Start,End,Breaks,Rent,Renews\nA,2027-03-01T09:00+01:00,rolling,1/3/2028; 13/3/2029,"$1,250.50",yes\n',
    "sep=;\r\nName;Start;End;Rent\r\nA;3. März 2027;31.12.9999;(1.250,5) kr\r\nB;46000;Mar 3rd 27 2 pm;1e3\r\nSum;;;5",
]
CALENDAR = "BEGIN:VCALENDAR\nX-WR-TIMEZONE:Europe/Paris\n{}\nEND:VCALENDAR"
EVENTS = [
    "BEGIN:VEVENT\nUID:a\nDTSTART;TZID=Europe/Berlin:20270301T090000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY;BYDAY=MO;COUNT=9\n"
    "EXDATE:20270308T080000Z\nRDATE;VALUE=PERIOD:20270310T080000Z/PT2H\nEND:VEVENT\nBEGIN:VEVENT\nUID:a\nSEQUENCE:1\n"
    "RECURRENCE-ID;RANGE=THISANDFUTURE:20270315T080000Z\nDTSTART:20270316T100000\nEND:VEVENT",
    "BEGIN:VEVENT\nDTSTART;VALUE=DATE:20270301\nDTEND:20270302\nRRULE:FREQ=YEARLY;UNTIL=20300228T230000Z\n"
    'ATTENDEE;CN="Ada";ROLE=CHAIR:mailto:ada@example.com\nBEGIN:VALARM\nTRIGGER;RELATED=END:-P1DT2H\nREPEAT:2\n'
    "DURATION:PT5M\nEND:VALARM\nEND:VEVENT",
    "BEGIN:VTODO\nSUMMARY:A\\, b\nDTSTART:20270301T090000\nDUE:20270302T090000Z\nBEGIN:VALARM\n"
    "TRIGGER;VALUE=DATE-TIME:20270302T080000Z\nEND:VALARM\nEND:VTODO",
]


def expand_rule(text):
    schedule = Schedule(text, datetime(2027, 1, 31, 9), BERLIN)
    return schedule.occurrences(3, NOW), schedule.describe(), schedule.warnings()


def read_delimited(text):
    table = read_table(text.encode(), FIELDS)
    return list(records(table, FIELDS, map_columns(table.columns, FIELDS)))


def read_events(text):
    return list(read_entries(read_calendar(CALENDAR.format(text).encode()), BERLIN, NOW))


def read_cursor(text):
    return paginate(User.objects.none(), {"page_size": 1, "cursor": text}, "-created_at")


def read_smtp_reply(text):
    return replies.refusal(text.encode()), replies.queue_id(text.encode())


class DurationsField(DurationField):
    multiple = True


class Parser(NamedTuple):
    read: object
    errors: object
    samples: list  # It reads each of these. The test changes them.


PARSERS = {
    "rule": Parser(
        expand_rule,
        RuleError,
        [
            "RRULE:FREQ=MONTHLY;INTERVAL=2;BYDAY=MO,-1FR;BYSETPOS=1;UNTIL=20301231T090000Z",
            "FREQ=YEARLY;BYWEEKNO=53;BYMONTH=1,12;WKST=SU;COUNT=5",
            "FREQ=HOURLY;BYHOUR=2;BYMINUTE=30;BYSECOND=0;BYMONTHDAY=-1;BYYEARDAY=31",
        ],
    ),
    "period": Parser(read_period, Invalid, ["P1Y2M3W4D", "one year and 6 calendar month(s) notice", "half-yearly"]),
    "term": Parser(partial(cells.read_term, unit="years"), Invalid, ["1,5 years", "2.0", "rolling"]),
    "billing": Parser(partial(cells.read_billing, unit=""), Invalid, ["Quarterly in advance", "paid every 3 months"]),
    "percentage": Parser(partial(cells.read_percent, heading="%", unit="fraction"), Invalid, ["+2,5 % p.a.", "0.03"]),
    "lead times": Parser(
        lambda text: clean_leads(read_lead_times(text)), Invalid, ["a day and 2 hrs before", "2 working days, 1w"]
    ),
    "durations": Parser(DurationField().clean, ValidationError, ["30 days", "90min"]),
    "fallback": Parser(read_fallback, Invalid, ["email after 10m; then sms after 1 hour"]),
    "time of day": Parser(read_time, (), ["2:30 p.m.", "1899-12-30 14:30:00.0", "14h30", "1430"]),
    "table": Parser(read_delimited, (Invalid, TooLarge), TABLES),
    "calendar": Parser(read_events, Invalid, EVENTS),
    "reply to a text": Parser(read_reply, (), ["Yes, I'll be there 👍", "nein danke", "لن أحضر"]),
    "phone": Parser(
        partial(clean_phone, country="GB"), Invalid, ["Mobile: +49 (0)151 2345-6789 x12 (Sam)", "0052 1 55 1234 5678"]
    ),
    "locale": Parser(clean_locale, Invalid, ["zh_Hant-TW-x-own", "Deutsch"]),
    "SMTP reply": Parser(read_smtp_reply, (), ["451 4.7.500 <a@b.c> Too fast, wait 5 min", "250 Ok: queued as 4F1"]),
    "cursor": Parser(read_cursor, Invalid, ["AAAAAAAAAAAAAAAAAAAAADIwMjctMDEtMDRUMDk6MDA6MDArMDA6MDA"]),
    # Settings turn a ValueError into a message that names the variable.
    "DATABASE_URL": Parser(
        backends.database,
        (ValueError, ImproperlyConfigured),
        ["postgres://u:p%40@a.test:5432,[::1]/duebell?sslmode=require&conn_max_age=5", "sqlite:////srv/a.sqlite3"],
    ),
    "REDIS_URL": Parser(
        backends.redis,
        (ValueError, ImproperlyConfigured),
        ["rediss+sentinel://u:p@a.test:26379,[::1]/main/0?sentinel_password=x", "redis://a.test:6379/1"],
    ),
    "EMAIL_URL": Parser(
        partial(config.config_from_url, from_email="a@example.com"),
        ImproperlyConfigured,
        ["smtp+tls://u:p%2F@mail.test:587/?timeout=5&messages_per_connection=10&ssl=no"],
    ),
}


def pieces(text):
    return re.findall(r"[0-9]+|[A-Za-z]+|.", text, re.DOTALL)


def changed(sample, edits):
    """The sample with some pieces replaced, and others put in."""
    parts = pieces(sample)
    for place, replaces, new in edits:
        index = place % len(parts)
        parts[index : index + replaces] = [new]
    return "".join(parts)


@pytest.mark.parametrize("name", PARSERS)
def test_a_changed_sample_gives_a_value_or_the_parsers_own_error(name):
    read, errors, samples = PARSERS[name]
    for sample in samples:
        read(sample)
    new = st.sampled_from(pieces(" ".join(samples))) | st.sampled_from(AWKWARD) | st.integers(0, 400).map(str)
    edits = st.lists(st.tuples(st.integers(0, 255), st.booleans(), new), min_size=1, max_size=4)

    @settings(max_examples=EXAMPLES)
    @given(st.builds(changed, st.sampled_from(samples), edits))
    def run(text):
        with suppress(errors):
            read(text)

    run()


# These take milliseconds. A pattern that backtracks over them would take hours, so no clock is needed to notice.
LONG = 1_000_000


def test_long_runs_of_one_character_are_read_in_one_pass():
    assert digits_of("(" * LONG) == ""
    with pytest.raises(ValidationError):
        DurationField().clean(f"1{' ' * LONG}!")
    with pytest.raises(Invalid):
        cells.read_length("prior " * LONG, "")
    assert read_table(b" " * (LONG - 9) + b"Name\nAda\n").columns == ["Name"]
    wide = ",".join([f"1{' ' * 32_000}x"] * 30)
    assert read_table(f"{','.join(map(str, range(30)))}\n{wide}\n{wide}".encode()).count == 2


def test_no_part_of_a_calendar_is_gone_through_again_for_each_of_another():
    many = 30_000
    event = "BEGIN:VEVENT\nUID:a\nDTSTART:20270301T090000Z\n{}END:VEVENT\n"
    guests = "".join(f"ATTENDEE:mailto:{number}@example.com\n" for number in range(many))
    [entry] = read_events(event.format(guests) + event.format("") * many)
    assert (len(entry.parts[0].event.attendees), entry.repeated) == (many, many)

    nested = read_calendar(CALENDAR.format("BEGIN:VTIMEZONE\n" * 3 + "END:VTIMEZONE\n" * 3).encode())
    assert [bool(each.source) for each in (nested.children[0], *nested.children[0].children)] == [True, False]


def test_an_event_with_more_alarms_or_onward_changes_than_the_limit_is_refused_by_name():
    event = "BEGIN:VEVENT\nUID:a\nDTSTART:20270301T090000Z\nRRULE:FREQ=YEARLY\n{}END:VEVENT\n"
    alarms = [f"BEGIN:VALARM\nTRIGGER:-PT{minutes}M\nEND:VALARM\n" for minutes in range(1, 202)]
    assert read_events(event.format("".join(alarms)))[0].error == "It has more than 200 different alarms."
    assert read_events(event.format(alarms[0] * 300))[0].parts[0].values["lead_times"] == ("1m",)
    changes = [event.format(f"RECURRENCE-ID;RANGE=THISANDFUTURE:{2028 + n}0301T090000Z\n") for n in range(201)]
    assert "(THISANDFUTURE) over 200 times" in read_events(event.format("") + "".join(changes))[0].error
