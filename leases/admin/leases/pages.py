from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import F, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html

from accounts.auth.scopes import Scope
from core.admin.actions import MAX_SELECTED, call_for_row, confirm, confirmed_data, delete_selected, unless_already
from core.admin.base import MAX_NAMED, Writes, holds
from core.transfer.imports.matching import GENERATED_ID_PREFIX
from core.values import durations
from core.values.localtime import clean_zone
from leases import terms
from leases.admin import filters
from leases.admin.display import deadline_cell, lease_badge
from leases.admin.documents import WithDocuments
from leases.admin.leases import deciding, rent
from leases.admin.leases.assigning import ManagerForm, PolicyForm, assign
from leases.admin.leases.forms import CancelForm, ExtendForm, LeaseForm, ReinstateForm, shown_term
from leases.admin.leases.summary import summarise
from leases.models import Lease, Payment, Status
from leases.payments import money
from leases.scheduling import silence
from leases.selectors import OUTSTANDING
from leases.services import lifecycle
from leases.services.creating import create_lease
from leases.services.updating import update_lease

Leases = QuerySet[Lease]


@admin.register(Lease)
class LeaseAdmin(WithDocuments[Lease]):
    form = LeaseForm
    read_in = {"starts_at": "timezone", "ends_at": "timezone", "reserved_until": "timezone", "amount": "currency"}
    writes = Writes(create_lease, update_lease, lifecycle.delete_lease)
    list_display = ["subject", "holder", "status", "start", "end", "deadline", "time_left", "price", "manager"]
    list_filter = [
        *(filters.StatusFilter, filters.EndingFilter, filters.MonthFilter, filters.AttentionFilter),
        filters.DeadlineFilter,
        *(filters.ResourceTypeFilter, filters.ManagerFilter, filters.PolicyFilter),
        *(filters.ResourceFilter, filters.HolderFilter),
    ]
    list_select_related = ()  # A join would tempt the planner off the index that gives the order.
    sortable_by = ["end", "deadline"]
    search_fields = ["external_id"]
    search_help_text = "A resource's name or location, a holder or manager, or your reference."
    autocomplete_fields = ["resource", "holder", "manager", "policy"]
    actions = [
        "extend",
        "cancel",
        "reinstate",
        "set_manager",
        "set_policy",
        "let_renew",
        "give_notice",
        "undo_decision",
        "delete_selected",
    ]
    empty_text = "A lease gives someone a resource for a time. Add one, or import a spreadsheet."
    help_texts = {
        "holder": "Who has it, such as the tenant or the driver.",
        "manager": "Who looks after it on your side.",
        "policy": "Who is told before it ends. Empty follows the resource's policy, or else the default.",
        "type": "Your own word for this kind of lease, if you need one.",
    }

    # The list

    def get_queryset(self, request: HttpRequest) -> Leases:
        return super().get_queryset(request).prefetch_related("resource", "holder", "manager")

    def get_ordering(self, request: HttpRequest) -> list[str]:
        if "deadline" in request.GET:
            return ["cancel_by", "id"]
        return ["ends_at", "id"] if "ending" in request.GET else ["-id"]

    def with_id(self, key: UUID) -> Q:
        return Q(id=key) | Q(resource=key) | Q(holder=key)

    def matching(self, term: str) -> Q:
        return filters.leases_matching(term)

    @admin.display(description="resource")
    def subject(self, lease: Lease) -> str:
        if lease.external_id and not lease.external_id.startswith(GENERATED_ID_PREFIX):
            return format_html('{} <small class="second-line">{}</small>', lease.resource, lease.external_id)
        return str(lease.resource)

    def status(self, lease: Lease) -> str:
        return lease_badge(lease, timezone.now())

    def start(self, lease: Lease) -> Any:
        return lease.first_day or lease.starts_at or "Unknown"

    @admin.display(ordering="ends_at")
    def end(self, lease: Lease) -> Any:
        return lease.last_day or lease.ends_at or "Open"

    @admin.display(description="cancel by", ordering=F("cancel_by").asc(nulls_last=True))
    def deadline(self, lease: Lease) -> str | None:
        return deadline_cell(lease)

    def time_left(self, lease: Lease) -> str | None:
        now = timezone.now()
        if lease.ends_at and lease.status_at(now) == Status.ACTIVE:
            return durations.roughly((lease.ends_at - now).total_seconds())
        return None

    @admin.display(description="amount")
    def price(self, lease: Lease) -> str:
        return rent.spell_amount(lease, timezone.localdate()).replace(" ", "\N{NO-BREAK SPACE}", 1)

    # The form

    def get_readonly_fields(self, request: HttpRequest, obj: Lease | None = None) -> list[str]:
        return ["fencing_token"]

    def get_fieldsets(self, request: HttpRequest, obj: Lease | None = None) -> Any:
        rare = ["external_id", "metadata", *(["fencing_token"] if obj and obj.fencing_token else [])]
        if obj and not self.has_change_permission(request, obj):  # The summary has the rest.
            return [("Details", {"fields": ["type", "notes"]}), ("More", {"fields": rare, "classes": ["collapse"]})]
        return [
            ("What and who", {"fields": ["resource", "holder", "manager"]}),
            ("Term", {"fields": ["starts_at", "ends_at", "term", "reserved_until", "timezone", "policy"]}),
            ("Renewal and notice", {"fields": ["renewal_term", "notice_period", "breaks", "never_renews"]}),
            *rent.FIELDSETS,
            ("Details", {"fields": ["type", "notes"]}),
            ("More", {"fields": rare, "classes": ["collapse"]}),
        ]

    def page_context(self, request: HttpRequest, obj: Lease) -> dict[str, Any]:
        return super().page_context(request, obj) | summarise(obj, timezone.now())

    def warnings_for(self, saved: Sequence[Lease]) -> Mapping[UUID, Sequence[str]]:
        return silence.warnings_for(saved)

    def values_of(self, form: Any, change: bool) -> dict[str, Any]:
        values = super().values_of(form, change)
        if not change and values["starts_at"] is None:
            del values["starts_at"]
        if "never_renews" in values:
            values["auto_renew"] = not values.pop("never_renews")
        if change and "starts_at" in values and "ends_at" not in values and form.cleaned_data["term"]:
            values["term"] = form.cleaned_data["term"]  # The end moves with the start.
        if change and "timezone" in values:
            lease, new_zone = form.instance, clean_zone(values["timezone"] or settings.DEFAULT_TIMEZONE)
            if new_zone != lease.zone.key:
                values = shown_term(lease) | values  # The days and times on the form are now in the new zone.
                values["reserved_until"] = form.cleaned_data["reserved_until"]
        if reserved := values.get("reserved_until"):
            zone_name = clean_zone(form.cleaned_data["timezone"] or settings.DEFAULT_TIMEZONE)
            values["reserved_until"] = terms.read_end(reserved, zone_name, "reserved_until")
        return values

    # Actions

    def page_actions(self, obj: Lease) -> dict[str, str]:
        if obj.ended_at:
            return {"reinstate": "Reinstate"}
        if decisions := deciding.offered(obj):
            return decisions | {"extend": "Extend", "cancel": "End it at once"}
        return {"extend": "Extend", "cancel": "Cancel the lease"}

    let_renew, give_notice, undo_decision = deciding.let_renew, deciding.give_notice, deciding.undo_decision

    def has_reinstate_permission(self, request: HttpRequest) -> bool:
        return holds(request, Scope.LEASE_ADMIN)

    @admin.action(description="Extend selected leases", permissions=["change"])
    def extend(self, request: HttpRequest, leases: Leases) -> HttpResponse | None:
        return self._ask(request, leases, "Extend", "extended", ExtendForm, lifecycle.extend_lease)

    @admin.action(description="Cancel selected leases", permissions=["change"])
    def cancel(self, request: HttpRequest, leases: Leases) -> HttpResponse | None:
        return self._ask(request, leases, "Cancel", "cancelled", CancelForm, lifecycle.cancel_lease)

    @admin.action(description="Reinstate selected leases", permissions=["reinstate"])
    def reinstate(self, request: HttpRequest, leases: Leases) -> HttpResponse | None:
        return self._ask(request, leases, "Reinstate", "reinstated", ReinstateForm, lifecycle.reinstate_lease)

    @admin.action(description="Set the manager of selected leases", permissions=["change"])
    def set_manager(self, request: HttpRequest, leases: Leases) -> HttpResponse | None:
        return assign(self, request, leases, ManagerForm)

    @admin.action(description="Set the policy of selected leases", permissions=["change"])
    def set_policy(self, request: HttpRequest, leases: Leases) -> HttpResponse | None:
        return assign(self, request, leases, PolicyForm)

    def _ask(
        self, request: HttpRequest, leases: Leases, verb: str, done: str, form_class: type[forms.Form], service: Any
    ) -> HttpResponse | None:
        form = form_class(confirmed_data(request))
        once = unless_already(done, lambda lease: lease.state == done, call_for_row(request, service, form=form))
        return confirm(self, request, leases, f"{verb} [this lease|these leases]?", once, done, form=form)

    # Deleting

    @admin.action(description="Delete selected leases", permissions=["delete"])
    def delete_selected(self, request: HttpRequest, leases: Leases) -> Any:
        chosen = list(leases[:MAX_SELECTED])
        response = delete_selected(self, request, leases)
        self._warn_of_debts(request, chosen)
        return response

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> Any:
        self._warn_of_debts(request, [context["object"]])
        return super().render_delete_form(request, context)

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: Any) -> HttpResponse:
        self._warn_of_debts(request, list(Lease.objects.filter(id=obj_id)))
        return super().response_delete(request, obj_display, obj_id)

    def _warn_of_debts(self, request: HttpRequest, leases: Sequence[Lease]) -> None:
        owed = Payment.objects.filter(lease__in=leases, status__in=Payment.OWED, deleted_at=None)
        debts: dict[UUID, list[str]] = {}
        for key, currency, total in owed.values_list("lease", "currency").annotate(total=Sum(OUTSTANDING)):
            debts.setdefault(key, []).append(money.describe(money.from_minor(total, currency), currency))
        if debts:
            lines = [f"{lease}: {' and '.join(sorted(debts[lease.id]))}" for lease in leases if lease.id in debts]
            others = f"; and {len(lines) - MAX_NAMED} more" if len(lines) > MAX_NAMED else ""
            warning = (
                f"Money is still owed. {'; '.join(lines[:MAX_NAMED])}{others}. Deleting a lease does not write off its "
                "debts: they stay under Payments, and overdue notices go on until they are paid or deleted there."
            )
            self.message_user(request, warning, messages.WARNING)
