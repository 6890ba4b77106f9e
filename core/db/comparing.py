"""Telling whether a value has changed."""

from collections.abc import Mapping
from typing import Any


def assign(obj: object, values: Mapping[str, Any]) -> list[str]:
    """Set these attributes, and return the names of those that were different. See also `replaced`."""
    changed = [
        name for name, value in values.items() if (old := getattr(obj, name)) is not value and differs(old, value)
    ]
    if changed and not getattr(getattr(obj, "_state", None), "adding", False):
        vars(obj)["_replaced"] = {name: getattr(obj, name) for name in changed} | replaced(obj)
    for name in changed:
        setattr(obj, name, values[name])
    return changed


def replaced(obj: object) -> dict[str, Any]:
    """What the attributes that `assign` has changed were before. A row that is not stored yet has none."""
    return dict(vars(obj).get("_replaced", ()))


def differs(old: Any, new: Any) -> bool:
    """Like `!=`, but inside JSON objects and lists `1`, `1.0` and `true` are three values, which Python holds equal."""
    return bool(old != new) or (bool(old) and isinstance(old, dict | list) and _kinds_differ(old, new))


def _kinds_differ(old: Any, new: Any) -> bool:
    """Compare two values that Python holds equal."""
    if isinstance(old, dict):
        return any(_kinds_differ(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return any(map(_kinds_differ, old, new))
    return any(isinstance(old, kind) != isinstance(new, kind) for kind in (bool, float))
