"""The settings of an import, as the import page asks for them."""

from functools import cache
from importlib import resources

from django import forms
from django.conf import settings


@cache
def _zone_names() -> list[str]:
    return sorted(resources.files("tzdata").joinpath("zones").read_text().split())


def _zones() -> list[tuple[str, str]]:
    return [("", f"The usual one ({settings.DEFAULT_TIMEZONE})"), *((name, name) for name in _zone_names())]


class SettingsForm(forms.Form):
    """Each field is a setting of the importer, and cleans to a plain value."""

    timezone = forms.ChoiceField(
        label="Time zone", required=False, choices=_zones, help_text="For rows that name none."
    )
