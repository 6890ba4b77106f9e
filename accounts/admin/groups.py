"""The list of groups, and a group's own page with its members."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from accounts.admin.choosers import PeopleField
from accounts.auth.scopes import Scope
from accounts.models import Group, User
from accounts.person_page import PersonSection
from accounts.selectors.groups import with_sizes
from accounts.selectors.search import search_users
from accounts.services import groups
from core.admin.base import ScopedAdmin, Writes, actor_of, holds, render_page
from core.admin.forms import problems_as_messages
from core.admin.search import MAX_SHOWN, Hit, Results, Search, SearchSource
from core.db.matching import has_words
from core.observe.health import admin_list
from core.registry import registered
from core.values.text import count_of

MEMBERS_A_PAGE = 50
MAX_USES_SHOWN = 10


class GroupForm(forms.ModelForm[Group]):
    key = forms.CharField(
        required=False,
        widget=forms.TextInput({"class": "vTextField"}),
        help_text="What programs call it. Leave it empty to have one made from the name. It cannot be changed later.",
    )

    class Meta:
        help_texts = {"name": "Such as Front desk. You add its members next."}


class PeopleForm(forms.Form):
    people = PeopleField(label="People", error_messages={"required": "Choose at least one person."})


class OwnPageList(ChangeList):
    def url_for_result(self, result: Any) -> str:
        return str(result.get_absolute_url())


def change_in_words(group: Group, changed: groups.MembersChanged) -> str:
    if changed.added:
        return f"{count_of(changed.added, 'person was', 'people were')} added to {group}."
    if changed.removed:
        return f"{count_of(changed.removed, 'person was', 'people were')} removed from {group}."
    return f"That was so already, and {group} is as it was."


@admin.register(Group)
class GroupAdmin(ScopedAdmin[Group]):
    read_scope, write_scope = Scope.USER_READ, Scope.USER_WRITE
    form = GroupForm
    writes = Writes(groups.create_group, groups.update_group, groups.delete_group)
    fields = ["name", "key"]
    list_display = ["name", "members", "key"]
    search_fields = ["name", "key"]
    ordering = ["name"]
    sortable_by = ()
    empty_text = "A group lets you write to many people at once, or have a reminder or a notice tell them all."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return with_sizes(super().get_queryset(request))

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> Any:
        return OwnPageList

    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        return ["key"] if obj else []

    def members(self, group: Any) -> str:
        return f"{group.size:,}"

    def response_post_save_add(self, request: HttpRequest, obj: Group) -> HttpResponseRedirect:
        return HttpResponseRedirect(obj.get_absolute_url())

    def get_urls(self) -> list[URLPattern]:
        change = self.guarded(require_POST(self.members_view), self.write_scope)
        return [
            path("<uuid:key>/", self.guarded(self.group_view, self.read_scope), name="group"),
            path("<uuid:key>/members", change, name="group_members"),
            *super().get_urls(),
        ]

    def group_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        group, query = get_object_or_404(self.get_queryset(request), id=key), request.GET.get("q", "")
        found = search_users(User.objects.filter(memberships__group=group), query).order_by("name", "id")
        context = {
            "title": group.name,
            "opts": self.opts,
            "group": group,
            "query": query,
            "page": Paginator(found, MEMBERS_A_PAGE).get_page(request.GET.get("p")),
            "uses": list(_uses(request, group)),
            "form": PeopleForm(),
            "may_edit": holds(request, self.write_scope),
            "may_send": holds(request, Scope.NOTIFICATION_SEND),
        }
        return render_page(request, "admin/accounts/group/page.html", context)

    def members_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        group, form = get_object_or_404(Group, id=key), PeopleForm(request.POST)
        if not form.is_valid():
            messages.error(request, str(form.errors["people"][0]))
            return redirect(group)
        change = {"remove" if "remove" in request.POST else "add": [user.id for user in form.cleaned_data["people"]]}
        with problems_as_messages(request):
            changed = groups.change_members(group.key, **change, actor=actor_of(request))
            messages.success(request, change_in_words(group, changed))
        return redirect(group)


def _uses(request: HttpRequest, group: Group) -> Iterator[tuple[str, list[Any], int]]:
    for use in registered(groups.GroupUse):
        if holds(request, use.scope) and (count := (rows := use.find(group.key)).count()):
            yield use.noun, list(rows[:MAX_USES_SHOWN]), max(0, count - MAX_USES_SHOWN)


def groups_of(request: HttpRequest, person: User) -> dict[str, Any] | None:
    if person.deleted_at or not Group.objects.exists():
        return None
    theirs = Group.objects.filter(memberships__user=person).order_by("name")
    return {"groups": theirs, "may_change": holds(request, Scope.USER_WRITE)}


def find_groups(search: Search) -> Results:
    found = with_sizes(Group.objects.filter(has_words(search.text, "name", "key"))).order_by("name")
    hits = [Hit(each.name, each.get_absolute_url(), [count_of(each.size, "member")]) for each in found[: MAX_SHOWN + 1]]  # type: ignore[attr-defined]
    return Results(hits, admin_list(Group, q=search.text))


ON_THEIR_PAGE = PersonSection(25, Scope.USER_READ, "admin/accounts/person/groups.html", groups_of, side=True)
IN_SEARCH = SearchSource(15, Scope.USER_READ, "Groups", "By part of a name or key.", find_groups)
