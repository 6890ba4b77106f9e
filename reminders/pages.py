"""The pages behind a message's "done" and "snooze" links. GET only asks, because mail scanners follow links."""

from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from functools import wraps
from uuid import UUID

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from accounts.models import User
from core import records
from core.actors import Actor
from core.errors import Conflict, Invalid, NotFound, Problem
from core.links import unsign
from reminders import controls
from reminders.messages import DONE_LINK, SNOOZE_LINK, local_words
from reminders.models import Occurrence, Reminder, Status

SNOOZES = {"10": "10 minutes", "60": "1 hour", "240": "4 hours", "1440": "1 day"}

Page = Callable[[HttpRequest, Reminder, Actor], HttpResponse]


def linked(purpose: str) -> Callable[[Page], Callable[..., HttpResponse]]:
    """Serve a page to whoever holds its link. The signature is the credential, so no cookie is involved."""

    def decorate(page: Page) -> Callable[..., HttpResponse]:
        @csrf_exempt
        @never_cache
        @require_http_methods(["GET", "HEAD", "POST"])
        @wraps(page)
        def view(request: HttpRequest, token: str) -> HttpResponse:
            try:
                with transaction.atomic() if request.method == "POST" else nullcontext():
                    reminder, actor = _open(request, unsign(purpose, token))
                    if reminder.acknowledged_at and not reminder.snoozed_until:
                        return _say(request, "Marked as done", reminder.title)
                    return page(request, reminder, actor)
            except NotFound:
                return _say(request, "This link does not work", "It is incomplete, or its reminder is gone.", 404)
            except Problem as problem:
                return _say(request, "Nothing was changed", problem.message, problem.status)

        return view

    return decorate


def _open(request: HttpRequest, signed: list[str] | None) -> tuple[Reminder, Actor]:
    if signed is None:
        raise NotFound("No such link.")
    occurrence_id, user_id = map(UUID, signed)
    occurrence = records.fetch(Occurrence.objects.all(), id=occurrence_id)
    user = records.fetch(User.objects.all(), id=user_id, is_active=True)
    reminders = Reminder.objects.select_for_update(no_key=True) if request.method == "POST" else Reminder.objects.all()
    reminder = records.fetch(reminders, id=occurrence.reminder_id, deleted_at=None)
    if user.id not in (reminder.user_id, reminder.escalate_to_id):
        raise NotFound("No such link.")
    if reminder.status == Status.CANCELLED:
        raise Conflict("This reminder has been cancelled.")
    if occurrence.event_at != reminder.event_at:
        raise Conflict("This reminder has been moved, or has come up again since. Use the link in its latest message.")
    return reminder, Actor("link", user.name or str(user.id), user.id, ip=request.META.get("REMOTE_ADDR", ""))


def _say(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponse:
    return render(request, "public/message.html", {"title": title, "text": text}, status=status)


@linked(DONE_LINK)
def done(request: HttpRequest, reminder: Reminder, actor: Actor) -> HttpResponse:
    if request.method != "POST":
        question = {"title": "Is this done?", "text": reminder.title, "button": "Mark as done"}
        return render(request, "public/form.html", question)
    controls.acknowledge_reminder(reminder.id, actor=actor)
    return _say(request, "Marked as done", reminder.title)


@linked(SNOOZE_LINK)
def snooze(request: HttpRequest, reminder: Reminder, actor: Actor) -> HttpResponse:
    if request.method != "POST":
        question = {"title": "Snooze this reminder?", "text": reminder.title, "snoozes": SNOOZES}
        return render(request, "public/snooze.html", question)
    minutes = request.POST.get("minutes", "10")
    if minutes not in SNOOZES:
        raise Invalid("Choose one of the times that the page offers.")
    until = controls.snooze_reminder(reminder.id, by=timedelta(minutes=int(minutes)), actor=actor).snoozed_until
    return _say(request, "Snoozed", f"You will be reminded again on {local_words(until, reminder.timezone)}.")
