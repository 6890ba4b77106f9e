from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request

from accounts.auth.scopes import Scope
from core.api.fields import Choice, ExternalId, Id, Instant, Text, UserId
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, paginate
from core.api.records import READS, RecordViewSet, record_operations
from core.api.serializers import Input, Output, RecordOutput
from core.errors import Problem
from leases import selectors
from leases.api.fields import Amount
from leases.models import Payment
from leases.payments.owed import owed_by_age
from leases.payments.services import create_payments, delete_payment, pay, update_payment


class PaymentInput(Input):
    lease_id = Id()
    due_date = serializers.DateField(help_text="It is overdue once this day has ended in the lease's zone.")
    amount = Amount(required=False, help_text="By default, the lease's.")
    amount_paid = Amount(required=False, help_text="In all, so far. At its full amount, the payment is paid.")
    currency = Text(16, allow_blank=True, required=False, help_text="By default, the lease's.")
    method = Text(64, allow_blank=True, default="")
    status = Choice(Payment.Status.values, required=False, help_text="A new payment is pending.")
    paid_at = Instant(required=False, allow_null=True, help_text="By default, when it is marked as paid.")
    reference = Text(200, allow_blank=True, default="")
    external_id = ExternalId()


class PayInput(Input):
    amount = Amount(required=False, help_text="What has now come in. By default, all that is left.")
    paid_at = Instant(required=False, help_text="Kept if this settles the payment. By default, now.")
    method = Text(64, allow_blank=True, required=False)
    reference = Text(200, allow_blank=True, required=False)


class OwedQuery(Input):
    lease_id = Id(required=False)
    holder_id = UserId(required=False, source="lease__holder")
    manager_id = UserId(required=False, source="lease__manager")


class CurrencyOwedOutput(Output):
    currency = serializers.CharField()
    not_overdue = Amount(allow_null=False, help_text="")
    days_1_to_30 = Amount(allow_null=False, help_text="The day after the due date is day 1.")
    days_31_to_60 = Amount(allow_null=False, help_text="")
    days_61_to_90 = Amount(allow_null=False, help_text="")
    over_90_days = Amount(allow_null=False, help_text="")
    total = Amount(allow_null=False, help_text="")


class OwedOutput(Output):
    owed = CurrencyOwedOutput(many=True)


class PaymentQuery(PageQuery):
    lease_id = Id(required=False)
    status = Choice(Payment.Status.values, required=False)
    overdue = serializers.BooleanField(required=False)


class PaymentOutput(RecordOutput):
    lease_id = serializers.UUIDField()
    due_date = serializers.DateField()
    amount = Amount(allow_null=False)
    amount_paid = Amount(allow_null=False, help_text="")
    outstanding = Amount(allow_null=False, help_text="What is left to pay.")
    period_start = serializers.DateField(allow_null=True, help_text="For rent that was written from a payment period.")
    period_end = serializers.DateField(allow_null=True, help_text="The last day that it pays for.")
    currency = serializers.CharField()
    method = serializers.CharField()
    status = serializers.ChoiceField(Payment.Status.values)
    overdue = serializers.SerializerMethodField()
    paid_at = serializers.DateTimeField(allow_null=True)
    reference = serializers.CharField()

    def get_overdue(self, payment: Payment) -> bool:
        return payment.is_overdue(timezone.now())


class PaymentViewSet(RecordViewSet[Payment]):
    inherited_fields = ("amount", "amount_paid", "outstanding", "currency")
    operations = record_operations(
        read=Scope.LEASE_READ,
        write=Scope.LEASE_WRITE,
        own=READS,
        body=PaymentInput,
        query=PaymentQuery,
        response=PaymentOutput,
    )

    def visible(self) -> QuerySet[Payment]:
        return selectors.visible_payments(self.actor, str(self.operation.scope))

    def create_many(self, items: Sequence[dict[str, Any] | Problem]) -> Sequence[Payment | Problem]:
        return create_payments(items, actor=self.actor)

    def change(self, record: Payment, values: dict[str, Any]) -> Payment:
        return update_payment(record.id, values, actor=self.actor)

    def remove(self, record: Payment) -> None:
        delete_payment(record.id, actor=self.actor)

    def list(self, request: Request) -> dict[str, Any]:
        """List them, newest first."""
        rows, overdue = self.visible(), selectors.overdue(timezone.now())
        if "overdue" in self.query:
            rows = rows.filter(overdue if self.query.pop("overdue") else ~overdue)
        return paginate(rows, self.query)

    @action(detail=False)
    @Operation(Scope.LEASE_READ, own=True, query=OwedQuery, response=OwedOutput)
    def owed(self, request: Request) -> dict[str, Any]:
        """Add up what is left to pay, by currency and by how long it has been overdue."""
        return {"owed": owed_by_age(self.visible().filter(**self.query), timezone.now())}

    @action(detail=True, methods=["post"])
    @Operation(Scope.LEASE_WRITE, body=PayInput, response=PaymentOutput)
    def pay(self, request: Request, id: UUID) -> Payment:
        """Record money that has come in for it, in part or in full.

        More than is left is a 400. A refunded one gets 409 `payment_refunded`: add another, or set it to `pending`
        first.
        """
        return pay(self.get_object().id, actor=self.actor, **self.body)
