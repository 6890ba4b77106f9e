from datetime import date, time
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import display_for_value
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from core.admin.actions import call_for_row, confirm, confirmed_data, unless_already
from core.admin.base import Writes
from core.admin.display import link
from core.admin.forms import SplitDateTimeInput
from core.db.counting import CappedPaginator, capped
from core.values.text import long_date
from leases.admin.base import RecordAdmin, ServiceForm
from leases.admin.display import payment_badge, spell_totals
from leases.admin.filters import AgeFilter, LeaseFilter, OverdueFilter, payments_matching
from leases.models import Payment
from leases.payments import money
from leases.payments.owed import AGES, Summary, summarise
from leases.payments.services import create_payment, delete_payment, pay, update_payment

VIEWS = {None: "All", "overdue": "Overdue", "soon": "Due soon", "month": "This month"}


class PaidAtField(forms.SplitDateTimeField):
    """A bank statement gives only the day, so the time may be left out."""

    def compress(self, data_list: Any) -> Any:
        if data_list and data_list[0] and not data_list[1]:
            data_list = [data_list[0], time.min]
        return super().compress(data_list)


class PaymentForm(ServiceForm):
    paid_at = PaidAtField(required=False, widget=SplitDateTimeInput, help_text="The time is optional.")
    amount = forms.DecimalField(required=False, help_text="By default, the lease's.")
    amount_paid = forms.DecimalField(label="Paid so far", required=False, help_text="If only a part has come in.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.amount_minor:
            self.initial.update(amount=self.instance.amount, amount_paid=self.instance.amount_paid or None)

    def clean_amount_paid(self) -> Any:
        return self.cleaned_data["amount_paid"] or 0

    def clean_paid_at(self) -> Any:
        paid_at, status = self.cleaned_data["paid_at"], self.cleaned_data.get("status")
        if self.instance.paid_at and not paid_at and status not in Payment.OWED and "paid_at" in self.changed_data:
            raise forms.ValidationError("Say when it was paid, or set its status to pending.")
        return paid_at


class ReceiptForm(forms.Form):
    amount = forms.DecimalField(label="Amount received", required=False, help_text="Empty means all that is left.")
    paid_at = PaidAtField(required=False, widget=SplitDateTimeInput, help_text="Empty means now. The time is optional.")
    method = forms.CharField(max_length=64, required=False, help_text="Such as transfer or card.")
    reference = forms.CharField(label="Bank reference", max_length=200, required=False)


class TotallingPaginator(CappedPaginator):
    """The totals have to read every row that matches, so the count is taken in the same query."""

    @cached_property
    def summary(self) -> Summary:
        rows: Any = self.object_list
        return summarise(rows, timezone.now())

    @cached_property
    def count(self) -> int:
        return capped(self.summary.payments)


@admin.register(Payment)
class PaymentAdmin(RecordAdmin[Payment]):
    form = PaymentForm
    paginator = TotallingPaginator
    read_in = {"amount": "currency"}
    writes = Writes(create_payment, update_payment, delete_payment)
    list_display = ["due_date", "resource", "holder", "total", "left", "standing", "method", "paid_on"]
    list_filter = [OverdueFilter, AgeFilter, "status", LeaseFilter]
    list_select_related = ()
    sortable_by = ["due_date"]
    search_fields = ["external_id"]
    search_help_text = "A resource's name or location, a holder or manager, or your reference."
    autocomplete_fields = ["lease"]
    actions = ["mark_paid", "receive", "delete_selected"]
    empty_text = "Add what is due on a lease, and whoever owes it is told when it is overdue."
    labels = {"reference": "Bank reference"}
    fieldsets = [
        ("What is due", {"fields": ["lease", "due_date", ("amount", "currency")]}),
        ("How it was paid", {"fields": ["status", "amount_paid", "paid_at", "method", "reference"]}),
        ("More", {"fields": ["external_id"], "classes": ["collapse"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Payment]:
        return super().get_queryset(request).prefetch_related("lease__resource", "lease__holder")

    def get_ordering(self, request: HttpRequest) -> list[str]:
        return ["due_date", "id"] if request.GET.keys() & {"due", "age"} else ["-id"]

    def matching(self, term: str) -> Q:
        return payments_matching(term)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page = super().get_changelist_instance(request)
        page.views = [
            (label, page.get_query_string({"due": key}), request.GET.get("due") == key) for key, label in VIEWS.items()
        ]
        page.totals = spell_totals(page.paginator.summary.totals, with_currency=False)
        page.ages = [(age.label, page.get_query_string({"age": age.key})) for age in AGES]
        page.owed = [
            (row["currency"], [money.describe(row[key], "") for key in (*(age.key for age in AGES), "total")])
            for row in page.paginator.summary.owed
        ]
        return page

    def page_actions(self, obj: Payment) -> dict[str, str]:
        return {"mark_paid": "Mark as paid", "receive": "Record a part payment"} if obj.status in Payment.OWED else {}

    def get_fieldsets(self, request: HttpRequest, obj: Payment | None = None) -> Any:
        if not (obj and obj.period_start and obj.period_end):
            return self.fieldsets
        (title, first), *others = self.fieldsets
        note = f"This is the rent from {long_date(obj.period_start)} to {long_date(obj.period_end)}."
        if not (obj.edited or obj.amount_paid):
            note += " If you change its amount or day here, it stops following the lease."
        return [(title, {**first, "description": note}), *others]

    def get_readonly_fields(self, request: HttpRequest, obj: Payment | None = None) -> list[str]:
        return ["lease"] if obj else []

    def save_model(self, request: HttpRequest, obj: Payment, form: Any, change: bool) -> None:
        paid_at = obj.paid_at
        super().save_model(request, obj, form, change)
        if paid_at and not obj.paid_at and form.cleaned_data["paid_at"]:
            note = f"It is owed again, so “Paid at” was cleared. It was {display_for_value(paid_at, '')}."
            self.message_user(request, note, messages.WARNING)

    def resource(self, payment: Payment) -> str:
        return link(payment.lease, payment.lease.resource)

    def holder(self, payment: Payment) -> str:
        return link(payment.lease.holder)

    def paid_on(self, payment: Payment) -> date | None:
        return timezone.localdate(payment.paid_at) if payment.paid_at else None

    @admin.display(description="amount")
    def total(self, payment: Payment) -> str:
        return money.describe(payment.amount, payment.currency)

    @admin.display(description="left to pay")
    def left(self, payment: Payment) -> str | None:
        return money.describe(payment.outstanding, payment.currency) if payment.outstanding else None

    @admin.display(description="status")
    def standing(self, payment: Payment) -> str:
        return payment_badge(payment, timezone.now())

    @admin.action(description="Mark selected payments as paid", permissions=["change"])
    def mark_paid(self, request: HttpRequest, rows: QuerySet[Payment]) -> HttpResponse | None:
        settle = call_for_row(request, update_payment, {"status": Payment.Status.PAID.value})
        once = unless_already("paid", lambda payment: payment.status == Payment.Status.PAID, settle)
        return confirm(self, request, rows, "Mark [this payment|these payments] as paid?", once, "marked as paid")

    @admin.action(description="Record a part payment", permissions=["change"])
    def receive(self, request: HttpRequest, rows: QuerySet[Payment]) -> HttpResponse | None:
        form = ReceiptForm(confirmed_data(request))
        question = "How much has come in for [this payment|each of these payments]? It adds to what was paid before."
        return confirm(self, request, rows, question, call_for_row(request, pay, form=form), "updated", form)
