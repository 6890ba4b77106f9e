"""Actions on the selected rows of a list: asking first, calling a service for each row, and reporting."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict

from core.admin.base import M, ScopedAdmin, actor_of, render_page
from core.db.deadlocks import retry_deadlock
from core.errors import Conflict, Problem

MAX_SELECTED = 500  # An action runs within one request, and its confirmation posts every id.
STEP_SECONDS = 2  # For an action that works in steps, each a request well within any proxy's time limit.
ONE_OR_MANY = re.compile(r"\[([^][|]*)\|([^][|]*)\]")


def confirm(
    page: ScopedAdmin[M],
    request: HttpRequest,
    selected: Any,
    question: str,
    service: Callable[[M], object],
    done: str,
    form: forms.Form | None = None,
) -> HttpResponse | None:
    """The body of an action that asks first. It then applies the service to exactly the rows that were shown.

    The question gives its words for one row and for several, as in "Pause [this reminder|these reminders]?".
    What follows its question mark is shown under the heading.
    """
    rows = list(selected[: MAX_SELECTED + 1])
    if len(rows) > MAX_SELECTED:
        page.message_user(request, f"Select at most {MAX_SELECTED} at a time.", messages.ERROR)
    elif "confirmed" in request.POST and (form is None or form.is_valid()):
        _apply(page, request, rows, service, done)
    else:
        repeated = [("action", request.POST["action"]), *(("_selected_action", row.pk) for row in rows)]
        title, mark, rest = ONE_OR_MANY.sub(r"\1" if len(rows) == 1 else r"\2", question).partition("?")
        shown = {"rows": rows, "form": form, "opts": page.opts, "consequence": rest.strip()}
        context = {"title": title + mark, "repeated": repeated, "back": request.get_full_path(), **shown}
        return render_page(request, "admin/confirm.html", context)
    return None


def _apply(
    page: ScopedAdmin[M], request: HttpRequest, rows: Iterable[M], service: Callable[[M], object], done: str
) -> None:
    """Run a service on each row in a transaction of its own, and report on them. `done` is a past participle."""
    results = []
    for row in rows:
        try:
            results.append(retry_deadlock(partial(transaction.atomic(service), row)))
        except Problem as problem:
            page.message_user(request, f"{row}: {problem.in_plain_words()}", messages.ERROR)
    if succeeded := len(results):
        noun = page.opts.verbose_name if succeeded == 1 else page.opts.verbose_name_plural
        page.message_user(request, f"{succeeded} {noun} {done}.", messages.SUCCESS)
    page.show_warnings(request, [result for result in results if isinstance(result, page.model)])


def call_for_row(
    request: HttpRequest, service: Callable[..., object], *args: Any, form: forms.Form | None = None
) -> Callable[[Any], object]:
    """For `confirm`: call a service with a row's key, these arguments, the actor and the form's values."""
    return lambda row: service(row.pk, *args, actor=actor_of(request), **(form.cleaned_data if form else {}))


def unless_already(state: str, is_so: Callable[[M], object], service: Callable[[M], object]) -> Callable[[M], object]:
    """Wrap a service to refuse rows that are already in `state`. It would accept them, and they would count as done."""

    def apply(row: M) -> object:
        if is_so(row):
            raise Conflict(f"Already {state}, so nothing was changed.")
        return service(row)

    return apply


def confirmed_data(request: HttpRequest) -> QueryDict | None:
    """What to bind an action's form to. The first POST comes from the list, and has none of its fields."""
    return request.POST if "confirmed" in request.POST else None


def selection_of(request: HttpRequest) -> list[tuple[str, str]]:
    """The action and its rows, for a page that posts them again."""
    names = ("action", "select_across", "_selected_action")
    return [(name, value) for name in names for value in request.POST.getlist(name)]


@admin.action(description="Delete selected %(verbose_name_plural)s", permissions=["delete"])
def delete_selected(page: Any, request: HttpRequest, selected: Any) -> Any:
    """In place of Django's, which loads any number of rows, and calls those deleted that a service refused."""
    question = f"Delete [this {page.opts.verbose_name}|these {page.opts.verbose_name_plural}]?"
    return confirm(page, request, selected, question, lambda row: page.delete_model(request, row), "deleted")
