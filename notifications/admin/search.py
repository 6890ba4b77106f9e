"""Messages in the search box."""

from django.db.models import Q
from django.http import HttpRequest

from accounts.admin.search import matching_people
from accounts.auth.scopes import Scope
from core.admin.base import holds
from core.admin.display import local_time, url_of
from core.admin.search import (
    MAX_DECRYPTED,
    MAX_SHOWN,
    NO_ROWS,
    Hit,
    Results,
    Search,
    SearchSource,
    with_ids,
    with_words,
)
from core.db.counting import COUNT_LIMIT
from core.observe.health import admin_list
from notifications.admin.filters import TO_PEOPLE
from notifications.explain.report import id_in
from notifications.explain.story import subject
from notifications.models import Notification

MAX_READ = 1000  # Characters at the start of a message's text.


def message_hit(request: HttpRequest, row: Notification) -> Hit:
    """A message as one row. Fetch it with its user. Its words take a scope of their own."""
    route = f"{row.get_channel_display()} to {row.user}" if row.user else row.get_channel_display()
    words = subject(row) if holds(request, Scope.NOTIFICATION_CONTENT) else ""
    because = f"Because {row.get_reason_display()}" if row.reason else ""
    details = [route if words else "", local_time(row.created_at), because]
    return Hit(words or route, url_of(row), details, row.status_in_words, row.status)


def worded(text: str) -> Q:
    """Messages whose subject or opening has these words, among the newest."""
    newest = Notification.objects.filter(TO_PEOPLE).order_by("-id").values_list("id", "content")[:MAX_DECRYPTED]
    wordings = ((key, f"{parts.get('subject', '')} {parts.get('text', '')[:MAX_READ]}") for key, parts in newest)
    return with_ids(with_words(text, wordings))


def matching_messages(search: Search) -> Q:
    people = search.once(matching_people)
    if people.ids and (search.id or "@" in search.text):
        return people.named_in("user")  # It means that person, so nothing needs decrypting.
    # Looked up apart, so that a page in the order of ids does not walk the whole table for these few.
    ids, by_provider = Notification.objects.values_list("id", flat=True), Q(provider_message_id=search.text)
    if key := id_in(search.text):
        return Q(id__in=ids.filter(by_provider | Q(id=key) | Q(source_id=key)))
    by_words = worded(search.text) if holds(search.request, Scope.NOTIFICATION_CONTENT) else NO_ROWS
    return people.named_in("user") | with_ids(ids.filter(by_provider)[:COUNT_LIMIT]) | by_words


def find_messages(search: Search) -> Results:
    rows = Notification.objects.filter(matching_messages(search)).order_by("-id").prefetch_related("user")
    hits = [message_hit(search.request, row) for row in rows[: MAX_SHOWN + 1]]
    return Results(hits, admin_list(Notification, q=search.text))


def searched(request: HttpRequest) -> str:
    if not holds(request, Scope.NOTIFICATION_CONTENT):
        return "By their person, or by id. Your role does not read their text, so that is not searched."
    return (
        "By their person, or by id. Their text is encrypted, so only the subject and the opening of the "
        f"{MAX_DECRYPTED:,} newest are searched."
    )


MESSAGES = SearchSource(50, Scope.NOTIFICATION_READ, "Messages", searched, find_messages)
