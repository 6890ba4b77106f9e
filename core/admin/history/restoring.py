"""Restoring any number of records from the archive's list, in steps that each fit into one request."""

import time
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from core.admin.actions import STEP_SECONDS, selection_of
from core.admin.base import MAX_NAMED, actor_of, confirmation_page, render_page
from core.admin.history.names import Names
from core.admin.history.records import lines_of
from core.archive.restoring import restore_all
from core.errors import Forbidden, Problem
from core.models.archive import ArchivedRecord
from core.values.text import count_of

CONSEQUENCE = "They come back as they were, with all that belongs to them. Nothing is sent to anyone."


class ProgressForm(forms.Form):
    """How far the work has come. Each step posts it to the next."""

    after = forms.UUIDField(required=False)
    total = forms.IntegerField(required=False)
    done = forms.IntegerField(required=False)
    refused = forms.IntegerField(required=False)


def restore_selected(page: Any, request: HttpRequest, entries: QuerySet[ArchivedRecord]) -> HttpResponse | None:
    """The body of the action: ask if it is all that the list matches, then work in steps, then report."""
    form = ProgressForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    after, done, refused = (form.cleaned_data[name] for name in ("after", "done", "refused"))
    total, done, refused = form.cleaned_data["total"] or entries.order_by().count(), done or 0, refused or 0
    counted, back = count_of(total, "archived record"), request.get_full_path()
    if request.POST.get("select_across") == "1" and (
        question := confirmation_page(request, f"Restore {counted}?", CONSEQUENCE, back)
    ):
        return question
    reasons, deadline = request.POST.getlist("reason"), time.monotonic() + STEP_SECONDS
    for batch, refusals in restore_all(entries, actor_of(request), after):
        done, refused = done + len(batch), refused + len(refusals)
        if named := list(refusals)[: max(0, MAX_NAMED - len(reasons))]:
            lines = lines_of(ArchivedRecord.objects.filter(id__any=named), Names(request))
            reasons += [stays_archived(line.title, refusals[line.id]) for line in lines]
        if time.monotonic() >= deadline and done < total:
            state = {"after": batch[-1], "total": total, "done": done, "refused": refused}
            repeated = selection_of(request)
            repeated += [(name, str(value)) for name, value in state.items()] + [("reason", each) for each in reasons]
            context = {"title": f"Restoring {counted}", "opts": page.opts, "repeated": repeated, "back": back}
            return render_page(request, "admin/history/restoring.html", context | state)
    if total > refused:
        page.message_user(request, f"{count_of(total - refused, 'archived record')} restored.", messages.SUCCESS)
    if (others := refused - len(reasons)) > 0:
        reasons.append(f"{count_of(others, 'more record stays', 'more records stay')} in the archive.")
    for reason in reasons:
        page.message_user(request, reason, messages.ERROR)
    return None


def stays_archived(title: str, problem: Problem) -> str:
    why = "Your role may not restore it." if isinstance(problem, Forbidden) else problem.in_plain_words()
    return f"{title} stays in the archive. {why}"
