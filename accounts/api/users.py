from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from rest_framework import serializers

from accounts import services, tokens
from accounts.models import User
from accounts.scopes import Role, Scope
from accounts.selectors import named_user, visible_users
from core.api.inputs import Choice, ExternalId, Input, JsonObject, Text, Zone
from core.api.outputs import Output, RecordOutput
from core.api.pagination import PageQuery
from core.api.records import RecordViewSet, record_operations
from core.api.views import Operation, action
from core.errors import Problem


class UserInput(Input):
    name = Text(200, allow_blank=True, default="")
    email = Text(254, allow_blank=True, default="")
    phone = Text(32, allow_blank=True, default="", help_text="With its country code.")
    slack = Text(300, allow_blank=True, default="", help_text="A member id, or an incoming webhook's URL.")
    timezone = Zone(default="")
    external_id = ExternalId()
    metadata = JsonObject()
    is_active = serializers.BooleanField(required=False)
    username = Text(150, required=False, allow_null=True, help_text="For logging in. Needs `user:admin`.")
    password = Text(1000, required=False, trim_whitespace=False, help_text="Needs `user:admin`.")
    role = Choice({"none": "", **{role: role for role in Role.values}}, required=False, help_text="Needs `user:admin`.")


class UserQuery(PageQuery):
    external_id = ExternalId()


class UserOutput(RecordOutput):
    name = serializers.CharField()
    email = serializers.CharField()
    phone = serializers.CharField()
    slack = serializers.SerializerMethodField()
    timezone = serializers.CharField(source="zone_name")
    metadata = serializers.DictField()
    is_active = serializers.BooleanField()
    username = serializers.CharField(allow_null=True)
    role = serializers.SerializerMethodField()

    def get_slack(self, user: User) -> str:
        return "(a webhook URL)" if "://" in user.slack else user.slack  # Anyone who has such a URL can post to it.

    def get_role(self, user: User) -> str:
        return user.role or "none"


class TokenOutput(Output):
    access = serializers.CharField()
    expires_in = serializers.IntegerField(help_text="Seconds.")


class UserViewSet(RecordViewSet[User]):
    lookup_value_converter = "user"
    operations = record_operations(
        read=Scope.USER_READ,
        write=Scope.USER_WRITE,
        own=["retrieve", "partial_update"],
        body=UserInput,
        query=UserQuery,
        response=UserOutput,
    )

    def visible(self) -> QuerySet[User]:
        return visible_users(self.actor, str(self.operation.scope))

    def find(self, record_id: UUID | str) -> User:
        return super().find(named_user(record_id, self.actor))

    def create_many(self, items: Sequence[dict[str, Any] | Problem]) -> Sequence[User | Problem]:
        return services.create_users(items, actor=self.actor)

    def change(self, record: User, values: dict[str, Any]) -> User:
        return services.update_user(record.id, values, actor=self.actor)

    def remove(self, record: User) -> None:
        services.delete_user(record.id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.USER_TOKEN, response=TokenOutput)
    def token(self, request: HttpRequest, id: UUID) -> dict[str, Any]:
        """Mint a short-lived token for this user's own data, to hand to their browser."""
        access = tokens.mint_token(self.find(id).id, actor=self.actor)
        return {"access": access, "expires_in": int(tokens.LIFETIME.total_seconds())}
