from typing import Any
from uuid import UUID

import orjson
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request

from accounts.auth.scopes import Scope
from core.api.fields import Choice, Many, Text
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, paginate
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from notifications.api.serializers import DeliveryOutput
from notifications.models import Notification, WebhookEndpoint
from notifications.states import Status
from notifications.webhooks import events, services


class WebhookInput(Input):
    url = Text(2000)
    name = Text(200, allow_blank=True, default="")
    event_types = Many(Text(100), 100, unique=True, default=list, help_text="Such as `lease.*`. Empty for all.")
    is_active = serializers.BooleanField(default=True, help_text="An answer of 410 sets this to false.")


class WebhookOutput(Output):
    id = serializers.UUIDField()
    name = serializers.CharField()
    url = serializers.CharField()
    event_types = serializers.ListField(child=serializers.CharField())
    is_active = serializers.BooleanField()
    failing_since = serializers.DateTimeField(allow_null=True, help_text="Null unless its latest delivery failed.")
    last_error = serializers.CharField(help_text="The status of that answer, or why there was none.")
    rotated_at = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()


class WebhookSecretOutput(WebhookOutput):
    secret = serializers.CharField(help_text="It is shown only this once.")


class EventTypesOutput(Output):
    event_types = serializers.ListField(child=serializers.CharField())


class WebhookDeliveryQuery(PageQuery):
    status = Choice(Status.values, required=False)
    event_id = Text(255, required=False)


class WebhookDeliveryOutput(DeliveryOutput):
    event = serializers.SerializerMethodField()
    log = serializers.ListField(child=serializers.DictField(), help_text="Each failed attempt, with the answer.")

    def get_event(self, row: Notification) -> dict[str, Any]:
        return dict(orjson.loads(row.content.get("text", "{}")))


class WebhookViewSet(ApiViewSet):
    def visible(self) -> QuerySet[WebhookEndpoint]:
        return WebhookEndpoint.objects.all()

    @Operation(Scope.SYSTEM_ADMIN, query=PageQuery, response=WebhookOutput, paged=True)
    def list(self, request: Request) -> dict[str, Any]:
        """List webhooks, newest first."""
        return paginate(self.visible(), self.query)

    @Operation(Scope.SYSTEM_ADMIN, body=WebhookInput, response=WebhookSecretOutput, status=201)
    def create(self, request: Request) -> WebhookEndpoint:
        """Create a webhook, and get the secret that its events are signed with."""
        return services.create_endpoint(self.body, actor=self.actor)

    @Operation(Scope.SYSTEM_ADMIN, response=WebhookOutput)
    def retrieve(self, request: Request, id: UUID) -> Any:
        """Get a webhook."""
        return self.get_object()

    @Operation(Scope.SYSTEM_ADMIN, body=WebhookInput, response=WebhookOutput)
    def partial_update(self, request: Request, id: UUID) -> WebhookEndpoint:
        """Change the fields that are sent. `is_active` switches it on again."""
        return services.update_endpoint(id, self.body, actor=self.actor)

    @Operation(Scope.SYSTEM_ADMIN)
    def destroy(self, request: Request, id: UUID) -> None:
        """Delete a webhook, and cancel its waiting deliveries."""
        services.delete_endpoint(id, actor=self.actor)

    @action(detail=False, url_path="event-types")
    @Operation(Scope.SYSTEM_ADMIN, response=EventTypesOutput)
    def event_types(self, request: Request) -> dict[str, Any]:
        """List the events that a webhook can ask for."""
        return {"event_types": events.event_types()}

    @action(detail=True, methods=["post"], url_path="rotate-secret")
    @Operation(Scope.SYSTEM_ADMIN, response=WebhookSecretOutput)
    def rotate_secret(self, request: Request, id: UUID) -> WebhookEndpoint:
        """Get a new secret. For 24 hours, events are signed with the old one too."""
        return services.rotate_secret(id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.SYSTEM_ADMIN, response=WebhookDeliveryOutput, status=202)
    def test(self, request: Request, id: UUID) -> Notification:
        """Send a `webhook.test` event, whatever the filter says."""
        return services.send_test(id, actor=self.actor)

    @action(detail=True)
    @Operation(Scope.SYSTEM_ADMIN, query=WebhookDeliveryQuery, response=WebhookDeliveryOutput, paged=True, replica=True)
    def deliveries(self, request: Request, id: UUID) -> dict[str, Any]:
        """List its deliveries, newest first."""
        return paginate(services.deliveries(self.get_object().id), self.query)

    @action(detail=True, methods=["post"], url_path="deliveries/<uuid:delivery_id>/replay")
    @Operation(Scope.SYSTEM_ADMIN, response=WebhookDeliveryOutput, status=202)
    def replay(self, request: Request, id: UUID, delivery_id: UUID) -> Notification:
        """Send an event again. Unless the delivery had failed, this makes a new one.

        A new delivery has a new `webhook-id` header, and the same event `id`.
        """
        return services.replay(id, delivery_id, actor=self.actor)
