from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from rest_framework import serializers

from accounts import services, tokens
from accounts.addresses import address_hash, clean_phone, shown_slack
from accounts.api.auth import TokenOutput
from accounts.models import Device, User
from accounts.scopes import Role, Scope
from accounts.selectors import named_user, visible_users
from core import records
from core.api.inputs import Choice, ExternalId, Input, JsonObject, Text, Zone
from core.api.outputs import RecordOutput
from core.api.pagination import PageQuery, paginate
from core.api.records import RecordViewSet, record_operations
from core.api.views import Operation, action
from core.errors import Problem

ROLES = {"none": "", **{role: role for role in Role.values}}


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
    password = Text(services.LONGEST_PASSWORD, required=False, trim_whitespace=False, help_text="Needs `user:admin`.")
    role = Choice(ROLES, required=False, help_text="Needs `user:admin`.")


def _phone_hash(text: str) -> str:
    return str(address_hash(clean_phone("+" + text.removeprefix("+"))))  # In a query string, a bare + is a space.


class UserQuery(PageQuery):
    external_id = ExternalId()
    email = Text(254, required=False, source="email_hash", clean=lambda text: str(address_hash(text)))
    phone = Text(32, required=False, source="phone_hash", clean=_phone_hash, help_text="With its country code.")
    role = Choice(ROLES, required=False)
    is_active = serializers.BooleanField(required=False)
    has_devices = serializers.BooleanField(required=False, help_text="Whether a push message can reach them.")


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
        return shown_slack(user.slack)

    def get_role(self, user: User) -> str:
        return user.role or "none"


class UserViewSet(RecordViewSet[User]):
    takes_back = True
    lookup_value_converter = "user"
    operations = record_operations(
        read=Scope.USER_READ,
        write=Scope.USER_WRITE,
        own=["retrieve", "partial_update"],
        body=UserInput,
        query=UserQuery,
        response=UserOutput,
    )
    operations["create"] = replace(operations["create"], other_status=200)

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

    def list(self, request: HttpRequest) -> dict[str, Any]:
        """List users, newest first, or find them by email address, phone number or external id."""
        users = self.visible()
        if "has_devices" in self.query:
            users = users.alias(has_devices=Exists(Device.objects.filter(user=OuterRef("id"), retired_at=None)))
        return paginate(users, self.query, self.render)

    def create(self, request: HttpRequest) -> HttpResponse:
        """Create a user. Where the external_id is known, the answer is 200 and that user, unchanged."""
        user, is_new = records.only(services.ensure_users([self.body], actor=self.actor))
        return self.respond(user, 201 if is_new else 200)

    @action(detail=False, methods=["post"])
    def bulk(self, request: HttpRequest) -> dict[str, Any]:
        """Create up to 1,000. Each item has its own result, in order: 200 where its external_id is known."""
        items = records.attempt_each(self.body["items"], UserInput.parse)
        results = [
            self.bulk_result(result)
            if isinstance(result, Problem)
            else {"status": 201 if result[1] else 200, "id": result[0].id}
            for result in services.ensure_users(items, actor=self.actor)
        ]
        return {"results": results}

    @action(detail=True, methods=["post"])
    @Operation(Scope.USER_TOKEN, response=TokenOutput)
    def token(self, request: HttpRequest, id: UUID) -> dict[str, Any]:
        """Mint a short-lived token for this user's own data, to hand to their browser."""
        access = tokens.mint_token(self.find(id).id, actor=self.actor)
        return {"access": access, "expires_in": tokens.EXPIRES_IN}
