from copy import deepcopy
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html

from accounts.auth.scopes import Scope
from accounts.channels import Channel
from core.admin.base import ScopedAdmin, actor_of, render_page
from core.admin.display import badge, copyable, link, local_time
from core.admin.forms import problems_on
from notifications.channels import KINDS, OAUTH_KINDS, transport_class
from notifications.channels.base import secret_fields
from notifications.channels.presets import LIMITS, PRESETS
from notifications.explain.story import when
from notifications.models import Provider
from notifications.services import providers

KINDS_WITH_PRESETS = ("smtp", "ses", *OAUTH_KINDS)
ABOUT_LIMITS = (
    "Messages over a limit go to the next provider, or wait their turn. "
    "You can leave these empty: Duebell slows down by itself when a provider asks it to."
)


class AddressForm(forms.Form):
    address = forms.CharField(max_length=4096, widget=forms.TextInput(attrs={"class": "vTextField"}))


class ProviderForm(forms.ModelForm):  # type: ignore[type-arg]
    preset = forms.ChoiceField(
        label="Use the limits of",
        required=False,
        choices=[("", "Keep the figures below"), *((key, preset.label) for key, preset in PRESETS.items())],
        help_text="Saving fills in the figures below. Any that you change yourself are kept.",
    )

    class Meta:
        labels = {"rank": "Order"}

    def clean(self) -> dict[str, Any]:
        super().clean()
        if preset := PRESETS.get(self.cleaned_data.pop("preset", "")):
            self.cleaned_data |= {name: value for name, value in preset.values.items() if name not in self.changed_data}
        return self.cleaned_data


def _kind(request: HttpRequest, provider: Provider | None) -> str:
    return provider.kind if provider else request.GET["kind"]


def _config_fields(kind: str, provider: Provider | None) -> dict[str, forms.Field]:
    """The kind's own fields, filled in with what is stored, apart from its secrets."""
    if provider and provider.from_environment:
        return {}
    form_class = transport_class(kind).config_form
    fields, secrets = deepcopy(form_class().fields), secret_fields(form_class)
    for name, field in fields.items():
        if isinstance(field.widget, forms.TextInput | forms.PasswordInput | forms.EmailInput):
            field.widget.attrs["class"] = "vTextField"
        if name in secrets:
            field.widget.attrs["autocomplete"] = "new-password"  # Or a browser fills in the operator's own.
            if provider and provider.config.get(name):
                field.required = False
                field.widget.attrs["placeholder"] = "Stored. Leave empty to keep it."
        elif provider:
            field.initial = provider.config.get(name)
    return fields


@admin.register(Provider)
class ProviderAdmin(ScopedAdmin[Provider]):
    read_scope = write_scope = Scope.SYSTEM_ADMIN
    list_display = ["name", "kind_name", "order", "state", "last_test"]
    list_filter = ["is_active"]
    search_fields = ["name"]
    actions = None

    def has_delete_permission(self, request: HttpRequest, obj: Provider | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.from_environment)

    def get_readonly_fields(self, request: HttpRequest, obj: Provider | None = None) -> list[str]:
        fixed = ["name", "is_active", "server"] if obj and obj.from_environment else []
        return [*fixed, "kind_name", "state", "last_failure", "callback_url"]

    def get_fieldsets(self, request: HttpRequest, obj: Provider | None = None) -> Any:
        kind = _kind(request, obj)
        state = ["kind_name", "state", "last_failure"] if obj else []
        connection = ["server"] if obj and obj.from_environment else [*_config_fields(kind, obj)]
        callback = ["callback_url"] if obj and KINDS[kind].calls_back else []
        preset = ["preset"] if kind in KINDS_WITH_PRESETS else []
        return [
            (None, {"fields": ["name", "is_active", "rank", *state]}),
            *([(KINDS[kind].label, {"fields": connection + callback})] if connection or callback else []),
            ("Limits", {"fields": [*preset, *LIMITS], "description": ABOUT_LIMITS}),
        ]

    def get_form(self, request: HttpRequest, obj: Provider | None = None, change: bool = False, **kwargs: Any) -> Any:
        kwargs["form"] = type("ProviderForm", (ProviderForm,), _config_fields(_kind(request, obj), obj))
        return super().get_form(request, obj, change, **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        preset = PRESETS.get(request.GET.get("kind", ""))
        return {**(preset.limits if preset else {}), **super().get_changeform_initial_data(request)}

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        if (kind := request.GET.get("kind", "")) in KINDS:
            return super().add_view(request, f"?kind={kind}", extra_context)
        channels = [
            (channel.label, kinds)
            for channel in Channel
            if (kinds := [(name, each) for name, each in KINDS.items() if each.channel == channel])
        ]
        context = {"title": "Add a provider", "opts": self.opts, "channels": channels}
        return render_page(request, "admin/notifications/provider/choose_kind.html", context)

    def save_model(self, request: HttpRequest, obj: Provider, form: Any, change: bool) -> None:
        config = {name: form.cleaned_data[name] for name in form.declared_fields if name != "preset"}
        values = {name: value for name, value in form.cleaned_data.items() if name not in config}
        if change:
            providers.update_provider(obj.id, values, config or None, actor=actor_of(request))
        else:
            obj.id = providers.create_provider(request.GET["kind"], values, config, actor=actor_of(request)).id

    def delete_model(self, request: HttpRequest, obj: Provider) -> None:
        providers.delete_provider(obj.id, actor=actor_of(request))

    def get_urls(self) -> list[URLPattern]:
        view = self.guarded(self.test_view, self.write_scope)
        return [path("<uuid:key>/test", view, name="notifications_provider_test"), *super().get_urls()]

    def test_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        provider = get_object_or_404(Provider, id=key)
        own = {"email": getattr(request.user, "email", ""), "sms": getattr(request.user, "phone", "")}
        form = AddressForm(request.POST or None, initial={"address": own.get(KINDS[provider.kind].route)})
        form.fields["address"].label = KINDS[provider.kind].address_label
        if form.is_valid():
            with problems_on(form):
                providers.send_test(provider, form.cleaned_data["address"], actor=actor_of(request))
                self.message_user(request, f"{provider} accepted the test message.", messages.SUCCESS)
                return redirect("admin:notifications_provider_change", key)
        context = {"title": f"Send a test through {provider}", "opts": self.opts, "provider": provider, "form": form}
        return render_page(request, "admin/notifications/provider/test.html", context)

    @admin.display(description="Kind")
    def kind_name(self, provider: Provider) -> str:
        return KINDS[provider.kind].label

    @admin.display(ordering="rank")
    def order(self, provider: Provider) -> int:
        return provider.rank

    def last_test(self, provider: Provider) -> str:
        if not provider.tested_at:
            return link(reverse("admin:notifications_provider_test", args=[provider.id]), "Send a test")
        outcome = badge("Failed", "bad") if provider.test_error else badge("Passed", "good")
        return format_html("{} {}", outcome, local_time(provider.tested_at))

    def state(self, provider: Provider) -> str:
        if not provider.is_active:
            return "Switched off."
        if provider.probes_passed:
            return "Recovering: trial messages are getting through."
        if provider.probe_at:
            return f"Down. It is tried again at {when(provider.probe_at)}, or when you save it."
        if provider.retry_at:
            return (
                "It refuses every message in the same words. They go to the next provider, or wait and are tried again."
            )
        if provider.failing_since:
            return f"Failing since {when(provider.failing_since)}."
        if provider.slowed_until and provider.slowed_until > timezone.now():
            return "It asked Duebell to slow down, so messages go at the pace that it allows."
        return "No failures."

    def last_failure(self, provider: Provider) -> str:
        return provider.last_error or self.get_empty_value_display()

    def server(self, provider: Provider) -> str:
        return f"{provider.config['host']}:{provider.config['port']}. {providers.FOLLOWS_ENVIRONMENT}"

    @admin.display(description="Callback URL")
    def callback_url(self, provider: Provider) -> str:
        return copyable(providers.callback_address(provider), "Callback URL")
