"""The fields of a lease's rent, as the lease routes take and give them."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.api.fields import Choice, Many
from core.api.serializers import Input, Output
from leases.api.fields import Amount, Period
from leases.models.leases import Lease, PaymentTiming
from leases.payments.charges import rent_on
from leases.payments.rent_terms import MAX_STEPS


class RentStepInput(Input):
    date = serializers.DateField(help_text="The first day at this amount.")
    amount = Amount(allow_null=False, help_text="In place of the lease's. 0 is rent-free.")


class RentStepOutput(Output):
    date = serializers.CharField()
    amount = serializers.CharField()


class RentInput(serializers.Serializer[Any]):
    payment_period = Period("With one, a payment is written for each.", default="")
    payment_timing = Choice(
        PaymentTiming.values, default=PaymentTiming.ADVANCE.value, help_text="Due on a period's first day, or its last."
    )
    amount_period = Period("What `amount` is the rent for, if not for each payment.", default="")
    periods_from = serializers.DateField(
        allow_null=True, default=None, help_text="Any day on which a period begins. By default, the start."
    )
    rent_steps = Many(RentStepInput(), MAX_STEPS, default=list)
    increase_percent = Amount(
        default=None,
        help_text=(
            "By how much the rent rises each year. Changing it works out again all rises since `first_increase_on`."
        ),
    )
    first_increase_on = serializers.DateField(
        allow_null=True, default=None, help_text="By default, the next anniversary of the start."
    )


class RentOutput(serializers.Serializer[Any]):
    payment_period = Period(allow_null=True)
    payment_timing = serializers.ChoiceField(PaymentTiming.values)
    amount_period = Period(allow_null=True)
    periods_from = serializers.DateField(allow_null=True)
    rent_steps = RentStepOutput(many=True)
    increase_percent = serializers.SerializerMethodField()
    first_increase_on = serializers.DateField(allow_null=True)
    current_amount = serializers.SerializerMethodField(help_text="`amount`, after the steps and increases so far.")

    def get_increase_percent(self, lease: Lease) -> str | None:
        return lease.increase_percent or None

    @extend_schema_field(Amount())
    def get_current_amount(self, lease: Lease) -> str | None:
        amount: Decimal | None = lease.amount
        if lease.rent_steps or lease.increase_percent:
            today: date = timezone.localdate(timezone=lease.zone)
            amount = rent_on(lease, today)
        return None if amount is None else f"{amount:f}"
