"""What this app shows on a person's page, and the form that writes to them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from accounts.addresses.cleaning import shown_slack
from accounts.admin.fallback import FallbackField
from accounts.auth.scopes import Scope
from accounts.channels import Channel
from accounts.models import Category, User
from accounts.person_page import PersonAction, PersonSection
from accounts.preferences.categories import GENERAL
from accounts.selectors.recipients import load_recipients
from core.admin.base import actor_of, holds, render_page
from core.admin.fields.files import FilesField, store_files
from core.admin.forms import problems_on
from core.values.text import count_of
from notifications.admin.sending.extras import ExtrasForm
from notifications.explain.circumstances import channel_states
from notifications.explain.report import id_in, latest_messages, plan_for
from notifications.models.templates import MAX_SUBJECT_LENGTH, MAX_TEXT_LENGTH
from notifications.outbox import Draft, attachments
from notifications.outbox.reach import CHANNEL_NAMES, Reach, usable_channels
from notifications.services.messages import send, warnings_about_steps


def reach(request: HttpRequest, person: User) -> dict[str, Any]:
    recipient = load_recipients([person.id], devices=True)[person.id]
    addresses: dict[str, str] = {
        Channel.EMAIL: person.email,
        Channel.SMS: person.phone,
        Channel.SLACK: shown_slack(person.slack),
        Channel.PUSH: count_of(len(recipient.devices), "device"),
    }
    states = list(channel_states(recipient))
    return {
        "channels": [(state, addresses.get(state.channel)) for state in states if state.addresses],
        "missing": [state.name for state in states if not state.addresses],
        "may_lift": holds(request, Scope.NOTIFICATION_ADMIN),
        "may_set_up": holds(request, Scope.SYSTEM_ADMIN),
    }


def coming(request: HttpRequest, person: User) -> dict[str, Any]:
    now = timezone.now()
    plan = plan_for(person, actor_of(request), now)
    return {"entries": [*plan.timed, *plan.untimed], "more": plan.more, "now": now}


def history(request: HttpRequest, person: User) -> dict[str, Any]:
    latest, more = latest_messages(person, actor_of(request))
    return {"latest": latest, "more": more, "may_send": holds(request, Scope.NOTIFICATION_SEND)}


REACH = PersonSection(10, Scope.USER_READ, "admin/notifications/person/reach.html", reach, side=True)
COMING = PersonSection(10, Scope.NOTIFICATION_READ, "admin/notifications/person/coming.html", coming)
HISTORY = PersonSection(20, Scope.NOTIFICATION_READ, "admin/notifications/person/history.html", history)
SEND = PersonAction(10, Scope.NOTIFICATION_SEND, "Send a message", "admin:send_message")


def page_of_person(request: HttpRequest) -> str | None:
    """The page to go back to, for a form that was posted from a person's page."""
    key = id_in(request.POST.get("person", ""))
    return reverse("admin:person", args=[key]) if key else None


class MessageForm(ExtrasForm):
    channel = forms.ChoiceField(label="Send by")
    fallback = FallbackField()
    subject = forms.CharField(required=False, max_length=MAX_SUBJECT_LENGTH)
    content = forms.CharField(label="Message", max_length=MAX_TEXT_LENGTH, widget=forms.Textarea({"rows": 8}))
    attachments = FilesField(label="Files", help_text="For email and the inbox. Up to 10 MB in all.")
    category = forms.ModelChoiceField(
        Category.objects.order_by("name"),
        initial=GENERAL,
        empty_label=None,
        help_text="Their choices for this category apply, and so do their quiet hours.",
    )

    def __init__(self, person: User, data: Any, files: Any) -> None:
        super().__init__(data, files, label_suffix="")
        self.person = person
        channels, reach = usable_channels(person.id), Reach([person.id])
        field: Any = self.fields["channel"]
        field.choices = [(key, CHANNEL_NAMES[key]) for key in channels]
        field.initial = next((key for key in channels if reach.reaches(person.id, GENERAL, [key])), None)

    def clean(self) -> None:
        """Refuse what would be skipped, while the text is still on the page."""
        super().clean()
        if not self.errors:
            draft = self.draft()
            channels = [*draft.channels, *(step["channel"] for step in draft.fallback or ())]
            if why_not := Reach([draft.user_id]).why_not(draft.user_id, draft.category, channels):
                self.add_error("channel", f"This would not reach them. {why_not}")

    def draft(self) -> Draft:
        values = self.cleaned_data
        wording = {"subject": values["subject"], "text": values["content"]}
        return Draft(
            user_id=self.person.id,
            channels=[values["channel"]],
            fallback=values["fallback"],
            category=values["category"].key,
            wording={part: words for part, words in wording.items() if words},
            **self.extras(),
        )


def send_message_view(request: HttpRequest) -> HttpResponse:
    person = get_object_or_404(User, id=id_in(request.GET.get("user", "")), deleted_at=None)
    form = MessageForm(person, request.POST or None, request.FILES or None)
    if form.is_valid():
        with problems_on(form):
            with transaction.atomic():
                draft, actor = form.draft(), actor_of(request)
                draft.attachments = attachments.find(store_files(form.cleaned_data["attachments"], actor), actor)
                row, _ = send(draft, actor=actor)
            if row.reason:
                messages.warning(request, f"The message has not gone, because {row.get_reason_display()}.")
            else:
                messages.success(request, f"The message to {person} is on its way.")
            for warning in warnings_about_steps(form.draft()):
                messages.warning(request, warning)
            return redirect(person)
    if request.FILES and "attachments" not in form.errors:
        form.add_error("attachments", "Choose the files again: a browser does not keep them.")
    context = {"title": f"Send a message to {person}", "opts": User._meta, "person": person, "form": form}
    return render_page(request, "admin/notifications/person/send.html", context)
