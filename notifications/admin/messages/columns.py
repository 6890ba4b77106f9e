"""What a message's row in the list, and its own page, show."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import capfirst

from accounts.addresses.mailboxes import Mailbox
from accounts.auth.scopes import Scope
from accounts.channels import Channel
from accounts.preferences.categories import load_categories
from core.admin.base import holds
from core.admin.display import badge, copyable, current_request, facts, link, local_time
from core.admin.fields.files import file_list
from core.admin.history.names import models_by_name
from notifications.admin.messages import chains
from notifications.delivery.composing import link_lines
from notifications.delivery.copies import copies_of
from notifications.explain import story
from notifications.models import Notification
from notifications.models.notifications import COPY
from notifications.states import WEBHOOK, Status

REPLIES = "Replies go to"
SOURCE_MODELS = {WEBHOOK: "webhookendpoint", COPY: "notification"}  # Any other source is named as its model is.


class MessageColumns:
    def get_list_display(self, request: HttpRequest) -> list[Any]:
        subject = ["subject"] if holds(request, Scope.NOTIFICATION_CONTENT) else []
        return ["created", "recipient", "channel", *subject, "state", "because"]

    def get_fieldsets(self, request: HttpRequest, obj: Notification | None = None) -> Any:
        if obj is None:
            return []
        related = ["steps"] * (obj.step is not None) + ["bundled"] * bool(obj.bundle_key)
        sets: list[Any] = [(None, {"fields": ["recipient", "channel", "state", *related, "what_happened"]})]
        if holds(request, Scope.NOTIFICATION_CONTENT):
            words = ["event"] if obj.channel == WEBHOOK else ["text"]
            words += ["files"] * ("attachments" in obj.content)
            words += ["other_addresses"] * any(key in obj.content for key in ("reply_to", "cc", "bcc") if obj.user_id)
            sets.append(("Message", {"fields": ["subject", *words, *["as_email"] * (obj.channel == Channel.EMAIL)]}))
        return [*sets, ("Details", {"fields": ["about"]}), ("Ids", {"fields": ["ids"], "classes": ["collapse"]})]

    def created(self, row: Notification) -> str:
        return story.when(row.created_at)

    @admin.display(description="to")
    def recipient(self, row: Notification) -> str:
        return copy_title(row) if row.is_copy else link(row.user)

    def subject(self, row: Notification) -> str:
        return story.subject(row)

    def text(self, row: Notification) -> str:
        return "\n".join([row.content.get("text", ""), *link_lines(row.content)])

    def files(self, row: Notification) -> str:
        return file_list(row.content["attachments"])

    def other_addresses(self, row: Notification) -> str:
        """Copies exist only once the email has gone. Each then links to its own page."""
        copies = {copy.content["copy"]["address"].lower(): copy for copy in copies_of(row)}
        rows = []
        for label, text in addresses_in(row.content):
            copy = copies.get(Mailbox.parse(text).address.lower()) if label != REPLIES else None
            rows.append((label, format_html("{} {}", link(copy, text), self.state(copy)) if copy else text))
        return facts(rows)

    @admin.display(description="what was posted")
    def event(self, row: Notification) -> str:
        return copyable(row.content.get("text", ""), "What was posted")

    def as_email(self, row: Notification) -> str:
        source = reverse("admin:email", args=[row.id])
        return format_html('<iframe src="{}" title="The email" class="email-frame"></iframe>', source)

    @admin.display(description="status")
    def state(self, row: Notification) -> str:
        if row.dismissed_at and row.status == Status.FAILED:
            return badge("Failed, dismissed")
        return badge(row.status_in_words, row.status)

    def because(self, row: Notification) -> str:
        return row.get_reason_display()

    @admin.display(description="if it stays unread")
    def steps(self, row: Notification) -> str:
        return chains.chain_of(row)

    @admin.display(description="bundle")
    def bundled(self, row: Notification) -> str:
        return chains.bundle_of(row, with_words=holds(current_request.get(), Scope.NOTIFICATION_CONTENT))

    def what_happened(self, row: Notification) -> str:
        return render_to_string("admin/notifications/steps.html", {"steps": story.story(row)})

    def about(self, row: Notification) -> str:
        digest = row.digest_id and reverse("admin:notifications_notification_change", args=[row.digest_id])
        rows = {
            "Comes from": _source(row),
            "Category": load_categories().get(row.category),
            "Priority": capfirst(row.priority_name),
            "Of no use after": row.send_by and local_time(row.send_by),
            "Attempts": row.attempts,
            "Provider": row.provider,
            "Went with": digest and link(digest, "This bundle" if row.bundle_key else "This digest"),
        }
        return facts((label, value) for label, value in rows.items() if value)

    @admin.display(description="for programs and support requests")
    def ids(self, row: Notification) -> str:
        ids = {"Duebell's": row.id, "The provider's": row.provider_message_id}
        ids |= {"Its event's": row.event_id, "Its request's": row.request_id}
        return facts((whose, copyable(key, f"{whose} id")) for whose, key in ids.items() if key)


def addresses_in(message: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The reply address and the copies of a message or a batch, each with its label."""
    if message.get("reply_to"):
        yield REPLIES, message["reply_to"]
    for field, label in (("cc", "Copy"), ("bcc", "Hidden copy")):
        yield from ((label, text) for text in message.get(field, ()))


def copy_title(row: Notification) -> str:
    """A copy's address is a part of the message's text, and is shown to those who may read that."""
    may_read = holds(current_request.get(), Scope.NOTIFICATION_CONTENT)
    return f"Copy to {row.content['copy']['address']}" if may_read else "Copy of an email"


def _source(row: Notification) -> str:
    """A link to what caused the message, if it is still there and the viewer may see it."""
    request, name = current_request.get(), SOURCE_MODELS.get(row.source_type, row.source_type)
    if (model := models_by_name().get(name)) and admin.site.is_registered(model):
        page = admin.site.get_model_admin(model)
        if page.has_view_permission(request) and (source := page.get_object(request, str(row.source_id))):
            return link(source)
    return str(capfirst(story.origin(row.source_type)))
