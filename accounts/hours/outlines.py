"""A one-query check of whether quiet hours or send windows can apply to a user. If not, no preferences are read."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import orjson

from accounts.channels import CHANNELS, Channel
from accounts.fallback import Step
from accounts.models import Category, Organisation, User
from accounts.models.organisation import default_windows
from core.db import sql
from core.db.locks import FOR_KEY_SHARE

_WINDOWS = f"(SELECT CAST(send_windows AS text) FROM {Organisation._meta.db_table})"  # noqa: S608
_FALLBACKS = f"(EXISTS (SELECT 1 FROM {Category._meta.db_table} WHERE CAST(fallback AS text) <> '[]'))"  # noqa: S608
_COLUMNS = ("id", "timezone", "preferences_version", "phone_hash", _WINDOWS, _FALLBACKS)


class Outline(NamedTuple):
    timezone: str
    preferences_version: int
    phone_hash: str | None
    windows: str | None  # The organisation's, as JSON.
    categories_fall_back: bool
    extra: Sequence[Any]  # The values of the caller's own columns.

    def may_keep_hours(self, channels: Sequence[str], fallback: Sequence[Step] | None) -> bool:
        """On any of these channels or, with none named, on any at all."""
        if self.preferences_version:
            return True
        if fallback or (fallback is None and self.categories_fall_back):
            channels = ()
        return not _with_windows(self.windows, bool(self.phone_hash)).isdisjoint(channels or CHANNELS)


@lru_cache(maxsize=8)
def _with_windows(windows: str | None, has_phone: bool) -> frozenset[str]:
    """The channels on which a send window can bear on someone."""
    channels = orjson.loads(windows) if windows else default_windows()
    return frozenset(each for each in channels if has_phone or each != Channel.SMS)


def load_outlines(
    ids: Iterable[UUID | None], *, lock: bool = False, extra: tuple[str, ...] = ()
) -> dict[UUID, Outline]:
    """Of those who are not deleted, in one query. With `lock`, it also does what `lock_named_users` does.

    `extra` are further columns for `sql.select_values`, which then cost no round trip of their own.
    """
    if not (wanted := {user_id for user_id in ids if user_id}):
        return {}
    live, count = "id = ANY(%s) AND deleted_at IS NULL", len(_COLUMNS)
    rows = sql.select_values(User, _COLUMNS + extra, live, wanted, lock=FOR_KEY_SHARE if lock else "")
    return {row[0]: Outline._make([*row[1:count], row[count:]]) for row in rows}
