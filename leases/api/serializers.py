"""What the lease routes take and give."""

from datetime import datetime

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.api.fields import Choice, ExternalId, Id, Instant, JsonObject, Many, MomentOrDay, Text, UserId, Zone
from core.api.pagination import PageQuery
from core.api.serializers import Input, Output, RecordOutput
from leases.api.fields import Amount, FencingToken, Period, Seconds
from leases.api.rent import RentInput, RentOutput
from leases.contracts.reading import MAX_BREAKS
from leases.models import Decision, EventType, Lease, Status

STAFF_ONLY = "Not shown to a holder."


class BreakInput(Input):
    date = serializers.DateField(help_text="The lease's last day, if notice is given for this break.")
    notice_period = Period("By default, the lease's.", default="")


class BreakOutput(Output):
    date = serializers.DateField()
    notice_period = Period()


class LeaseInput(Input, RentInput):
    resource_id = Id()
    holder_id = UserId(allow_null=True, default=None)
    manager_id = UserId(allow_null=True, default=None)
    policy_id = Id(allow_null=True, default=None, help_text="By default, the resource's policy or the default one.")
    starts_at = MomentOrDay(required=False, allow_null=True, help_text="By default, now. Null if it is not known.")
    ends_at = MomentOrDay(required=False, allow_null=True, help_text="A date includes that day. Null is an open end.")
    duration_seconds = Seconds(required=False, help_text="From the start, in place of `ends_at`.")
    term = Period("From the start, in place of `ends_at`.", required=False)
    renewal_term = Period("What each automatic renewal adds. It comes before the policy's.", default="")
    auto_renew = serializers.BooleanField(default=True, help_text="If false, it does not renew under any policy.")
    notice_period = Period("How long before its end it must be cancelled.", default="")
    breaks = Many(BreakInput(), MAX_BREAKS, default=list, help_text="Days on which it can be ended early.")
    reserved_until = Instant(
        allow_null=True, default=None, help_text="Its latest end. Until it runs out, nobody else can book up to here."
    )
    timezone = Zone(default="")
    type = Text(64, allow_blank=True, default="")
    amount = Amount(default=None)
    currency = Text(16, allow_blank=True, default="", help_text="An ISO 4217 code.")
    notes = Text(10_000, allow_blank=True, default="", help_text=STAFF_ONLY)
    metadata = JsonObject(help_text=STAFF_ONLY)
    external_id = ExternalId()


class ExtendInput(Input):
    extend_duration_seconds = Seconds(required=False, source="seconds", help_text="Added to the present end.")
    term = Period("Added to the present end.", required=False)
    ends_at = MomentOrDay(required=False)
    fencing_token = FencingToken()


class RenewInput(Input):
    duration_seconds = Seconds(source="seconds", help_text="Counted from now.")
    reserve_seconds = Seconds(required=False, help_text="Also reserve the resource for at least this long from now.")
    fencing_token = FencingToken()


class CancelInput(Input):
    reason = Text(1000, allow_blank=True, default="")
    fencing_token = FencingToken()


class NoticeInput(Input):
    given_on = serializers.DateField(required=False, help_text="When the other party was told. By default, today.")
    use_breaks = serializers.BooleanField(default=True, help_text="If false, it runs past any break date to its end.")


class ReinstateInput(Input):
    ends_at = MomentOrDay(required=False)
    duration_seconds = Seconds(required=False, source="seconds", help_text="Counted from now.")


class LeaseQuery(PageQuery):
    status = Choice(Status.values, required=False)
    resource_id = Id(required=False)
    holder_id = UserId(required=False)
    manager_id = UserId(required=False)
    type = Text(64, required=False)
    external_id = ExternalId()
    ending_within_seconds = Seconds(required=False, help_text="Leases that have not ended, and will by then.")
    ends_after = Instant(required=False, source="ends_at__gt")
    ends_before = Instant(required=False, source="ends_at__lte", help_text="At or before.")
    cancel_by_from = serializers.DateField(required=False, source="cancel_by__gte", help_text="On or after.")
    cancel_by_until = serializers.DateField(required=False, source="cancel_by__lte", help_text="On or before.")
    decision = Choice({"none": "", **{name: name for name in Decision.values}}, required=False)


class TermOutput(Output):
    status = serializers.SerializerMethodField()
    starts_at = serializers.DateTimeField(allow_null=True)
    ends_at = serializers.DateTimeField(allow_null=True)
    grace_until = serializers.DateTimeField(allow_null=True)
    fencing_token = serializers.IntegerField(allow_null=True)
    awaiting_cleanup = serializers.SerializerMethodField(help_text="Its term has begun, but it may not be used yet.")

    @extend_schema_field(serializers.ChoiceField(Status.values))
    def get_status(self, lease: Lease) -> str:
        return str(lease.shown_status(timezone.now()))

    def get_awaiting_cleanup(self, lease: Lease) -> bool:
        return lease.awaits_cleanup(timezone.now())


class LeaseStatusReportOutput(TermOutput):
    id = serializers.UUIDField()
    seconds_left = serializers.SerializerMethodField()

    def get_seconds_left(self, lease: Lease) -> int | None:
        if lease.ended_at:
            return 0
        return max(0, int((lease.ends_at - timezone.now()).total_seconds())) if lease.ends_at else None


class LeaseOutput(RecordOutput, TermOutput, RentOutput):
    resource_id = serializers.UUIDField()
    holder_id = serializers.UUIDField(allow_null=True)
    manager_id = serializers.UUIDField(allow_null=True)
    policy_id = serializers.UUIDField(allow_null=True)
    reserved_until = serializers.DateTimeField(allow_null=True)
    first_day = serializers.DateField(allow_null=True, help_text="For a term of whole days.")
    last_day = serializers.DateField(allow_null=True, help_text="For a term of whole days.")
    timezone = serializers.CharField(source="zone.key")
    ended_at = serializers.SerializerMethodField()
    auto_renewals = serializers.IntegerField()
    term = Period("The first term, if it was given as one.")
    renewal_term = Period()
    auto_renew = serializers.BooleanField()
    notice_period = Period()
    breaks = BreakOutput(many=True)
    cancel_by = serializers.DateField(allow_null=True, help_text="The last day to give notice for a break or the end.")
    decision = serializers.SerializerMethodField()
    notice_given_on = serializers.DateField(allow_null=True)
    type = serializers.CharField()
    amount = Amount()
    currency = serializers.CharField()
    cancel_reason = serializers.CharField(required=False, help_text=STAFF_ONLY)
    notes = serializers.CharField(required=False, help_text=STAFF_ONLY)
    metadata = serializers.DictField(required=False, help_text=STAFF_ONLY)

    @extend_schema_field(serializers.ChoiceField(Decision.values, allow_null=True))
    def get_decision(self, lease: Lease) -> str | None:
        return lease.decision or None

    def get_ended_at(self, lease: Lease) -> datetime | None:
        return lease.ended_at or (lease.expires_at if lease.is_over(timezone.now()) else None)


class LeaseEventOutput(Output):
    id = serializers.UUIDField()
    type = serializers.ChoiceField(EventType.values)
    at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField(allow_null=True)
    fencing_token = serializers.IntegerField(allow_null=True)
    actor = serializers.CharField(source="actor_name", required=False, help_text=STAFF_ONLY)
    details = serializers.DictField(required=False, help_text=STAFF_ONLY)


class CurrencyBalanceOutput(Output):
    currency = serializers.CharField()
    owed = Amount(
        allow_null=False, help_text="What is left of pending and failed payments, whether or not they are due yet."
    )
    overdue = Amount(allow_null=False, help_text="The part of that which is past its due date.")
    paid = Amount(allow_null=False, help_text="")
    refunded = Amount(allow_null=False, help_text="")


class BalanceOutput(Output):
    balances = CurrencyBalanceOutput(many=True)
