"""What the lists of the archive and of the audit trail share."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin.base import M, ScopedAdmin
from core.admin.history.matching import MAX_NAMED, HistorySearch, named_models
from core.admin.history.names import Names
from core.archive.kinds import kinds
from core.db.fields import as_id


class AboutFilter(admin.SimpleListFilter):
    """Keeps to one person or thing, which the link from its own page names."""

    title, parameter_name = "subject", "about"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        if not self.value():
            return []
        names, key = Names(request), as_id(self.value())
        ref = key and names.find(key, [*(kind.model for kind in kinds().values()), *named_models()])
        return [(str(self.value()), (ref and names.name(ref)) or "One record")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        key = as_id(self.value())
        return self.narrow(HistorySearch(request, str(key)), queryset) if key else queryset.none()

    def narrow(self, search: HistorySearch, queryset: QuerySet[Any]) -> QuerySet[Any]:
        raise NotImplementedError


class HistoryAdmin(ScopedAdmin[M]):
    """A read-only list, newest first, whose rows are put into words a page at a time."""

    lists_from_replica = True
    list_display_links = None
    search_fields = ["id"]  # Any entry makes Django show the search box.
    ordering = ["-id"]
    sortable_by = ()

    def describe(self, changelist: Any, names: Names) -> None:
        raise NotImplementedError

    def search_of(self, request: HttpRequest) -> HistorySearch | None:
        """The list's search, which is worked out once for each request."""
        if "history_search" not in vars(request):
            text = request.GET.get("q", "").strip()
            vars(request)["history_search"] = HistorySearch(request, text) if text else None
        found: HistorySearch | None = vars(request)["history_search"]
        return found

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        if "action" not in request.POST or "_selected_action" not in request.POST:
            self.describe(changelist, Names(request))
        for spec in changelist.filter_specs:
            if isinstance(spec, AboutFilter):
                changelist.title = f"{changelist.title}: {spec.lookup_choices[0][1]}"
        if (search := self.search_of(request)) and search.too_many:
            warning = f"Too many names match, so only {MAX_NAMED} of them were looked up. Type more of the name."
            self.message_user(request, warning, messages.WARNING)
        return changelist
