"""The page where the logo, colour, postal address and layout of emails are edited, beside a live preview."""

from base64 import b64decode
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.selectors.logo import Logo, image_format
from accounts.services.organisation import load_organisation
from core import files
from core.actors import Actor
from core.admin.base import actor_of, confirmation_page, render_page
from core.admin.forms import first_error, problems_on
from core.errors import Invalid, Problem
from notifications.admin.email_preview import email_frame
from notifications.branding import services
from notifications.branding.layout import DEFAULT_COLOR, VARIABLES, built_in_layout
from notifications.branding.previews import sample_email


class LayoutForm(forms.Form):
    logo = forms.FileField(
        required=False,
        widget=forms.FileInput({"accept": "image/png,image/jpeg,image/gif"}),
        help_text="A PNG, JPEG or GIF of up to 500 KB. It is shown 40 pixels high, so 80 or more look sharp.",
    )
    remove_logo = forms.BooleanField(label="Remove the logo", required=False)
    color = forms.CharField(
        label="Colour", required=False, widget=forms.ColorInput, help_text="Of buttons and accents."
    )
    postal_address = forms.CharField(
        required=False,
        max_length=services.MAX_ADDRESS_LENGTH,
        widget=forms.Textarea({"rows": 3}),
        help_text="At the foot of every email. Many countries require one in business mail.",
    )
    html = forms.CharField(
        label="HTML",
        required=False,
        widget=forms.Textarea({"rows": 22, "spellcheck": "false"}),
        help_text="The page around each message. Rules in a &lt;style&gt; block are copied onto what they match.",
    )

    def values(self) -> dict[str, Any]:
        data = self.cleaned_data
        values = {"color": data["color"], "postal_address": data["postal_address"], "email_layout": data["html"]}
        return values | {"logo_id": None} if data["remove_logo"] else values

    @transaction.atomic
    def save(self, actor: Actor) -> None:
        values = self.values()
        if upload := self.cleaned_data["logo"]:
            services.check_logo(data := upload.read())
            values["logo_id"] = files.create_file(upload.name, upload.content_type, data, actor=actor).id
        services.update_layout(values, actor=actor)


def layout_view(request: HttpRequest) -> HttpResponse:
    organisation = load_organisation()
    initial = {
        "color": organisation.color or DEFAULT_COLOR,
        "postal_address": organisation.postal_address,
        "html": organisation.email_layout or built_in_layout(),
    }
    form = LayoutForm(request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        with problems_on(form):
            form.save(actor_of(request))
            messages.success(request, "Saved. Emails look like this from now on.")
            return redirect("admin:email_layout")
    context = {"title": "Email layout", "form": form, "organisation": organisation, "variables": VARIABLES}
    return render_page(request, "admin/notifications/layout/page.html", context)


def reset_view(request: HttpRequest) -> HttpResponse:
    back = redirect("admin:email_layout")
    consequence = "Your own HTML is discarded. The logo, colour and postal address stay."
    if asking := confirmation_page(request, "Go back to the built-in layout?", consequence, back.url):
        return asking
    services.update_layout({"email_layout": ""}, actor=actor_of(request))
    messages.success(request, "Emails have the built-in layout again.")
    return back


def preview_view(request: HttpRequest) -> HttpResponse:
    """The text part, or the mistake, as a piece of the page."""
    try:
        shown = {"is_email": True, "text": _sample(request)["text"]}
    except Problem as problem:
        shown = {"problem": problem.message}
    return render(request, "admin/notifications/messagetemplate/preview.html", shown)


@email_frame
def email_view(request: HttpRequest) -> HttpResponse:
    with suppress(Problem):
        return HttpResponse(_sample(request)["html"])
    return HttpResponse("")


def _sample(request: HttpRequest) -> dict[str, str]:
    form, organisation, logo = LayoutForm(request.POST), load_organisation(), None
    if not form.is_valid():
        raise Invalid(first_error(form))
    services.try_out(organisation, form.values())
    if chosen := request.POST.get("chosen_logo"):
        with suppress(ValueError):
            services.check_logo(data := b64decode(chosen))
            logo = Logo(image_format(data), data)
    return sample_email(organisation, logo)
