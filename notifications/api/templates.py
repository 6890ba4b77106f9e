from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.auth.scopes import Scope
from accounts.channels import CHANNELS
from accounts.services.organisation import load_organisation
from core import records
from core.api.fields import Choice, JsonObject, Locale, Text
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, paginate
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet
from core.errors import Invalid
from notifications.api.serializers import VARIABLES_BYTES
from notifications.models.templates import MAX_HTML_LENGTH, MAX_SUBJECT_LENGTH, MAX_TEXT_LENGTH, MessageTemplate
from notifications.templating import editing
from notifications.templating.library import choose

CHANNEL_OR_ANY = {"any": "", **{channel: channel for channel in CHANNELS}}


class TemplateInput(Input):
    name = Text(100)
    channel = Choice(CHANNEL_OR_ANY, default="", help_text="`any` serves each channel with no version of its own.")
    locale = Locale(default="", help_text="A BCP 47 tag. Empty serves each language with no version of its own.")
    description = Text(500, allow_blank=True, default="")
    subject = Text(MAX_SUBJECT_LENGTH, allow_blank=True, default="")
    content = Text(MAX_TEXT_LENGTH, allow_blank=True, default="")
    html = Text(MAX_HTML_LENGTH, allow_blank=True, default="", help_text="Optional, for email. Variables are escaped.")


class NamedTemplateInput(TemplateInput):
    name = Text(100, required=False, help_text="If it is sent, it must be the one in the path.")


class VersionQuery(Input):
    channel = Choice(CHANNEL_OR_ANY, required=False)
    locale = Locale(required=False)


class TemplateQuery(VersionQuery, PageQuery):
    name = Text(100, required=False)


class TemplateOutput(Output):
    id = serializers.UUIDField()
    name = serializers.CharField()
    channel = serializers.SerializerMethodField()
    locale = serializers.CharField()
    description = serializers.CharField()
    subject = serializers.CharField()
    content = serializers.CharField()
    html = serializers.CharField()
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()

    def get_channel(self, template: MessageTemplate) -> str:
        return template.channel or "any"


class TemplatePreviewInput(Input):
    template_variables = JsonObject(VARIABLES_BYTES)
    locale = Locale(default="", help_text="The reader's. It is the template's own by default.")


class TemplatePreviewOutput(Output):
    subject = serializers.CharField()
    content = serializers.CharField()
    html = serializers.CharField()


class TemplateViewSet(ApiViewSet):
    def visible(self) -> QuerySet[MessageTemplate]:
        return editing.live_templates()

    @Operation(Scope.NOTIFICATION_READ, query=TemplateQuery, response=TemplateOutput, paged=True)
    def list(self, request: Request) -> dict[str, Any]:
        """List templates, newest first."""
        return paginate(self.visible(), self.query)

    @Operation(Scope.NOTIFICATION_ADMIN, body=TemplateInput, response=TemplateOutput, status=201)
    def create(self, request: Request) -> MessageTemplate:
        """Create a template."""
        return editing.create_template(self.body, actor=self.actor)

    @Operation(Scope.NOTIFICATION_READ, response=TemplateOutput)
    def retrieve(self, request: Request, id: UUID) -> Any:
        """Get a template."""
        return self.get_object()

    @action(detail=False, url_path="name/<str:name>")
    @Operation(Scope.NOTIFICATION_READ, query=VersionQuery, response=TemplateOutput)
    def retrieve_by_name(self, request: Request, name: str) -> MessageTemplate:
        """Get a template by name. With `channel` and `locale`, it is the one that would be used there."""
        named = self.visible().filter(name=name if editing.NAME.fullmatch(name) else "")
        if channel := self.query.get("channel"):
            named = named.filter(channel__in=[channel, ""])
        first = records.fetch(named, id__in=named.order_by("channel").values("id")[:1])
        locales = (self.query.get("locale", ""), load_organisation().locale or "en")
        template, _ = choose(list(named), channel or first.channel, locales)
        self.check_object_permissions(request, template)
        return template

    @retrieve_by_name.mapping.put
    @Operation(Scope.NOTIFICATION_ADMIN, body=NamedTemplateInput, response=TemplateOutput, other_status=201)
    def put_by_name(self, request: Request, name: str) -> Response:
        """Create or replace a template by name. The body's `channel` and `locale` say which version it is."""
        if self.body.setdefault("name", name) != name:
            raise Invalid("The name in the body is not the one in the path.", field="name")
        for field in ("channel", "locale"):
            if field in request.query_params:  # As for reading. Passing over it would replace another version.
                raise Invalid(f"Give the {field} in the body, and not in the address.", field=field)
        template, is_new = editing.put_template(self.body, actor=self.actor)
        if not is_new:
            self.check_object_permissions(request, template)  # A refusal undoes the change.
        return self.respond(template, 201 if is_new else 200)

    @Operation(Scope.NOTIFICATION_ADMIN, body=TemplateInput, response=TemplateOutput)
    def update(self, request: Request, id: UUID) -> MessageTemplate:
        """Replace a template. Messages that already wait keep their wording."""
        return editing.update_template(id, self.body, actor=self.actor)

    @Operation(Scope.NOTIFICATION_ADMIN, body=TemplateInput, response=TemplateOutput)
    def partial_update(self, request: Request, id: UUID) -> MessageTemplate:
        """Change the fields that are sent."""
        return editing.update_template(id, self.body, actor=self.actor)

    @Operation(Scope.NOTIFICATION_ADMIN)
    def destroy(self, request: Request, id: UUID) -> None:
        """Delete a template. Its name can then be used again.

        One that is built in or in use is refused.
        """
        editing.delete_template(id, actor=self.actor)

    @action(detail=True, methods=["post"])
    @Operation(Scope.NOTIFICATION_READ, body=TemplatePreviewInput, response=TemplatePreviewOutput, writes=False)
    def preview(self, request: Request, id: UUID) -> dict[str, Any]:
        """Fill in a template, and send nothing."""
        shown = editing.preview(self.get_object(), self.body["template_variables"], self.body["locale"])
        return {"subject": shown["subject"], "content": shown["text"], "html": shown["html"]}
