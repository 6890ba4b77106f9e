from collections import Counter
from typing import Any
from uuid import UUID

from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.views import AnyUserViewSet
from accounts.auth.scopes import Scope
from accounts.cover.handing_over import begin_hand_over, left_behind, move_all
from accounts.cover.responsibilities import Responsibility, count_responsibilities, describe
from core.api.fields import UserId
from core.api.operations import Operation, action
from core.api.serializers import Input, Output
from core.registry import registered


class HandOverInput(Input):
    to_id = UserId(help_text="Who takes over.")
    include_held = serializers.BooleanField(
        default=False, help_text="Also make them the holder of this user's running leases, with what is owed on those."
    )


class HandOverOutput(Output):
    from_id = serializers.UUIDField()
    to_id = serializers.UUIDField()
    moved = serializers.DictField(child=serializers.IntegerField(), help_text="How many of each kind.")
    warnings = serializers.ListField(child=serializers.CharField(), help_text="What did not move, and why.")


def unattended(user_id: UUID) -> list[str]:
    """The warning for a caller who has just deactivated or deleted this user."""
    if counts := count_responsibilities(user_id):
        return [f"They still have {describe(counts)}. POST /users/{user_id}/hand-over gives all that to someone else."]
    return []


class HandOverViewSet(AnyUserViewSet):
    @action(detail=True, methods=["post"], url_path="hand-over")
    # One transaction for the request would hold up every other write on SQLite. Repeating the call is safe as it is.
    @Operation(Scope.LEASE_WRITE, body=HandOverInput, response=HandOverOutput, writes=False)
    def hand_over(self, request: Request, id: UUID) -> dict[str, Any]:
        """Give someone else the leases that this user manages, and their place in policies and escalations.

        Moving policies also needs `lease:admin`, escalations `reminder:write`, and the front desk `system:admin`.
        `warnings` names what stayed behind. Their own reminders, their groups and archived leases do not move.
        """
        user, to_id = self.get_object(), self.body["to_id"]
        transfer = begin_hand_over(user, to_id, actor=self.actor, with_held=self.body["include_held"])
        moved = Counter({kind.name: 0 for kind in registered(Responsibility)})
        for batch in move_all(transfer):
            moved.update(batch)
        return {"from_id": user.id, "to_id": to_id, "moved": moved, "warnings": left_behind(transfer)}
