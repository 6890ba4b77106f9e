"""The actions that record what is decided before a deadline."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from core.admin.actions import call_for_row, confirm, confirmed_data
from core.admin.base import MAX_NAMED, actor_of
from core.admin.forms import DateInput
from leases.contracts import dates, decisions, sentences
from leases.models import Decision, Lease, NoticePolicy
from leases.selectors import Policies


class NoticeForm(forms.Form):
    given_on = forms.DateField(
        label="Notice given on",
        required=False,
        widget=DateInput,
        help_text="Empty means today. If you gave it before a deadline that has passed, the renewal is undone.",
    )
    skip_breaks = forms.BooleanField(label="Run past any break date, to the end of the term", required=False)


def offered(lease: Lease) -> dict[str, str]:
    """The decisions that a running lease's page has buttons for."""
    if lease.decision == Decision.NOTICE:
        return {"undo_decision": "Take the notice back"}
    if lease.decision:
        return {"give_notice": "Give notice", "undo_decision": "Take the decision back"}
    policy = _policy(lease)
    renews = dates.next_renewal(lease, policy)
    if lease.deadline_at or (renews and dates.is_contract(lease, policy)):
        return {"let_renew": "Let it renew" if renews else "Let it go on", "give_notice": "Give notice"}
    return {"give_notice": "Give notice"} if renews or lease.notice_period else {}


def _policy(lease: Lease) -> NoticePolicy:
    return Policies.for_leases([lease]).of(lease)


@admin.action(description="Let selected leases renew", permissions=["change"])
def let_renew(page: Any, request: HttpRequest, leases: QuerySet[Lease]) -> Any:
    question = "Let [this lease|these leases] go on? Notices of the coming deadline stop. You can take this back."
    return confirm(page, request, leases, question, call_for_row(request, decisions.let_renew), "left to go on")


@admin.action(description="Give notice on selected leases", permissions=["change"])
def give_notice(page: Any, request: HttpRequest, leases: QuerySet[Lease]) -> Any:
    form, now = NoticeForm(confirmed_data(request)), timezone.now()
    shown, noticed = list(leases[: MAX_NAMED + 1]), []
    if not any(lease.breaks for lease in shown) and len(shown) <= MAX_NAMED:
        del form.fields["skip_breaks"]

    def act(lease: Lease) -> Lease:
        day, use_breaks = form.cleaned_data["given_on"], not form.cleaned_data.get("skip_breaks")
        noticed.append(decisions.give_notice(lease.id, actor=actor_of(request), given_on=day, use_breaks=use_breaks))
        return noticed[-1]

    consequence = "[It runs|Each runs] to the earliest end that the notice reaches, and does not renew."
    if len(shown) == 1 and shown[0].decision != Decision.NOTICE:
        lease, policy = shown[0], _policy(shown[0])
        if end := dates.outcome_of_notice(lease, policy, now).end:
            ends = f"With notice given today, it ends on {sentences.end_day(lease, end)}."
            consequence = " ".join(sentences.lateness(lease, policy, now)) or ends
    question = f"Record notice on [this lease|these leases]? {consequence} {sentences.not_passed_on()}"
    response: HttpResponse | None = confirm(page, request, leases, question, act, "given notice", form=form)
    if noticed:
        page.message_user(request, sentences.not_passed_on(), messages.WARNING)
    return response


@admin.action(description="Take back the decision on selected leases", permissions=["change"])
def undo_decision(page: Any, request: HttpRequest, leases: QuerySet[Lease]) -> Any:
    question = (
        "Take back the decision on [this lease|these leases]? Notices start again, and a lease whose deadline has "
        "passed renews. Duebell does not tell the other party."
    )
    return confirm(page, request, leases, question, call_for_row(request, decisions.undo_decision), "undecided again")
