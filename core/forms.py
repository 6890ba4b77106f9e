"""Between Django's forms and the services."""

from typing import Any

from django import forms

from core.errors import Problem


def show_problem(form: forms.BaseForm, problem: Problem) -> None:
    for detail in problem.details or [{"field": "", "message": problem.message}]:
        field = detail["field"].partition(".")[0]
        names = (field, field.removesuffix("_id"))
        form.add_error(next((name for name in names if name in form.fields), None), detail["message"])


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
