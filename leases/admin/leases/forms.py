"""The form of a lease, and those of its actions."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.conf import settings

from core.admin.fields import DurationField, PeriodField, TimeZoneInput
from core.values.localtime import day_start, to_local
from leases.admin.fields import DayOrTime, LengthField
from leases.admin.leases.breaks import BreaksField
from leases.admin.leases.rent import RentForm
from leases.models import Lease


def shown_term(lease: Lease) -> dict[str, date | None]:
    """The start and the end as the form shows them: as days, or as local times in the lease's zone."""
    start, end = (moment and to_local(moment, lease.zone) for moment in (lease.starts_at, lease.ends_at))
    whole_day = lease.first_day and lease.starts_at == day_start(lease.first_day, lease.zone)
    return {"starts_at": lease.first_day if whole_day else start, "ends_at": lease.last_day or end}


def _shown_reservation(lease: Lease) -> date | None:
    """One that ends with a day is shown as that day, as it was typed."""
    if not lease.reserved_until:
        return None
    local = to_local(lease.reserved_until, lease.zone)
    return local.date() - timedelta(days=1) if lease.reserved_until == day_start(local.date(), lease.zone) else local


class LeaseForm(RentForm):
    starts_at = DayOrTime(
        label="Start", required=False, help_text="The time is optional. Empty starts a new lease now."
    )
    ends_at = DayOrTime(
        label="End", required=False, help_text="With no time, the day is included whole. Empty leaves the end open."
    )
    reserved_until = DayOrTime(
        required=False, help_text="Its latest end. While it runs on, nobody else can book the resource before this."
    )
    term = PeriodField(label="Or a term of", required=False, help_text="Counted from the start, in place of an end.")
    renewal_term = PeriodField(
        label="Renews for", required=False, help_text="Each time, unless notice is given. Empty follows the policy."
    )
    notice_period = PeriodField(
        required=False, help_text="How long before its end it must be cancelled. Notices count back from that deadline."
    )
    breaks = BreaksField(
        label="Break dates",
        required=False,
        help_text="Days on which it can be ended early, each with its notice period if that is not the lease's.",
    )
    never_renews = forms.BooleanField(label="It does not renew, whatever its policy says", required=False)
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        widget=TimeZoneInput(prefill=True),
        help_text=f"Of the start and the end. Empty means {settings.DEFAULT_TIMEZONE}.",
    )
    amount = forms.DecimalField(
        required=False, help_text="The rent or price. A new one applies to payments from today on."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance._state.adding:  # A new one's term can come from the timeline.
            self.initial.update(shown_term(self.instance), amount=self.instance.amount)
            self.initial["reserved_until"] = _shown_reservation(self.instance)
            self.initial["never_renews"] = not self.instance.auto_renew


class NewEndForm(forms.Form):
    seconds = DurationField(label="By", required=False)
    ends_at = DayOrTime(label="Or until", required=False, help_text="In each lease's own time zone.")

    needs_one = True

    def clean(self) -> None:
        given = [value for value in self.cleaned_data.values() if value is not None]
        if not self.errors and (len(given) > 1 or (self.needs_one and not given)):
            raise forms.ValidationError("Fill in one of the two.")


class ExtendForm(NewEndForm):
    seconds = LengthField(label="By", required=False)

    def clean(self) -> None:
        super().clean()
        if isinstance(self.cleaned_data.get("seconds"), str):
            self.cleaned_data["term"] = self.cleaned_data.pop("seconds")


class ReinstateForm(NewEndForm):
    seconds = DurationField(label="For", required=False, help_text="From now. Leave both empty to keep the old end.")

    needs_one = False


class CancelForm(forms.Form):
    reason = forms.CharField(max_length=1000, required=False, widget=forms.TextInput(attrs={"size": 60}))
