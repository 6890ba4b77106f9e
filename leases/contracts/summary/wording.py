from datetime import date
from decimal import Decimal

from django.utils.translation import gettext, gettext_noop

from core.language import formats
from core.language.speaking import label, phrase
from notifications.templating.built_in import BuiltIn

SUMMARY = "lease_summary"
DEADLINE_DAYS = 90  # Deciding on a contract can mean finding another supplier.
END_DAYS = 30

DEADLINES = gettext_noop("Decide: the last days to give notice, in the next 90 days")
RENEWALS = gettext_noop("Renewing in the next 30 days")
ENDS = gettext_noop("Ending in the next 30 days")
ARREARS = gettext_noop("Payments that are overdue")
OPEN_LIST = gettext_noop("See all your leases")


def and_more(count: int) -> str:
    return gettext("and %(count)s more") % {"count": formats.number(count)}


def in_all(amount: Decimal, currency: str) -> str:
    return gettext("In all: %(amount)s") % {"amount": formats.amount(amount, currency)}


def _sample(heading: str, day: date, name: str, amount: str) -> dict[str, object]:
    line = {"day": phrase(formats.day, day), "name": name}
    line["amount"] = phrase(formats.amount, Decimal(amount), "EUR")
    return {"heading": label(heading), "count": 1, "lines": [line], "notes": []}


def template() -> BuiltIn:
    return BuiltIn(
        SUMMARY,
        "A manager's weekly summary. Variables: today, and sections, each with a heading, a count, its first lines "
        "(day, name, amount) and notes.",
        subject=gettext_noop("Your weekly summary of leases, {{ today }}"),
        content=(
            "{% for section in sections %}\n"
            "{{ section.heading }}\n"
            "{% for line in section.lines %}\n"
            "- {{ line.day }}: {{ line.name }}{% if line.amount %} ({{ line.amount }}){% endif %}\n"
            "{% endfor %}\n"
            "{% for note in section.notes %}\n"
            "{{ note }}\n"
            "{% endfor %}\n"
            "\n"
            "{% endfor %}"
        ),
        sample={
            "today": phrase(formats.day, date(2031, 3, 3)),
            "sections": [
                _sample(DEADLINES, date(2031, 3, 31), "Office cleaning", "14400.00"),
                _sample(ARREARS, date(2031, 3, 1), "Flat 3", "950.00"),
            ],
        },
        buttons=(OPEN_LIST,),
    )
