"""The archive in the admin."""

from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from core.admin import display
from core.admin.base import actor_of, holds, render_page
from core.admin.filters import ConditionFilter, LatestRowsFilter
from core.admin.history import records
from core.admin.history.links import archived_url
from core.admin.history.lists import AboutFilter, HistoryAdmin
from core.admin.history.matching import HistorySearch, of_kinds
from core.admin.history.names import Names, noun_of
from core.admin.history.restoring import restore_selected, stays_archived
from core.archive import finding, restoring
from core.archive.kinds import kinds
from core.db.bulk import one_of
from core.db.fields import as_id
from core.errors import NotFound, Problem
from core.models.archive import ArchivedRecord

YEARS_OFFERED = 5


class KindFilter(admin.SimpleListFilter):
    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        readable = (kinds()[name] for name in finding.readable_kinds(actor_of(request)))
        return sorted((kind.name, capfirst(noun_of(kind.model._meta.model_name, 2))) for kind in readable)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if name := self.value():
            return queryset.filter(one_of("kind", [name], narrowed=_is_narrowed(request)))
        return queryset.exclude(kind="audit")  # The audit trail's own page finds them.

    def choices(self, changelist: Any) -> Any:
        default, *others = super().choices(changelist)
        return [{**default, "display": "All but audit entries"}, *others]


class FinishedFilter(ConditionFilter):
    title, parameter_name = "when it finished", "finished"

    def conditions(self) -> dict[str, tuple[str, Q]]:
        now = timezone.localtime()
        years = range(now.year, now.year - YEARS_OFFERED, -1)
        start = {year: datetime(year, 1, 1, tzinfo=now.tzinfo or UTC) for year in (now.year + 1, *years)}
        return {
            "recently": ("The last 90 days", Q(finished_at__gte=now - timedelta(days=90))),
            **{str(y): (str(y), Q(finished_at__gte=start[y], finished_at__lt=start[y + 1])) for y in years},
            "earlier": (f"Before {years[-1]}", Q(finished_at__lt=start[years[-1]])),
        }


class AboutArchivedFilter(AboutFilter):
    def narrow(self, search: HistorySearch, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset & _entries(search)


def _entries(search: HistorySearch) -> QuerySet[ArchivedRecord]:
    return search.archived_audit_entries() if search.request.GET.get("kind") == "audit" else search.archived()


def _is_narrowed(request: HttpRequest) -> bool:
    return bool(request.GET.get("q", "").strip() or request.GET.get("about"))


class ArchiveAdmin(HistoryAdmin[ArchivedRecord]):
    list_display = ["record", "its_kind", "person", "status", "finished"]
    list_filter = [AboutArchivedFilter, KindFilter, FinishedFilter, LatestRowsFilter]
    search_help_text = "A person, a resource, a reminder's title or an external id."
    empty_text = "Leases, reminders and messages move here some weeks after they have finished."
    actions = ["restore"]

    def has_view_permission(self, request: HttpRequest, obj: ArchivedRecord | None = None) -> bool:
        return any(holds(request, kind.read_scope) for kind in kinds().values())

    def has_restore_permission(self, request: HttpRequest) -> bool:
        return any(holds(request, kind.restore_scope) for kind in kinds().values())

    def get_queryset(self, request: HttpRequest) -> QuerySet[ArchivedRecord]:
        return of_kinds(super().get_queryset(request), finding.readable_kinds(actor_of(request)))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.restore_view))
        return [path("<uuid:key>/restore/", view, name="restore_archived"), *super().get_urls()]

    # The list

    def scans(self, request: HttpRequest) -> bool:
        return "finished" in request.GET and not _is_narrowed(request)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if not (search := self.search_of(request)):
            return queryset, False
        return queryset & _entries(search), False

    def describe(self, changelist: Any, names: Names) -> None:
        for entry, line in zip(changelist.result_list, records.lines_of(changelist.result_list, names), strict=True):
            entry.line = line

    def record(self, entry: Any) -> str:
        return display.link(entry.line.url, entry.line.title)

    @admin.display(description="kind")
    def its_kind(self, entry: Any) -> str:
        return str(entry.line.noun)

    def person(self, entry: Any) -> str:
        return entry.line.person or display.NOTHING

    def status(self, entry: Any) -> str:
        return display.badge(entry.line.status) if entry.line.status else display.NOTHING

    def finished(self, entry: ArchivedRecord) -> str:
        return display.local_time(entry.finished_at)

    # One record

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method == "POST" or not self.has_view_permission(request):
            raise PermissionDenied
        if not (entry := self.get_object(request, object_id)):
            return self._to_live_page(request, as_id(object_id))
        context = records.page_of(entry, Names(request))
        context = {"title": context["line"].title, "entry": entry, "opts": self.opts} | context
        return render_page(request, "admin/history/record.html", context)

    def _to_live_page(self, request: HttpRequest, key: UUID | None) -> HttpResponse:
        """For a record that has been restored. One that has no page of its own leads to the list."""
        names = Names(request)
        ref = key and names.find(key, (kind.model for kind in kinds().values()))
        if not ref or not names.may_read(type(names.record(ref))):
            raise Http404
        return redirect(names.url(ref) or records.list_url())

    # Restoring

    def restore_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        for line in records.lines_of(self.get_queryset(request).filter(id=key), Names(request)):
            if not line.may_restore:
                raise PermissionDenied
            try:
                restoring.restore(key, actor=actor_of(request))
            except NotFound:
                pass  # Someone else has just restored it.
            except Problem as problem:
                self.message_user(request, stays_archived(line.title, problem), messages.ERROR)
                return redirect(archived_url(key))
            self.message_user(request, f"Restored from the archive: {line.title}", messages.SUCCESS)
        return self._to_live_page(request, key)

    @admin.action(description="Restore", permissions=["restore"])
    def restore(self, request: HttpRequest, selected: QuerySet[ArchivedRecord]) -> HttpResponse | None:
        return restore_selected(self, request, selected)
