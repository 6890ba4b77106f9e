"""Setting the manager or the policy of any number of leases from their list."""

import time
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from accounts.admin.choosers import PersonField
from core.admin.actions import STEP_SECONDS, selection_of
from core.admin.base import actor_of, render_page
from core.admin.forms import show_problem
from core.db.fields import new_id
from core.errors import Problem
from core.values.text import count_of
from leases.models import Lease, NoticePolicy
from leases.services.assigning import assign_leases

NAMED_LEASES = 5
TALLIES = ("changed", "unchanged", "silent")


class AssignForm(forms.Form):
    """The choice, and in hidden fields how far the work has come. Each step posts them to the next."""

    subject: str
    field: str

    before = forms.UUIDField(widget=forms.HiddenInput, initial=new_id)  # Leases made since were not counted.
    after = forms.UUIDField(widget=forms.HiddenInput, required=False)
    total = forms.IntegerField(widget=forms.HiddenInput)
    changed = forms.IntegerField(widget=forms.HiddenInput, initial=0)
    unchanged = forms.IntegerField(widget=forms.HiddenInput, initial=0)
    silent = forms.IntegerField(widget=forms.HiddenInput, initial=0)


class ManagerForm(AssignForm):
    subject, field = "manager", "manager"

    manager = PersonField(label="New manager", required=False, help_text="They get the manager's notices from now on.")
    nobody = forms.BooleanField(label="Leave them with no manager", required=False)

    def clean(self) -> None:
        manager = self.cleaned_data.get("manager")
        if not self.errors and bool(manager) == self.cleaned_data["nobody"]:
            self.add_error("manager", "Either choose a manager, or tick the box for none.")
        elif manager and not manager.is_active:
            self.add_error("manager", f"{manager} is not active, and would get no notices.")


class PolicyForm(AssignForm):
    subject, field = "notice policy", "policy"

    policy = forms.ModelChoiceField(
        NoticePolicy.objects.filter(deleted_at=None).order_by("name"),
        label="New policy",
        required=False,
        empty_label="None of their own: follow the resource's, or the default",
        help_text="Its notices count from now. Those whose time has passed are not sent.",
    )


def assign(
    page: Any, request: HttpRequest, leases: QuerySet[Lease], form_class: type[AssignForm]
) -> HttpResponse | None:
    """The body of the action: ask, then work in steps, then report."""
    if "confirmed" not in request.POST:
        return _page(request, form_class(initial={"total": leases.order_by().count()}), leases)
    form = form_class(request.POST)
    if not form.is_valid():
        return _page(request, form, leases)
    state = form.cleaned_data
    chosen, deadline = state[form.field], time.monotonic() + STEP_SECONDS
    remaining = leases.filter(id__lte=state["before"])
    if state["after"]:
        remaining = remaining.filter(id__gt=state["after"])
    try:
        for batch in assign_leases(remaining, {f"{form.field}_id": chosen and chosen.id}, actor=actor_of(request)):
            state |= {"after": batch.last_id, **{name: state[name] + getattr(batch, name) for name in TALLIES}}
            if time.monotonic() >= deadline and remaining.filter(id__gt=batch.last_id).exists():
                return _page(request, form_class(initial=state), leases, done=state["changed"] + state["unchanged"])
    except Problem as problem:
        show_problem(form, problem)
        return _page(request, form, leases)
    outcome = f"is now {chosen}" if chosen else "was removed"
    already = f" {state['unchanged']:,} needed no change." if state["unchanged"] else ""
    changed = f"The {form.subject} of {count_of(state['changed'], 'lease')} {outcome}."
    page.message_user(request, (changed if state["changed"] else "Nothing was changed.") + already, messages.SUCCESS)
    if state["silent"]:
        warning = f"Nobody will be told of the end of {count_of(state['silent'], 'lease')}. A lease's page says why."
        page.message_user(request, warning, messages.WARNING)
    return None


def _page(request: HttpRequest, form: AssignForm, leases: QuerySet[Lease], done: int | None = None) -> HttpResponse:
    total = getattr(form, "cleaned_data", form.initial).get("total", 0)
    named = list(leases[:NAMED_LEASES]) if done is None else []
    context = {
        "title": f"Set the {form.subject} of {count_of(total, 'lease')}",
        "opts": Lease._meta,
        "form": form,
        "total": total,
        "counted": count_of(total, "lease"),
        "done": done,
        "named": named,
        "others": max(total - len(named), 0),
        "repeated": selection_of(request),
        "back": request.get_full_path(),
    }
    return render_page(request, "admin/leases/lease/assign.html", context)
