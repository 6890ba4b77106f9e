from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.fallback import FallbackStep, fallback_field
from accounts.auth.scopes import Scope
from accounts.channels import CHANNELS
from accounts.models import Category
from accounts.services import categories as services
from core.api.fields import Choice, Many, Text
from core.api.operations import Operation
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from core.errors import Invalid


class CategoryInput(Input):
    key = Text(64, clean=str.lower, help_text="What messages and preferences name it by. It cannot change.")
    name = Text(100)
    description = Text(300, allow_blank=True, default="")
    required = serializers.BooleanField(  # type: ignore[assignment]
        default=False, help_text="Users cannot opt out of it, mute it or digest it. Quiet hours still apply."
    )
    channels_off = Many(Choice(CHANNELS), 20, unique=True, default=list, help_text="Off until a user opts in.")
    send_anyway = serializers.BooleanField(
        default=False, help_text="Where quiet hours would make a message too late, send it in place of skipping it."
    )
    fallback = fallback_field(default=list, help_text="For messages that name no fallback of their own.")
    from_email = Text(320, allow_blank=True, default="", help_text="In place of the provider's From address.")


class KeyedCategoryInput(CategoryInput):
    key = Text(64, clean=str.lower, required=False, help_text="If it is sent, it must be the one in the path.")


class CategoryOutput(Output):
    key = serializers.CharField()
    name = serializers.CharField()
    description = serializers.CharField()
    required = serializers.BooleanField()  # type: ignore[assignment]
    channels_off = serializers.ListField(child=Choice(CHANNELS))
    send_anyway = serializers.BooleanField()
    fallback = FallbackStep(many=True)
    from_email = serializers.CharField()
    built_in = serializers.SerializerMethodField()

    def get_built_in(self, category: Category) -> bool:
        return services.is_built_in(category)


class CategoryViewSet(ApiViewSet):
    lookup_url_kwarg = lookup_field = "key"
    lookup_value_converter = "str"

    def find_object(self) -> Category:
        return services.find_category(self.kwargs["key"], Category.objects.all())

    @Operation(Scope.USER_READ, own=True, response=CategoryOutput, paged=True)
    def list(self, request: Request) -> dict[str, Any]:
        """List every category, by key, on one page."""
        return {"results": Category.objects.order_by("key"), "next_cursor": None}

    @Operation(Scope.NOTIFICATION_ADMIN, body=CategoryInput, response=CategoryOutput, status=201)
    def create(self, request: Request) -> Category:
        """Create a category."""
        return services.create_category(self.body, actor=self.actor)

    @Operation(Scope.USER_READ, own=True, response=CategoryOutput)
    def retrieve(self, request: Request, key: str) -> Any:
        """Get a category."""
        return self.get_object()

    @Operation(Scope.NOTIFICATION_ADMIN, body=KeyedCategoryInput, response=CategoryOutput, other_status=201)
    def update(self, request: Request, key: str) -> Response:
        """Create or replace a category. Fields that are left out return to their defaults."""
        if self.body.setdefault("key", key.lower()) != key.lower():
            raise Invalid("The key in the body is not the one in the path.", field="key")
        category, is_new = services.put_category(self.body, actor=self.actor)
        return self.respond(category, 201 if is_new else 200)

    @Operation(Scope.NOTIFICATION_ADMIN, body=CategoryInput, response=CategoryOutput)
    def partial_update(self, request: Request, key: str) -> Category:
        """Change the fields that are sent."""
        return services.update_category(key, self.body, actor=self.actor)

    @Operation(Scope.NOTIFICATION_ADMIN)
    def destroy(self, request: Request, key: str) -> None:
        """Delete a category. One that is built in or in use gives 409."""
        services.delete_category(key, actor=self.actor)
