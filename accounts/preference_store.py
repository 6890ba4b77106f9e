"""Reading the preferences of a batch of users."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from accounts.models import Mute, PreferenceSet
from accounts.preferences import Preferences


def load_preferences(versions: Mapping[UUID, int]) -> dict[UUID, Preferences]:
    """The preferences of these users, given the `preferences_version` that the caller has just read for each."""
    return {user_id: Preferences(**stored) for user_id, stored in _from_database(list(versions)).items()}


def _from_database(user_ids: list[UUID]) -> dict[UUID, dict[str, Any]]:
    stored: dict[UUID, dict[str, Any]] = {user_id: {} for user_id in user_ids}
    if user_ids:
        stored.update(PreferenceSet.objects.filter(pk__any=user_ids).values_list("pk", "choices"))
        for user_id, entity, until in Mute.objects.filter(user__any=user_ids).values_list("user", "entity", "until"):
            stored[user_id].setdefault("mutes", {})[entity] = until and until.timestamp()
    return stored
