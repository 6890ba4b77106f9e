"""Between Django's forms and the services."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.translation import gettext

from core.errors import Invalid, Problem


class DateInput(forms.DateInput):
    """The browser's own picker. It shows a date in its user's order, and always sends ISO 8601."""

    input_type = "date"


class SplitDateTimeInput(forms.SplitDateTimeWidget):
    """The browser's own pickers for a date and a time."""

    def __init__(self, attrs: dict[str, Any] | None = None) -> None:
        super().__init__(
            attrs,
            date_attrs={"type": "date", "aria-label": "Date"},
            time_attrs={"type": "time", "step": "1", "aria-label": "Time"},
        )


class TimeInput(forms.TimeInput):
    input_type = "time"


def conflict_message(theirs: str, yours: str) -> str:
    """For a field that two people edited at the same time."""
    theirs, yours = (
        gettext("“%(name)s”") % {"name": value} if value else gettext("nothing") for value in (theirs, yours)
    )
    return gettext(
        "Someone else changed this to %(theirs)s while you had this page open. You entered %(yours)s. "
        "Nothing is saved yet: put in the value that should stay, and save again."
    ) % {"theirs": theirs, "yours": yours}


def show_problem(form: forms.BaseForm, problem: Problem) -> None:
    for detail in problem.details or [{"field": "", "message": problem.message}]:
        field = detail["field"].partition(".")[0]
        message = problem.in_plain_words() if problem.plain else detail["message"]
        names = (field, field.removesuffix("_id"))
        form.add_error(next((name for name in names if name in form.fields), None), message)


@contextmanager
def problems_on(form: forms.BaseForm) -> Iterator[None]:
    """A service's refusal ends the block, and becomes the form's errors."""
    try:
        yield
    except Problem as problem:
        show_problem(form, problem)


@contextmanager
def problems_as_messages(request: HttpRequest) -> Iterator[None]:
    """A service's refusal ends the block, and is shown on the next page."""
    try:
        yield
    except Problem as problem:
        messages.error(request, problem.in_plain_words())


def checked(clean: Callable[[Any], Any], value: Any) -> Any:
    """Check a field's value as a service does. Its refusal becomes the field's error."""
    try:
        return clean(value)
    except Invalid as problem:
        raise forms.ValidationError(problem.message) from None


def first_error(form: forms.BaseForm) -> str:
    """For a preview, which has room for one."""
    name, errors = next(iter(form.errors.items()))
    return f"{form[name].label}: {errors[0]}"


def form_values(form: forms.ModelForm[Any], *, changed_only: bool) -> dict[str, Any]:
    """A form's data as a service takes it: relations as ids."""
    values = {}
    for name in form.changed_data if changed_only else form.cleaned_data:
        value = form.cleaned_data[name]
        field = form.fields[name]
        if isinstance(field, forms.ModelChoiceField) and not isinstance(field, forms.ModelMultipleChoiceField):
            values[f"{name}_id"] = value and value.pk
        else:
            values[name] = {} if isinstance(field, forms.JSONField) and value is None else value
    return values
