from datetime import date, datetime, timedelta
from functools import partial

from django import forms
from django.utils import timezone

from accounts.admin.choosers import PersonField
from accounts.models import User
from core.admin.fields import DurationField, MetadataField
from core.admin.forms import DateInput, checked
from core.values.localtime import day_start, zone
from leases.terms import check_year

USUAL_DAYS = 30


def _check_year(day: date) -> None:
    checked(partial(check_year, field=""), day)


def _moment(label: str, help_text: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"})
    return forms.DateTimeField(
        label=label, required=False, widget=widget, help_text=help_text, validators=[_check_year]
    )


class AskForm(forms.Form):
    holder = PersonField(queryset=User.objects.filter(deleted_at=None, is_active=True), label="For whom")
    duration_seconds = DurationField(label="For how long", default_unit="hour")
    starts_at = _moment("Start", "Leave empty for as soon as possible.")
    lapses_at = _moment("Give up at", "Leave empty to wait for as long as it takes.")
    location = forms.CharField(max_length=200, required=False, help_text="Only a resource that is there.")
    metadata = MetadataField(label="Must have", required=False, help_text="Only a resource with these details.")


class PeriodForm(forms.Form):
    first = forms.DateField(label="From", required=False, widget=DateInput, validators=[_check_year])
    last = forms.DateField(label="To", required=False, widget=DateInput, validators=[_check_year])

    def clean(self) -> None:
        if not self.errors:
            last = self.cleaned_data["last"] or timezone.localdate()
            first = self.cleaned_data["first"] or last - timedelta(USUAL_DAYS - 1)
            self.cleaned_data |= {"first": first, "last": last}
            if first > last:
                self.add_error("last", "The last day cannot be before the first.")

    def span(self) -> tuple[datetime, datetime]:
        """Time that is still to come has not been used."""
        here = zone(timezone.get_current_timezone_name())
        end = day_start(self.cleaned_data["last"] + timedelta(1), here)
        return day_start(self.cleaned_data["first"], here), min(end, timezone.now())
