"""What the list of people does with groups and with many people at once."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.admin.group_fields import GroupField, group_choices
from accounts.admin.groups import change_in_words
from accounts.models import User
from accounts.selectors.groups import find_group
from accounts.services import groups
from core.admin.actions import confirmed_data, selection_of
from core.admin.base import actor_of, render_page
from core.admin.filters import FieldFilter
from core.admin.forms import problems_on
from core.values.text import count_of


class GroupFilter(FieldFilter):
    title, parameter_name, field = "group", "group", "memberships__group__key"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return group_choices()


class LeaveForm(forms.Form):
    group = GroupField(empty_label="Choose a group", required=True)


class JoinForm(forms.Form):
    group = GroupField(empty_label="Choose a group")
    name = forms.CharField(label="Or a new group named", required=False, max_length=200)

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["group"]) == bool(self.cleaned_data["name"]):
            raise forms.ValidationError("Either choose a group, or name a new one.")


@admin.action(description="Add to a group", permissions=["change"])
def add_to_group(page: Any, request: HttpRequest, selected: QuerySet[User]) -> HttpResponse | None:
    return _change(request, selected, JoinForm, "add", "Add {} to which group?")


@admin.action(description="Remove from a group", permissions=["change"])
def remove_from_group(page: Any, request: HttpRequest, selected: QuerySet[User]) -> HttpResponse | None:
    return _change(request, selected, LeaveForm, "remove", "Remove {} from which group?")


def _change(
    request: HttpRequest, selected: QuerySet[User], form_class: type[forms.Form], how: str, question: str
) -> HttpResponse | None:
    """Unlike other actions this takes a whole list, however long, since it writes in batches."""
    people = selected.filter(deleted_at=None)
    form = form_class(confirmed_data(request), initial={"group": request.GET.get("group")})
    if form.is_valid():
        actor, values = actor_of(request), form.cleaned_data
        ids: list[UUID] = list(people.order_by().values_list("id", flat=True))
        with problems_on(form):
            with transaction.atomic():
                group = find_group(values["group"]) if values["group"] else groups.create_group(values, actor=actor)
                changed = groups.change_members(group.key, **{how: ids}, actor=actor)
            messages.success(request, change_in_words(group, changed))
            return redirect(group)
    context = {
        "title": question.format(count_of(count := people.count(), "person", "people")),
        "rows": people if count <= 10 else (),
        "repeated": selection_of(request),
        "back": request.get_full_path(),
        "form": form,
        "opts": User._meta,
    }
    return render_page(request, "admin/confirm.html", context)


@admin.action(description="Send a message", permissions=["send"])
def write_to(page: Any, request: HttpRequest, selected: QuerySet[User]) -> HttpResponse:
    if request.POST.get("select_across") == "1":
        return redirect(reverse("admin:send_to_many", query={"to": "list", "list": request.GET.urlencode()}))
    ids = [key.hex for key in selected.values_list("id", flat=True)]
    return redirect(reverse("admin:send_to_many", query={"to": "people", "people": ",".join(ids)}))
