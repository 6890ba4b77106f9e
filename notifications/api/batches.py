from collections.abc import Iterator
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.groups import GroupKey
from accounts.auth.scopes import Scope
from accounts.channels import CHANNELS
from accounts.selectors.groups import all_member_ids, group_names
from core.api.fields import Choice, JsonObject, Many, UserId, Warnings
from core.api.operations import Operation, action
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from core.errors import Invalid
from notifications.api.serializers import MessageInput, as_draft
from notifications.models import Batch
from notifications.outbox.groups import ANYONE
from notifications.services import fanout


class BatchRecipient(Input):
    user_id = UserId()
    template_variables = JsonObject(help_text="These go on top of the shared ones.")


class BatchInput(MessageInput):
    user_ids = Many(UserId(), fanout.MAX_USERS, default=list)
    recipients = Many(BatchRecipient(), fanout.MAX_USERS, default=list, help_text="Users with variables of their own.")
    group = GroupKey(required=False, help_text="The key of a group. Its active members get the message too.")
    exclude_user_ids = Many(
        UserId(),
        fanout.MAX_USERS,
        default=list,
        help_text="Users to leave out, such as whoever caused the event.",
    )
    channels = Many(
        Choice(CHANNELS),
        10,
        unique=True,
        default=list,
        help_text=(
            "By default, each user's preferred ones. Those are the ones that they want and have an address "
            "for, and that have a provider."
        ),
    )


class BatchOutput(Output):
    id = serializers.UUIDField()
    status = serializers.CharField(help_text="expanding, sending, completed or cancelled.")
    users = serializers.IntegerField()
    users_waiting = serializers.IntegerField(help_text="Users whose notifications have not been written yet.")
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Its notifications, by status.")
    created_at = serializers.DateTimeField()
    warnings = Warnings()


def describe(batch: Batch) -> dict[str, Any]:
    return {"id": batch.id, "users": batch.users, "created_at": batch.created_at, **fanout.progress(batch)}


class BatchViewSet(ApiViewSet):
    def visible(self) -> QuerySet[Batch]:
        return Batch.objects.all()

    @Operation(Scope.NOTIFICATION_SEND, body=BatchInput, response=BatchOutput, status=202, large=True)
    def create(self, request: Request) -> dict[str, Any]:
        """Send one message to a group, or to up to 100,000 listed users. A user who is listed twice gets it once."""
        recipients: dict[UUID, Any] = {user_id: {} for user_id in self.body["user_ids"]}
        recipients |= {each["user_id"]: each["template_variables"] for each in self.body["recipients"]}
        key = self.body.get("group")
        if not (recipients or key) or len(recipients) > fanout.MAX_USERS:
            raise Invalid(f"Give from 1 to {fanout.MAX_USERS:,} users, or a group.", field="user_ids")
        names = group_names([key]) if key else {}
        if key and not names:
            raise Invalid(f"There is no group {key}.", field="group")
        excluded = set(self.body["exclude_user_ids"])
        recipients = {user_id: own for user_id, own in recipients.items() if user_id not in excluded}

        def members() -> Iterator[UUID]:
            return (user_id for user_id in all_member_ids(names) if user_id not in excluded)

        draft = as_draft(self.body, self.actor, user_id=ANYONE, channels=self.body["channels"])
        batch = fanout.create_batch(
            draft, recipients, actor=self.actor, further=members(), group_name=names.get(key or "", "")
        )
        warnings = fanout.warnings_about(draft, chain(recipients, members()))
        return describe(batch) | ({"warnings": warnings} if warnings else {})

    @Operation(Scope.NOTIFICATION_READ, response=BatchOutput)
    def retrieve(self, request: Request, id: UUID) -> dict[str, Any]:
        """Get a batch's live counts."""
        return describe(self.get_object())

    @action(detail=True, methods=["post"])
    @Operation(Scope.NOTIFICATION_SEND, response=BatchOutput)
    def cancel(self, request: Request, id: UUID) -> dict[str, Any]:
        """Stop a batch, and withdraw what has not gone yet. One that has gone stays `completed`, with a warning."""
        batch, _, warning = fanout.cancel_batch(id, actor=self.actor)
        return describe(batch) | ({"warnings": [warning]} if warning else {})
