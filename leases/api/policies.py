from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.fallback import fallback_field
from accounts.api.groups import GroupKey
from accounts.auth.scopes import Scope
from accounts.channels import CHANNELS
from accounts.services.groups import MAX_NAMED_GROUPS
from core import records
from core.api.fields import Choice, ExternalId, Many, Text, UserId
from core.api.pagination import PageQuery, paginate
from core.api.records import RecordViewSet, record_operations
from core.api.serializers import Input, RecordOutput
from core.errors import Problem
from leases.api.fields import Period, Seconds
from leases.models import NoticePolicy
from leases.models.policies import default_channels
from leases.scheduling.silence import policy_warnings
from leases.selectors import find_policy
from leases.services import policies

SECOND = "Also gets the last notice of a deadline on which nobody has decided."


class Setting(Seconds):
    def __init__(self, help_text: str) -> None:
        super().__init__(min_value=0, allow_null=True, default=None, help_text=help_text)


class PolicySettings(serializers.Serializer[Any]):
    """The fields that go out as they come in."""

    name = Text(200, help_text="Unique, whatever its letter case.")
    notice_seconds = Many(Seconds(), policies.MAX_NOTICES, default=list, help_text="How long before the end to warn.")
    notice_before = Many(
        Period(allow_blank=False), policies.MAX_NOTICES, default=list, help_text="More notices, in calendar units."
    )
    fit_to_term = serializers.BooleanField(
        default=False, help_text="Send only the three earliest notices that fall in the second half of the term."
    )
    send_hour = serializers.IntegerField(min_value=0, max_value=23, default=9, help_text="For whole-day leases.")
    working_days = Choice(
        ["before"],
        allow_blank=True,
        default="",
        help_text="`before` sends a day off's notice on the working day before.",
    )
    notify_at_expiry = serializers.BooleanField(default=True)
    notify_holder = serializers.BooleanField(default=True)
    notify_manager = serializers.BooleanField(default=True)
    channels = Many(
        Choice(CHANNELS), 10, unique=True, default=default_channels, help_text="With none, each user's own choice."
    )
    fallback = fallback_field()
    notice_template = Text(100, allow_blank=True, default="")
    grace_template = Text(100, allow_blank=True, default="")
    expiry_template = Text(100, allow_blank=True, default="")
    overdue_template = Text(100, allow_blank=True, default="")
    payment_due_template = Text(100, allow_blank=True, default="")
    payment_reminder_days = Many(
        serializers.IntegerField(), policies.MAX_NOTICES, default=list, help_text="Before a due date. 0 is on the day."
    )
    overdue_repeat_days = serializers.IntegerField(min_value=0, max_value=3660, default=7, help_text="0 sends it once.")
    min_term_seconds = Setting("The shortest term.")
    max_term_seconds = Setting("The longest term, extensions included.")
    grace_seconds = Setting(
        "How long after its end a lease can still be extended. On an exclusive resource, the next lease's"
        " start cuts it short."
    )
    renewal_term = Period("What each automatic renewal adds, in place of `auto_renew_seconds`.", default="")
    auto_renew_seconds = Setting("What each automatic renewal adds.")
    auto_renew_ahead_seconds = Setting("How long before the end it renews. By default, a tenth of a renewal.")
    auto_renew_limit = serializers.IntegerField(min_value=0, max_value=10**9, allow_null=True, default=None)
    also_notify_groups = Many(GroupKey(), MAX_NAMED_GROUPS, default=list, help_text="The keys of groups to tell.")
    escalate_to_group = GroupKey(allow_blank=True, default="", help_text=SECOND)
    max_leases_per_holder = serializers.IntegerField(
        min_value=1,
        max_value=10**6,
        allow_null=True,
        default=None,
        help_text="At any one moment, under this policy. Lowering it ends no lease.",
    )
    book_ahead_seconds = Setting("How far ahead a lease may start.")
    refuse_extensions_while_others_wait = serializers.BooleanField(
        default=False,
        help_text="In the pool's queue. It also refuses automatic renewals, and heartbeats beyond the reserved time.",
    )
    holder_can_book = serializers.BooleanField(default=False)
    holder_can_extend = serializers.BooleanField(default=False)
    holder_can_release = serializers.BooleanField(default=False)
    link_extension_seconds = Setting("What the link in a holder's notice adds. Needs `holder_can_extend`.")


class NoticePolicyInput(Input, PolicySettings):
    is_default = serializers.BooleanField(required=False, help_text="True takes the place of the present default.")
    also_notify_ids = Many(UserId(), policies.MAX_NAMED_USERS, unique=True, default=list)
    escalate_to_id = UserId(allow_null=True, default=None, help_text=SECOND)
    external_id = ExternalId()


class NoticePolicyQuery(PageQuery):
    name = Text(200, required=False, help_text="In any letter case. A policy's former name finds it too.")
    is_default = serializers.BooleanField(required=False)


class NoticePolicyOutput(RecordOutput, PolicySettings):
    is_default = serializers.BooleanField()
    escalate_to_id = serializers.UUIDField(allow_null=True, help_text=SECOND)
    also_notify_ids = serializers.SerializerMethodField()

    def get_also_notify_ids(self, policy: NoticePolicy) -> list[UUID]:
        return [user.id for user in policy.also_notify.all()]


class PolicyViewSet(RecordViewSet[NoticePolicy]):
    operations = record_operations(
        read=Scope.LEASE_READ,
        write=Scope.LEASE_ADMIN,
        own=[],
        body=NoticePolicyInput,
        query=NoticePolicyQuery,
        response=NoticePolicyOutput,
    )

    def visible(self) -> QuerySet[NoticePolicy]:
        return NoticePolicy.objects.filter(deleted_at=None).prefetch_related("also_notify")

    def create_many(self, items: Sequence[dict[str, Any] | Problem]) -> Sequence[NoticePolicy | Problem]:
        return records.attempt_each(items, lambda values: policies.create_policy(values, actor=self.actor))

    def change(self, record: NoticePolicy, values: dict[str, Any]) -> NoticePolicy:
        return policies.update_policy(record.id, values, actor=self.actor)

    def warnings_for(self, saved: Sequence[NoticePolicy]) -> Mapping[UUID, Sequence[str]]:
        warnings = policy_warnings(saved)
        if self.actor.can(Scope.USER_READ):
            return warnings
        return {key: ["A group that it names will reach nobody."] for key in warnings}

    def remove(self, record: NoticePolicy) -> None:
        policies.delete_policy(record.id, actor=self.actor)

    def list(self, request: Request) -> dict[str, Any]:
        """List them, newest first."""
        rows = self.visible()
        if name := self.query.pop("name", None):
            rows = rows.filter(id=policy.id) if (policy := find_policy(name)) else rows.none()
        return paginate(rows, self.query)
