"""Writing to many people: the form, its preview, a test, and the question before it goes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import filesizeformat

from accounts.channels import Channel
from accounts.fallback import Step, describe_fallback
from core.admin.base import actor_of, render_page
from core.admin.fields.files import store_files
from core.admin.forms import problems_on
from core.errors import Invalid, Problem
from core.values.text import count_of
from notifications import outbox
from notifications.admin.email_preview import as_received, email_frame
from notifications.admin.sending.form import SendForm
from notifications.branding.previews import sample_link
from notifications.explain.report import id_in
from notifications.models import Batch, Notification
from notifications.outbox import attachments
from notifications.outbox.drafts import EXTRAS_BY_CHANNEL
from notifications.outbox.groups import ANYONE
from notifications.outbox.reach import CHANNEL_NAMES, Reach
from notifications.services import fanout
from notifications.services.messages import check_draft, send
from notifications.states import Priority

PREVIEWED = 10  # The recipients whose message can be looked at.
PLACEHOLDER = re.compile(r"\{\{\s*\w")


def send_view(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"title": "Send a message", "opts": Batch._meta}
    if request.method != "POST":
        people = filter(None, map(id_in, request.GET.get("people", "").split(",")))
        initial = {"to": request.GET.get("to", "group"), "group": request.GET.get("group"), "people": list(people)}
        form = SendForm(request, initial=initial)
    else:
        form = SendForm(request, request.POST.copy(), request.FILES)
        form.is_valid()
        with problems_on(form):
            _keep_files(request, form)
            if not form.errors and "test" in request.POST:
                _send_test(request, form)
            elif not form.errors and (question := _question(request, form)):
                context["question"] = question
            elif not form.errors:
                return _send(request, form)
    return render_page(request, "admin/notifications/batch/send.html", context | {"form": form})


def _keep_files(request: HttpRequest, form: Any) -> None:
    """Store what was uploaded and tick it on the form, since a browser forgets its files with each page."""
    actor, kept = actor_of(request), form.cleaned_data.get("kept", [])

    def offer(entries: Sequence[attachments.Attachment]) -> None:
        form.fields["kept"].choices = [
            (each["id"], f"{each['name']} ({filesizeformat(each['size'])})") for each in entries
        ]
        form.data.setlist("kept", [each["id"] for each in entries])
        form.cleaned_data["kept"] = [UUID(each["id"]) for each in entries]

    offer(attachments.find(kept, actor))
    if uploads := form.cleaned_data.get("attachments"):
        with transaction.atomic():
            offer(attachments.find([*kept, *store_files(uploads, actor)], actor))


def _send_test(request: HttpRequest, form: SendForm) -> None:
    user_id = cast(UUID, request.user.pk)
    draft = replace(form.draft(user_id), send_at=None, fallback=(), personal=True, priority=Priority.HIGH.value)
    draft = replace(draft, cc=(), bcc=(), window=None)
    for channel in draft.channels or [Channel.EMAIL.value]:
        if why_not := Reach([user_id]).why_not(user_id, draft.category, [channel]):
            messages.warning(request, f"A test cannot reach you. {why_not}")
        else:
            carried = EXTRAS_BY_CHANNEL.get(channel, ())
            test = replace(
                draft,
                channels=[channel],
                attachments=draft.attachments if "attachments" in carried else (),
                reply_to=draft.reply_to if "reply_to" in carried else "",
            )
            with transaction.atomic():
                send(test, actor=actor_of(request))
            messages.success(request, f"A test is on its way to you: {CHANNEL_NAMES[channel]}. Nobody else gets it.")


def _question(request: HttpRequest, form: SendForm) -> dict[str, Any] | None:
    """What to ask before it goes, or None once the answer is yes for this many people."""
    if not (count := form.recipients.count()):
        raise Invalid(f"{form.why_nobody} There is nobody to send this to.", field="to")
    if request.POST.get("confirmed") == str(count):
        return None
    draft = form.draft(next(form.recipient_ids()))
    check_draft(draft)
    outbox.prepare([draft], strict=True)
    warnings = fanout.warnings_about(draft, form.recipient_ids())
    if any(PLACEHOLDER.search(words) for words in draft.wording.values()):
        warnings.append("Words in {{ }} will be sent just as they are. Only a template fills them in.")
    if count > 1 and (draft.cc or draft.bcc):
        warnings.append(f"Each address for copies gets up to {count:,} emails: one for each person.")
    return {"count": count, "people": count_of(count, "person", "people"), "at": draft.send_at, "warnings": warnings}


def _send(request: HttpRequest, form: SendForm) -> HttpResponse:
    draft, ids = form.draft(ANYONE), form.recipient_ids()
    batch = fanout.create_batch(draft, {}, actor=actor_of(request), further=ids, group_name=form.group_name)
    state = "planned" if draft.send_at else "on its way"
    messages.success(request, f"The message to {count_of(batch.users, 'person', 'people')} is {state}.")
    return redirect("admin:notifications_batch_change", batch.id)


def _preview(request: HttpRequest) -> dict[str, Any]:
    form = SendForm(request, request.POST)
    form.is_valid()
    people = list(form.recipients.order_by("id")[:PREVIEWED])
    shown: dict[str, Any] = {"count": form.recipients.count(), "people": people}
    if form.errors or not people:
        return shown | {"hint": next(iter(form.errors.values()))[0] if form.errors else form.why_nobody}
    person = next((each for each in people if str(each.id) == request.POST.get("shown")), people[0])
    try:
        draft = form.draft(person.id)
        rows: list[Notification] = outbox.prepare([draft], strict=True)
    except Problem as problem:
        return shown | {"problem": problem.message, "missing": form.missing_values()}
    reach = Reach([person.id])
    ways = [(row, reach.why_not(person.id, draft.category, [row.channel])) for row in rows]
    email = next((row for row in rows if row.channel == Channel.EMAIL), None)
    only_inbox = "" if draft.channels else reach.why_not(person.id, draft.category)
    steps = [Step(channel=row.channel, after_seconds=row.after_seconds) for row in rows if row.after_seconds]
    shown["first"] = ", ".join(row.get_channel_display() for row in rows if not row.step)
    shown["fallback"] = describe_fallback(steps)
    return shown | {"person": person, "ways": ways, "email": email, "only_inbox": only_inbox}


def preview_view(request: HttpRequest) -> HttpResponse:
    """The count, and one real recipient's messages, as a piece of the page."""
    return render(request, "admin/notifications/batch/preview.html", _preview(request))


@email_frame
def email_view(request: HttpRequest) -> HttpResponse:
    row = _preview(request).get("email")
    return HttpResponse(as_received(row, sample_link()) if row else "")
