from django import forms

from core.imports.settings_form import SettingsForm
from leases.models import NoticePolicy


def _policies() -> list[tuple[str, str]]:
    names = NoticePolicy.objects.filter(deleted_at=None).order_by("name").values_list("name", flat=True)
    return [("", "The usual one"), *((name, name) for name in names)]


class LeaseSettingsForm(SettingsForm):
    manager = forms.EmailField(
        label="Default manager's email",
        required=False,
        help_text="This person is warned before each lease ends, unless its row names another manager.",
    )
    policy = forms.ChoiceField(
        label="Notice policy", required=False, choices=_policies, help_text="Who is warned, and how long before."
    )
    exclusive = forms.BooleanField(
        label="One lease at a time",
        required=False,
        help_text="Tick this for flats or vans: a row that overlaps another lease of the same thing is rejected.",
    )

    field_order = ["manager", "policy", "timezone", "exclusive"]
