from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request

from accounts.auth import api_keys
from accounts.auth.scopes import Scope
from accounts.models import ApiKey
from core.actors import EVERY_SCOPE
from core.api.fields import Choice, Instant, Many, Text
from core.api.operations import Operation
from core.api.pagination import PageQuery, paginate
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet


class ApiKeyInput(Input):
    name = Text(200)
    scopes = Many(Choice([*Scope.values, EVERY_SCOPE]), 100, unique=True, allow_empty=False)
    expires_at = Instant(required=False, allow_null=True)
    rate_limit = serializers.IntegerField(
        min_value=1,
        max_value=api_keys.HIGHEST_RATE,
        required=False,
        allow_null=True,
        help_text="Requests a minute, over all routes. By default there is no limit.",
    )
    requires_signature = serializers.BooleanField(
        default=False,
        help_text=(
            "It signs requests (RFC 9421), and is never sent. `keyid` is its `id`, and requests that are "
            "otherwise the same need a `nonce`."
        ),
    )


class ApiKeyOutput(Output):
    id = serializers.UUIDField()
    name = serializers.CharField()
    prefix = serializers.CharField(help_text="The key's first characters.")
    scopes = serializers.ListField(child=serializers.CharField())
    rate_limit = serializers.IntegerField(allow_null=True)
    requires_signature = serializers.BooleanField()
    owner_id = serializers.UUIDField(allow_null=True, help_text="The key works only while this user has its scopes.")
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField(allow_null=True)
    last_used_at = serializers.DateTimeField(allow_null=True, help_text="To the minute.")
    revoked_at = serializers.DateTimeField(allow_null=True)


class NewApiKeyOutput(ApiKeyOutput):
    key = serializers.CharField(help_text="Keep it safe. It cannot be shown again.")


class ApiKeyViewSet(ApiViewSet):
    def visible(self) -> QuerySet[ApiKey]:
        return ApiKey.objects.all()

    @Operation(Scope.SYSTEM_ADMIN, query=PageQuery, response=ApiKeyOutput, paged=True)
    def list(self, request: Request) -> dict[str, Any]:
        """List API keys, newest first."""
        return paginate(self.visible(), self.query)

    @Operation(Scope.SYSTEM_ADMIN, body=ApiKeyInput, response=NewApiKeyOutput, status=201)
    def create(self, request: Request) -> dict[str, Any]:
        """Create an API key, with no more rights than your own."""
        key, secret = api_keys.create_api_key(**self.body, actor=self.actor)
        return {name: getattr(key, name) for name in map(str, ApiKeyOutput().fields)} | {"key": secret}

    @Operation(Scope.SYSTEM_ADMIN, response=ApiKeyOutput)
    def retrieve(self, request: Request, id: UUID) -> Any:
        """Get an API key's details."""
        return self.get_object()

    @Operation(Scope.SYSTEM_ADMIN)
    def destroy(self, request: Request, id: UUID) -> None:
        """Revoke an API key, at once and for good. Its record stays.

        The keys that it made go on working, so that a key can make its own replacement.
        """
        api_keys.revoke_api_key(id, actor=self.actor)
