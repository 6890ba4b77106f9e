"""Taking an erased person's address out of the Cc and Bcc of other people's emails.

Addresses are encrypted, so they are looked for in all that has a Cc or Bcc: emails, their copies, and batches.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any
from uuid import UUID

from accounts.addresses.mailboxes import Mailbox
from core import files
from core.archive.editing import discard, rewrite
from core.archive.finding import archived
from core.db import bulk
from core.jobs.batches import in_batches
from notifications.models import Batch, Notification

FIELDS = ("cc", "bcc")
ANYONE_COPIED = UUID(int=1)  # The archive has this as mentioned by each such record. It is stored, so it never changes.


def forget(addresses: Collection[str]) -> set[UUID]:
    """Destroy the copies to these lower-case addresses, return their ids, and strike the addresses from all lists."""
    if not addresses:
        return set()

    def is_listed(message: Mapping[str, Any]) -> bool:
        return any(_address(text) in addresses for field in FIELDS for text in message.get(field, ()))

    def strike(message: dict[str, Any]) -> None:
        for field in message.keys() & FIELDS:
            message[field] = [text for text in message[field] if _address(text) not in addresses]

    batches = [key for key, message in Batch.objects.values_list("id", "message").iterator() if is_listed(message)]
    for batch in Batch.objects.filter(id__in=batches).order_by("id").select_for_update(no_key=True):
        strike(batch.message)
        batch.save(update_fields=["message"])
    old = archived([ANYONE_COPIED], "batch").values_list("id", "data").iterator()
    rewrite([key for key, values in old if is_listed(values["message"])], lambda values: strike(values["message"]))

    listing, theirs = set(), set()
    for key, content in _with_copies():
        if content.get("copy", {}).get("address", "").lower() in addresses:
            theirs.add(key)
        elif is_listed(content):
            listing.add(key)
    for some in in_batches(sorted(listing)):
        rows = list(Notification.objects.filter(id__any=some).order_by("id").select_for_update(no_key=True))
        for row in rows:
            strike(row.content)
        bulk.update(rows, ["content"])
    rewrite(listing, lambda values: strike(values["content"]))
    for some in in_batches(theirs):
        bulk.delete(Notification, "id", some)
    discard(theirs)
    files.release(theirs)
    return theirs


def _address(text: str) -> str:
    return Mailbox.parse(text).address.lower()


def _with_copies() -> Iterator[tuple[UUID, Any]]:
    """The id and the content of every email that has a Cc or Bcc or is one, archived ones included."""
    yield from Notification.objects.filter(has_copies__isnull=False).values_list("id", "content").iterator()
    for key, values in archived([ANYONE_COPIED], "notification").values_list("id", "data").iterator():
        yield key, values["content"]
