"""The audit trail in the admin."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.text import capfirst

from core.admin import display
from core.admin.base import render_page
from core.admin.filters import FieldFilter, LatestRowsFilter, PeriodFilter
from core.admin.history import records, sentences
from core.admin.history.links import to_archive
from core.admin.history.lists import AboutFilter, HistoryAdmin
from core.admin.history.matching import HistorySearch
from core.admin.history.names import Names, noun_of
from core.db.fields import as_id
from core.models import AuditEntry

WAYS = {
    "user": "A person who logged in",
    "key": "An API key",
    "link": "A link in a message",
    "command": "A command",
    "sweep": "Duebell itself",
}
MAX_OLDER = 50


class ActorKindFilter(FieldFilter):
    title, parameter_name, field = "who acted", "way", "actor_kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(WAYS.items())


class TypeFilter(FieldFilter):
    title, parameter_name, field = "kind of object", "type", "object_type"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        with_pages = {str(model._meta.model_name) for model in filter(admin.site.is_registered, apps.get_models())}
        keys = (with_pages | {"pause"}) - {"auditentry", "periodictask"}
        return sorted(((key, capfirst(noun_of(key))) for key in keys), key=lambda choice: choice[1])


class AboutEntriesFilter(AboutFilter):
    def narrow(self, search: HistorySearch, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(search.audit_entries())


class AuditEntryAdmin(HistoryAdmin[AuditEntry]):
    read_scope = "audit:read"
    change_list_template = "admin/history/audit_list.html"
    list_display = ["when", "what_happened"]
    list_filter = [AboutEntriesFilter, LatestRowsFilter, PeriodFilter, ActorKindFilter, TypeFilter]
    search_help_text = "Who acted, whom or what it was about, or a request id."

    def scans(self, request: HttpRequest) -> bool:
        if request.GET.get("about"):
            return False
        if search := self.search_of(request):
            return search.needs_a_scan
        return bool(request.GET.keys() & {"way", "type", "actor_id"})

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if not (search := self.search_of(request)):
            return queryset, False
        if not search.needs_a_scan:
            return queryset.filter(search.audit_entries()), False
        return queryset.filter(
            search.audit_entries() | Q(request_id=search.text) | Q(actor_name__iexact=search.text)
        ), False

    def describe(self, changelist: Any, names: Names) -> None:
        entries = list(changelist.result_list)
        is_last_page = changelist.page_num >= changelist.paginator.num_pages
        older = names.open(self._older(names.request)[: MAX_OLDER + 1] if is_last_page else ())
        sentences.load_names([*entries, *older], names)
        for entry in (*entries, *older):
            entry.sentence = sentences.sentence(entry, names)
        changelist.pages = changelist.paginator.get_elided_page_range(changelist.page_num)
        changelist.older = older[:MAX_OLDER]
        if len(older) > MAX_OLDER:
            query = {name: names.request.GET[name] for name in ("q", "about") if name in names.request.GET}
            changelist.older_url = records.list_url(kind="audit", **query)

    def _older(self, request: HttpRequest) -> Any:
        """The archived entries that a search or a history goes on with. The other filters cannot read them."""
        if request.GET.keys() & {"period", "way", "type", "actor_id"}:
            return ()
        found = None
        if key := as_id(request.GET.get("about")):
            found = HistorySearch(request, str(key)).archived_audit_entries()
        if search := self.search_of(request):
            found = search.archived_audit_entries() if found is None else found & search.archived_audit_entries()
        return () if found is None else found.order_by("-id")

    def when(self, entry: AuditEntry) -> str:
        return display.link(reverse("admin:core_auditentry_change", args=[entry.id]), display.local_time(entry.at))

    def what_happened(self, entry: Any) -> str:
        return entry.sentence  # type: ignore[no-any-return]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method == "POST" or not self.has_view_permission(request):
            raise PermissionDenied
        if not (entry := self.get_object(request, object_id)):
            if moved := to_archive(AuditEntry, object_id):
                return moved
            raise Http404
        context = {"title": "Audit entry", "opts": self.opts, **records.audit_page(entry, Names(request))}
        return render_page(request, "admin/history/record.html", context)
