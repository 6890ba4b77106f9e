from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from accounts.auth.scopes import Scope
from core.admin.base import ScopedAdmin, Writes, actor_of, confirmation_page, render_page
from core.admin.display import badge
from core.errors import Problem
from notifications.models import WebhookEndpoint
from notifications.webhooks import events, services

DELIVERIES_SHOWN = 20
ROTATING = "The present secret goes on signing for one day. By then the receiver must have the new one."


class PatternsField(forms.MultipleChoiceField):
    """Ticked events. Any other pattern is left for the service to check."""

    widget = forms.CheckboxSelectMultiple

    def to_python(self, value: Any) -> list[str]:
        return list(dict.fromkeys(" ".join(value or ()).replace(",", " ").split()))

    def valid_value(self, value: str) -> bool:
        return True


def event_name(pattern: str) -> str:
    subject, _, what = pattern.partition(".")
    subject = "message" if subject == "notification" else subject
    return f"Everything about {subject}s" if what == "*" else capfirst(f"{subject} {what}".replace("_", " ").strip())


class WebhookForm(forms.ModelForm[WebhookEndpoint]):
    url = forms.CharField(
        label="URL",
        max_length=2000,
        widget=forms.TextInput(attrs={"class": "vLargeTextField"}),
        help_text="The address in your own system that Duebell tells when something happens.",
    )
    event_types = PatternsField(label="Events", required=False, help_text="With none ticked, it gets them all.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        known = events.event_types()
        patterns = {*known, *(f"{each.partition('.')[0]}.*" for each in known), *self.instance.event_types}
        field: Any = self.fields["event_types"]
        field.choices = [(pattern, event_name(pattern)) for pattern in sorted(patterns)]


@admin.register(WebhookEndpoint)
class WebhookAdmin(ScopedAdmin[WebhookEndpoint]):
    read_scope = write_scope = Scope.SYSTEM_ADMIN
    form = WebhookForm
    fields = ["name", "url", "is_active", "event_types"]
    writes = Writes(services.create_endpoint, services.update_endpoint, services.delete_endpoint)
    list_display = ["__str__", "host", "events", "state"]
    list_filter = ["is_active"]
    search_fields = ["name"]
    ordering = ["-id"]

    def host(self, endpoint: WebhookEndpoint) -> str:
        return urlsplit(endpoint.url).hostname or ""

    def events(self, endpoint: WebhookEndpoint) -> str:
        return ", ".join(map(event_name, endpoint.event_types)) or "All"

    def state(self, endpoint: WebhookEndpoint) -> str:
        if not endpoint.is_active:
            shown = badge("Switched off")
        else:
            shown = badge("Failing", "bad") if endpoint.failing_since else badge("On", "good")
        return format_html("{} {}", shown, endpoint.last_error)

    def page_context(self, request: HttpRequest, obj: WebhookEndpoint) -> dict[str, Any]:
        return {"deliveries": services.deliveries(obj.id).order_by("-id")[:DELIVERIES_SHOWN]}

    def response_add(self, request: HttpRequest, obj: WebhookEndpoint, post_url_continue: Any = None) -> HttpResponse:
        return self._show_secret(request, obj)

    def get_urls(self) -> list[URLPattern]:
        view = self.guarded(require_POST(self.button_view), self.write_scope)
        return [path("<uuid:key>/do", view, name="notifications_webhookendpoint_do"), *super().get_urls()]

    def button_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        actor, page = actor_of(request), reverse("admin:notifications_webhookendpoint_change", args=[key])
        get_object_or_404(WebhookEndpoint, id=key)
        try:
            if "rotate" in request.POST:
                asking = confirmation_page(request, "Rotate the secret?", ROTATING, page)
                return asking or self._show_secret(request, services.rotate_secret(key, actor=actor))
            if "replay" in request.POST:
                services.replay(key, forms.UUIDField().clean(request.POST["replay"]), actor=actor)
            else:
                services.send_test(key, actor=actor)
            self.message_user(request, "The event is on its way. It shows under Deliveries.", messages.SUCCESS)
        except (Problem, forms.ValidationError) as problem:
            self.message_user(request, problem.message, messages.ERROR)
        return redirect(page)

    def _show_secret(self, request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
        # A page of its own, as a flash message would put the secret into a cookie.
        context = {"title": f"The secret of {endpoint}", "opts": self.opts, "endpoint": endpoint}
        return render_page(request, "admin/notifications/webhookendpoint/secret.html", context)
