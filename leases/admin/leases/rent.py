"""A lease's rent on its page: the form's fields, and what they add up to in words."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django import forms

from core.admin.fields.rows import RowsInput
from core.admin.forms import DateInput
from core.values.periods import parse_period
from core.values.text import long_date
from leases.admin.base import ServiceForm
from leases.models import Lease, RentSchedule
from leases.models.leases import PaymentTiming
from leases.payments import money
from leases.payments.charges import ONE_DAY, Rates, Rent, rent_on
from leases.payments.timing import DAYS_AHEAD

BILLING = {
    "": "Never: I add any payments myself",
    "P1W": "Weekly",
    "P2W": "Every 2 weeks",
    "P4W": "Every 4 weeks",
    "P1M": "Monthly",
    "P3M": "Quarterly",
    "P6M": "Every 6 months",
    "P1Y": "Yearly",
}
AMOUNT_FOR = {"": "Each payment", "P1Y": "A year", "P3M": "A quarter", "P1M": "A month", "P1W": "A week"}
SPARE_ROWS = 2
FIELDSETS = [
    (
        "Rent",
        {
            "fields": [("amount", "currency"), "amount_period", "payment_period", "payment_timing"],
            "description": f"Each payment is added {DAYS_AHEAD // 7} weeks before it is due. None is added for the "
            "past, and none that is paid in any part is ever changed.",
        },
    ),
    (
        "Rent increases and due days",
        {"fields": ["increase_percent", "first_increase_on", "rent_steps", "periods_from"], "classes": ["collapse"]},
    ),
]


class StepsInput(RowsInput):
    """A row for each rent step, and some empty ones."""

    template_name = "widgets/rent_steps.html"
    suffixes = ("", "_amount")

    def rows(self, value: list[dict[str, Any]] | None) -> list[tuple[str, str]]:
        return [(str(step["date"]), str(step["amount"])) for step in value or ()] + [("", "")] * SPARE_ROWS

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[dict[str, str]]:
        return [{"date": day, "amount": amount} for day, amount in self.posted_rows(data, name) if day or amount]


class StepsField(forms.Field):
    widget = StepsInput

    def to_python(self, value: list[dict[str, Any]] | None) -> list[dict[str, Any]]:
        day, amount = forms.DateField(), forms.DecimalField()
        try:
            return [{"date": day.clean(step["date"]), "amount": amount.clean(step["amount"])} for step in value or ()]
        except forms.ValidationError:
            raise forms.ValidationError("Each step needs both its first day and its amount.") from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.to_python(initial), data)


class RentForm(ServiceForm):
    amount_period = forms.ChoiceField(
        label="The amount is for",
        required=False,
        choices=AMOUNT_FOR,
        help_text="A year's rent is divided so that the payments add up to it exactly.",
    )
    payment_period = forms.ChoiceField(label="Billed", required=False, choices=BILLING)
    payment_timing = forms.TypedChoiceField(
        label="Due", required=False, choices=PaymentTiming.choices, empty_value=PaymentTiming.ADVANCE.value
    )
    increase_percent = forms.DecimalField(label="Yearly increase in %", required=False)
    first_increase_on = forms.DateField(
        label="First increase",
        required=False,
        widget=DateInput,
        help_text="By default, the next anniversary of the start. Until then the amount above applies.",
    )
    rent_steps = StepsField(
        label="Steps", required=False, help_text="0 is rent-free. Empty a row to remove it, and save to get more rows."
    )
    periods_from = forms.DateField(
        label="A period begins on",
        required=False,
        widget=DateInput,
        help_text="By default, the start. For rent due on the 1st, give any 1st. Odd days are charged pro rata.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if percent := self.instance.increase_percent:
            self.initial["increase_percent"] = Decimal(percent)
        for name, offered in (("payment_period", BILLING), ("amount_period", AMOUNT_FOR)):
            if name in self.fields and (stored := getattr(self.instance, name)) not in offered:
                field: Any = self.fields[name]  # The API and imports take any period, and it must survive the form.
                field.choices = offered | {stored: parse_period(stored).in_words}


def spell_amount(lease: Lease, today: date) -> str:
    """As in "14,400.00 EUR a year", after the steps and increases so far."""
    amount, period = money.describe(rent_on(lease, today), lease.currency), lease.amount_period or lease.payment_period
    if not (amount and period):
        return amount
    return f"{amount} {AMOUNT_FOR.get(period, f'every {parse_period(period).in_words}').lower()}"


def describe_rent(lease: Lease, now: datetime) -> Iterator[str]:
    if lease.is_over(now):
        return
    today = now.astimezone(lease.zone).date()
    if lease.payment_period:
        often = BILLING.get(lease.payment_period, f"every {parse_period(lease.payment_period).in_words}")
        yield f"It is billed {often.lower()}, in {lease.payment_timing}."
        schedule = RentSchedule.objects.filter(lease=lease).first()
        if schedule and schedule.error_at:
            yield f"Its payments are held up by an error, and are tried again: {schedule.error}"
        elif schedule and (charge := next(Rent(lease).charges(schedule.next_day), None)) and charge.amount:
            amount = money.describe(money.from_minor(charge.amount, lease.currency), lease.currency)
            yield f"The next payment to be added is {amount}, due {long_date(charge.due_date)}."
    coming = (day for day in Rates(lease).changes_before(today + 367 * ONE_DAY) if day > today)
    if day := next(coming, None):
        yield f"From {long_date(day)} the rent is {spell_amount(lease, day)}."
