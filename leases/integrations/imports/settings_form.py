from functools import partial
from typing import Any, NamedTuple

from django import forms

from core.admin.forms import checked
from core.transfer.imports.importer import SettingsForm
from leases.integrations.imports.cells import AS_FRACTION
from leases.integrations.imports.parties import default_manager
from leases.models import NoticePolicy
from leases.payments import money
from leases.selectors import policy_named

BY_POLICY = "policy"
UNITS = {unit: unit.capitalize() for unit in ("days", "weeks", "months", "years")}


class Choice(NamedTuple):
    """Something that a file may leave open. It is asked only where a row needs it."""

    question: str
    choices: dict[str, str]


QUESTIONS = {
    "term_unit": Choice("What is a term in, where it is only a number?", UNITS),
    "renewal_unit": Choice("What is a renewal term in, where it is only a number?", UNITS),
    "notice_unit": Choice("What is a notice period in, where it is only a number?", UNITS),
    "billing_unit": Choice("What is a billing period in, where it is only a number?", UNITS),
    "increase_unit": Choice(
        "What does a yearly increase such as 0.03 mean?",
        {AS_FRACTION: "3%, as a spreadsheet stores it", "percent": "0.03%"},
    ),
    "amount_per": Choice(
        "What is each amount for?",
        {"payment": "One payment", "year": "A year", "quarter": "A quarter", "month": "A month", "week": "A week"},
    ),
    "renews_by": Choice(
        "How long does a renewal last, where the file does not say?",
        {"year": "A year", "quarter": "A quarter", "month": "A month", BY_POLICY: "As the notice policy says"},
    ),
}


class PolicyField(forms.ChoiceField):
    """Takes a policy by its name, also where it was renamed while the page was open."""

    def clean(self, value: Any) -> str:
        return str(checked(policy_named, value).name) if value else ""


class LeaseSettingsForm(SettingsForm):
    manager = forms.CharField(
        label="Default manager",
        required=False,
        validators=[partial(checked, default_manager)],
        help_text="An email address or a login name. This person is warned before each lease ends, unless its row "
        "names another manager.",
    )
    policy = PolicyField(label="Notice policy", required=False, help_text="Who is warned, and how long before.")
    currency = forms.CharField(
        required=False,
        max_length=3,
        validators=[partial(checked, money.clean_currency)],
        help_text="A code such as USD, for amounts that have no sign, or one that several currencies share, such as $.",
    )
    exclusive = forms.BooleanField(
        label="One lease at a time",
        required=False,
        help_text="Tick this for flats or vans: a row that overlaps another lease of the same thing is rejected.",
    )

    field_order = ["manager", "policy", "timezone", "currency", "exclusive"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, (question, answers) in QUESTIONS.items():
            if self.initial.get(name) or name in self.initial.get("asked", ()):
                offered = {"": "As the file says"} | answers
                self.fields[name] = forms.ChoiceField(label=question, required=False, choices=offered)
        names = NoticePolicy.objects.filter(deleted_at=None).order_by("name").values_list("name", flat=True)
        choices = {"": "The usual one"} | {name: name for name in names}
        if remembered := self.initial.get("policy"):
            # Left out of the list, it would show as the first choice, and the default policy would take its place.
            choices.setdefault(remembered, f"{remembered} (no longer exists)")
        self.fields["policy"].choices = choices  # type: ignore[attr-defined]
