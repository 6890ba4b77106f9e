"""The list of email addresses and phone numbers that nothing is sent to."""

from collections.abc import Collection, Sequence

from accounts.addresses import address_hash
from core.queries import quick
from notifications.models import Suppression


def suppress(addresses: Sequence[str], cause: str) -> None:
    rows = [Suppression(address=address, address_hash=str(address_hash(address)), cause=cause) for address in addresses]
    Suppression.objects.bulk_create(rows, ignore_conflicts=True)


def suppressed_among(hashes: Collection[str]) -> set[str]:
    if not hashes:
        return set()
    return set(quick(Suppression).filter(address_hash__any=hashes).values_list("address_hash", flat=True))
