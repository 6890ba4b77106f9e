from typing import Any

from django.contrib import admin, messages
from django.db.models import F, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils import timezone

from core.admin.actions import call_for_row, confirm, unless_already
from core.admin.base import Writes
from core.admin.display import badge
from core.admin.fields import DurationField
from core.values.text import count_of
from leases import phrases, selectors
from leases.admin.base import ServiceForm
from leases.admin.display import lease_badge
from leases.admin.documents import WithDocuments
from leases.admin.filters import FreeFilter
from leases.admin.pools.pages import pool_urls
from leases.admin.timeline.page import build_timeline, timeline_view
from leases.models import Lease, Resource, Status
from leases.pools.cleanup import report_ready
from leases.services.documents import documents_of
from leases.services.resources import create_resource, delete_resource, update_resource

HOLDERS_NAMED = 3
BOOKINGS_LISTED = 5


class ResourceForm(ServiceForm):
    cleanup_seconds = DurationField(
        label="Overdue after", required=False, help_text="The lease's manager is then told. By default, an hour."
    )


@admin.register(Resource)
class ResourceAdmin(WithDocuments[Resource]):
    form = ResourceForm
    writes = Writes(create_resource, update_resource, delete_resource)
    list_display = ["name", "type", "location", "standing", "held_by", "policy"]
    list_filter = [FreeFilter, "exclusive", "in_service", "type"]
    list_select_related = ["policy"]
    ordering = ["name", "id"]
    sortable_by = ["name"]
    search_fields = ["name", "location"]
    search_help_text = "Part of a name or a location, or your reference."
    empty_text = "A resource is anything that you lend or let, such as a van or a flat."
    labels = {"exclusive": "One lease at a time", "needs_cleanup": "Needs a clean-up after each lease"}
    help_texts = {
        "needs_cleanup": "Nobody gets it after a lease has ended until someone reports it ready.",
        "exclusive": "Bookings that overlap are refused. Untick it for something that people share, such as a hall.",
        "policy": "For its leases that have none of their own. Empty follows the default.",
    }
    autocomplete_fields = ["policy"]
    actions = ["report_ready", "take_out_of_service", "put_into_service", "delete_selected"]
    fieldsets = [
        ("Details", {"fields": ["name", "type", "location", "description", "exclusive", "in_service", "policy"]}),
        ("Clean-up", {"fields": ["needs_cleanup", "cleanup_seconds"]}),
        ("More", {"fields": ["external_id", "metadata"], "classes": ["collapse"]}),
    ]

    def get_urls(self) -> list[URLPattern]:
        return [
            path("timeline/", self.guarded(timeline_view, self.read_scope), name="timeline"),
            *pool_urls(self.guarded),
            *super().get_urls(),
        ]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page = super().get_changelist_instance(request)
        active = Lease.objects.filter(selectors.has_status(Status.ACTIVE, timezone.now())).select_related("holder")
        first_few = active.order_by("id")[: HOLDERS_NAMED + 1]
        page.result_list = page.result_list.prefetch_related(Prefetch("leases", first_few, to_attr="active_leases"))
        return page

    @admin.display(description="now")
    def standing(self, resource: Any) -> str:
        if not resource.in_service:
            return badge("Out of service", "warn")
        if resource.cleanup_since:
            return badge("Awaiting clean-up", "warn")
        if not resource.exclusive:
            return badge("Shared")
        return badge("Leased", "calm") if resource.active_leases else badge("Free", "good")

    def held_by(self, resource: Any) -> str:
        names = [str(lease.holder or "(no holder)") for lease in resource.active_leases]
        return ", ".join(names[:HOLDERS_NAMED]) + (" and more" if len(names) > HOLDERS_NAMED else "")

    def page_context(self, request: HttpRequest, obj: Resource) -> dict[str, Any]:
        now = timezone.now()
        ahead = obj.leases.filter(selectors.overlapping(now, None)).prefetch_related("holder")
        leases = list(ahead.order_by(F("ends_at").asc(nulls_last=True))[: BOOKINGS_LISTED + 1])
        return super().page_context(request, obj) | {
            "timeline": build_timeline(request, [obj], {"resource": obj.id}),
            "bookings": [(each, phrases.term(each), lease_badge(each, now)) for each in leases[:BOOKINGS_LISTED]],
            "more_bookings": len(leases) > BOOKINGS_LISTED,
        }

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> Any:
        if count := len(documents_of([context["object"].id])):
            self.message_user(request, f"Deleting it destroys its {count_of(count, 'document')}.", messages.WARNING)
        return super().render_delete_form(request, context)

    def page_actions(self, obj: Resource) -> dict[str, str]:
        ready = {"report_ready": "Report ready"} if obj.cleanup_since else {}
        if obj.in_service:
            return ready | {"take_out_of_service": "Take out of service"}
        return ready | {"put_into_service": "Put into service"}

    @admin.action(description="Report selected resources ready after their clean-up", permissions=["change"])
    def report_ready(self, request: HttpRequest, resources: QuerySet[Resource]) -> HttpResponse | None:
        question = "Report [this|these] ready? The next holder can then have [it|them] at once."
        once = unless_already("ready", lambda resource: resource.used_by is None, call_for_row(request, report_ready))
        return confirm(self, request, resources, question, once, "reported ready")

    @admin.action(description="Take selected resources out of service", permissions=["change"])
    def take_out_of_service(self, request: HttpRequest, resources: QuerySet[Resource]) -> HttpResponse | None:
        question = "Take [this|these] out of service? [Its|Their] leases run on, and holders and managers are told."
        return self._set_in_service(request, resources, False, question, "taken out of service")

    @admin.action(description="Put selected resources into service", permissions=["change"])
    def put_into_service(self, request: HttpRequest, resources: QuerySet[Resource]) -> HttpResponse | None:
        return self._set_in_service(request, resources, True, "Put [this|these] into service?", "put into service")

    def _set_in_service(
        self, request: HttpRequest, resources: QuerySet[Resource], in_service: bool, question: str, done: str
    ) -> HttpResponse | None:
        change = call_for_row(request, update_resource, {"in_service": in_service})
        state = "in service" if in_service else "out of service"
        once = unless_already(state, lambda resource: resource.in_service == in_service, change)
        return confirm(self, request, resources, question, once, done)
