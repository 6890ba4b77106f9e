"""The template editor's preview and test message. Both use what is on the form, saved or not."""

from typing import Any, cast
from uuid import UUID

from django import forms
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.text import capfirst
from django.utils.translation import gettext

from accounts.channels import Channel
from accounts.preferences.categories import GENERAL
from accounts.services.organisation import load_organisation
from core.admin.base import actor_of
from core.admin.forms import first_error
from core.errors import Invalid, Problem
from core.language.speaking import speaking
from core.language.tags import MAX_LENGTH, clean_locale, wording_locale
from notifications.admin.email_preview import email_frame
from notifications.branding.layout import Brand
from notifications.branding.previews import sample_link, shown_html
from notifications.delivery.composing import email_subject, email_text
from notifications.models import MessageTemplate
from notifications.models.templates import MAX_HTML_LENGTH, MAX_SUBJECT_LENGTH, MAX_TEXT_LENGTH
from notifications.outbox import Draft
from notifications.outbox.reach import Reach
from notifications.services.messages import send
from notifications.states import Priority
from notifications.templating import editing
from notifications.templating.built_in import built_in_templates
from notifications.templating.rendering import BadTemplate
from notifications.templating.samples import as_variables, default_samples, read_sample


class PreviewForm(forms.Form):
    name = forms.CharField(required=False)
    channel = forms.ChoiceField(required=False, choices=Channel.choices)
    locale = forms.CharField(label="Language", required=False, max_length=MAX_LENGTH)
    reader = forms.CharField(required=False, max_length=MAX_LENGTH)
    # Not stripped, so that line numbers are those of the box.
    subject = forms.CharField(required=False, strip=False, max_length=MAX_SUBJECT_LENGTH)
    content = forms.CharField(required=False, strip=False, max_length=MAX_TEXT_LENGTH)
    html = forms.CharField(label="HTML", required=False, strip=False, max_length=MAX_HTML_LENGTH)

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.samples: dict[str, Any] | None = None  # Known once the template compiles.
        self.reader_locale = ""

    def filled_in(self) -> dict[str, str]:
        if not self.is_valid():
            raise Invalid(first_error(self))
        template = MessageTemplate(**{name: value for name, value in self.cleaned_data.items() if name != "reader"})
        template.locale = clean_locale(template.locale)
        self.reader_locale = clean_locale(self.cleaned_data["reader"]) or template.locale
        self.samples = default_samples(template)
        typed = {path: read_sample(text) for path in self.samples if (text := self.data.get(f"sample.{path}"))}
        return editing.preview(template, as_variables(self.samples | typed), self.reader_locale)

    def with_buttons(self) -> dict[str, Any]:
        """The same, with the links that such a message carries. They lead nowhere."""
        content = self.filled_in()
        built_in = built_in_templates().get(self.cleaned_data["name"])
        labels = built_in.buttons if built_in else ()
        with speaking(locale := wording_locale(self.reader_locale, load_organisation().locale)):
            actions = [{"label": gettext(label), "url": f"{settings.PUBLIC_URL}/…"} for label in labels]
        return {**content, "actions": actions, "locale": locale}

    def sample_rows(self) -> list[tuple[str, str, Any]]:
        """Each sample's path, its label, and what is used while its box is empty."""
        return [
            (path, capfirst(path.replace("_", " ").replace(".", ": ")), _hint(value))
            for path, value in (self.samples or {}).items()
        ]

    def explain(self, problem: Problem) -> dict[str, Any]:
        """What is wrong, with the line that it is in."""
        shown: dict[str, Any] = {"problem": problem.message}
        if isinstance(problem, BadTemplate) and (mistake := problem.mistake) and mistake.line:
            lines = self.cleaned_data[mistake.part].split("\n")
            shown |= {"mistake": mistake, "line": lines[min(mistake.line, len(lines)) - 1].strip()}
            if mistake.missing and (built_in := built_in_templates().get(self.cleaned_data["name"])):
                shown["known"] = ["user", *built_in.sample]
        return shown


def _hint(value: Any) -> Any:
    return "Made-up entries" if isinstance(value, list | dict) else "" if value is None else value


def preview_view(request: HttpRequest) -> HttpResponse:
    """The subject and the text, or the mistake, as a piece of the page."""
    form = PreviewForm(request.POST)
    try:
        shown = form.with_buttons()
    except Problem as problem:
        shown = form.explain(problem)
    else:
        if form.cleaned_data["channel"] in ("", Channel.EMAIL):
            shown = {
                "is_email": True,
                "subject": email_subject(shown),
                "text": email_text(shown, sample_link(), Brand.of(load_organisation())),
            }
    return render(request, "admin/notifications/messagetemplate/preview.html", {"form": form, **shown})


@email_frame
def email_view(request: HttpRequest) -> HttpResponse:
    try:
        return HttpResponse(shown_html(PreviewForm(request.POST).with_buttons(), load_organisation(), sample_link()))
    except Problem:
        return HttpResponse("")


def send_test_view(request: HttpRequest) -> HttpResponse:
    """Send the preview to whoever is editing, through the outbox like any other message."""
    form, user_id = PreviewForm(request.POST), cast(UUID, request.user.pk)
    try:
        wording = {part: words for part, words in form.filled_in().items() if words}
        if wording.keys() == {"subject"}:
            wording["text"] = wording["subject"]
        channels = [form.cleaned_data["channel"] or Channel.EMAIL.value]
        if not wording:
            raise Invalid("Write a subject or some content first.")
        if why_not := Reach([user_id]).why_not(user_id, GENERAL, channels):
            shown: dict[str, Any] = {"unreachable": why_not}
        else:
            draft = Draft(
                user_id=user_id, channels=channels, wording=wording, personal=True, priority=Priority.HIGH.value
            )
            with transaction.atomic():
                shown = {"row": send(draft, actor=actor_of(request))[0]}
    except Problem as problem:
        shown = {"problem": problem.message}
    return render(request, "admin/notifications/messagetemplate/test_result.html", shown)
