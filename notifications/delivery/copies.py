"""Cc and Bcc. Each copy is a notification of its own, written once the email itself has gone.

So a copy never holds the recipient's links, which act in their name, and its failures and retries are its own.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime

from django.db.models import QuerySet

from accounts.addresses.mailboxes import Mailbox
from accounts.selectors.recipients import Recipient, load_recipients
from core.crypto.keys import lookup_hash
from core.db import bulk
from core.db.locks import BY_ID
from notifications import outbox, selectors
from notifications.models import Notification
from notifications.models.notifications import COPY

COPIED = ("subject", "text", "html", "attachments", "reply_to", "cc")


def copies_of(row: Notification) -> QuerySet[Notification]:
    return selectors.about([row.id]).filter(source_type=COPY).order_by(BY_ID)


def write_copies(rows: Sequence[Notification], now: datetime) -> None:
    """Queue the copies of those of these locked rows that have been sent. One that is replayed gets no more."""
    sent = [row for row in rows if row.sent_at and row.user_id and ("cc" in row.content or "bcc" in row.content)]
    if not sent:
        return
    recipients = load_recipients(row.user_id for row in sent if row.user_id)
    copies = [copy for row in sent if (to := recipients.get(row.user_id)) for copy in _build(row, to, now)]  # type: ignore[arg-type]
    earlier = Notification.objects.filter(
        dedupe_key__any=[each.dedupe_key for each in copies], dedupe_key__isnull=False
    )
    written = set(earlier.values_list("dedupe_key", flat=True))
    outbox.store([copy for copy in copies if copy.dedupe_key not in written])


def _build(row: Notification, recipient: Recipient, now: datetime) -> Iterator[Notification]:
    content = {key: row.content[key] for key in COPIED if key in row.content}
    original_to, seen = str(Mailbox(recipient.name, recipient.email)), {recipient.email.lower()}
    for field in ("cc", "bcc"):
        for mailbox in map(Mailbox.parse, row.content.get(field, ())):
            if (address := mailbox.address.lower()) not in seen:
                seen.add(address)
                yield bulk.build(
                    Notification,
                    channel=row.channel,
                    category=row.category,
                    priority=row.priority,
                    source_type=COPY,
                    has_copies=True,
                    source_id=row.id,
                    dedupe_key=lookup_hash(f"copy {row.id} {address}"),
                    request_id=row.request_id,
                    due_at=now,
                    scheduled_at=now,
                    content=content | {"copy": {"field": field, **mailbox._asdict(), "original_to": original_to}},
                )
