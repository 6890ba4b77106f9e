from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import SEARCH_VAR
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from accounts.admin.hand_over import offer_hand_over
from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.privacy.erasing import erase_person
from accounts.privacy.exporting import export_person
from core.admin.actions import MAX_SELECTED, call_for_row, confirm
from core.admin.base import ScopedAdmin, actor_of, holds
from core.http.responses import json_response


class DeletedFilter(admin.SimpleListFilter):
    """The list leaves deleted users out. A search includes them, so that a request for erasure finds its person."""

    title = "state"
    parameter_name = "deleted"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Deleted")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        yield default if changelist.query else {**default, "display": "Not deleted"}
        yield from others

    def queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> QuerySet[User]:
        if self.value():
            return queryset.filter(deleted_at__isnull=False)
        return queryset if request.GET.get(SEARCH_VAR) else queryset.filter(deleted_at=None)


class PrivacyActions(ScopedAdmin[User]):
    def page_actions(self, obj: User) -> dict[str, str]:
        return {"export_data": "Export their data", "erase": "Erase for good"}

    def has_privacy_permission(self, request: HttpRequest) -> bool:
        return holds(request, Scope.USER_ADMIN)

    @admin.action(description="Export this person's data", permissions=["privacy"])
    def export_data(self, request: HttpRequest, selected: QuerySet[User]) -> HttpResponse | None:
        if len(selected[:2]) != 1:
            self.message_user(request, "Select one person.", messages.ERROR)
            return None
        files = []

        def export(user: User) -> None:
            headers = {"Content-Disposition": f'attachment; filename="person-{user.id}.json"'}
            files.append(json_response(export_person(user.id, actor=actor_of(request)), headers=headers))

        question = "Download all that is held about this person, with the text of their messages?"
        return confirm(self, request, selected, question, export, "exported") or next(iter(files), None)

    @admin.action(description="Erase for good", permissions=["privacy"])
    def erase(self, request: HttpRequest, selected: QuerySet[User]) -> HttpResponse | None:
        question = (
            "Erase [this person|these people], with their reminders and messages? This cannot be undone. "
            "Backups, exported files and unfinished imports keep their copies."
        )
        offer_hand_over(request, selected[:MAX_SELECTED])
        return confirm(self, request, selected, question, call_for_row(request, erase_person), "erased")
