from typing import Any
from uuid import UUID

from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.views import UserDetailViewSet
from accounts.auth.scopes import Scope
from core.api.fields import Text
from core.api.operations import Operation, action
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from leases.pools.members.access import issue_member_link
from leases.pools.overview import overviews
from leases.selectors import visible_resources


class PoolQuery(Input):
    resource_type = Text(64, required=False, source="type")


class PoolOutput(Output):
    resource_type = serializers.CharField()
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="How many are `free`, `in_use`, in `cleanup` or `out_of_service`."
    )
    waiting = serializers.IntegerField()
    min_term_seconds = serializers.IntegerField(allow_null=True, help_text="The least that any of its policies allows.")
    max_term_seconds = serializers.IntegerField(allow_null=True, help_text="The most that any of its policies allows.")


class PoolsOutput(Output):
    pools = PoolOutput(many=True)


class PoolViewSet(ApiViewSet):
    @Operation(Scope.LEASE_READ, own=True, query=PoolQuery, response=PoolsOutput)
    def list(self, request: Request) -> dict[str, Any]:
        """See how busy each pool is. Without the scope, only resources that you hold or may book count."""
        return {
            "pools": overviews(visible_resources(self.actor, Scope.LEASE_READ).filter(**self.query), timezone.now())
        }


class MemberLinkOutput(Output):
    url = serializers.URLField(help_text="Whoever has it can ask, extend and release as this user.")
    expires_at = serializers.DateTimeField()


class MemberLinkViewSet(UserDetailViewSet):
    @action(detail=True, methods=["post"], url_path="pools/link")
    @Operation(Scope.LEASE_WRITE, response=MemberLinkOutput)
    def pools_link(self, request: Request, id: UUID) -> dict[str, Any]:
        """Get a link to a user's self-service page. You also need `lease:read`."""
        return issue_member_link(self.get_object().id, actor=self.actor)._asdict()
