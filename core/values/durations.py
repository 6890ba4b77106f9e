"""Lengths of time in words."""

from core.values.text import plural

DAY = 86_400
UNITS = (("day", DAY), ("hour", 3600), ("minute", 60), ("second", 1))
BY_LETTER = {unit[0]: size for unit, size in UNITS}  # As in 90s, 30m, 4h and 2d.


def spell(seconds: int) -> str:
    """A duration, exactly, in the largest unit that divides it."""
    return in_units(*exact_units(seconds))


def exact_units(seconds: int) -> tuple[int, str]:
    unit, size = next((unit, size) for unit, size in UNITS if seconds % size == 0)
    return seconds // size, unit


def roughly(seconds: float) -> str:
    """A duration, rounded as a person would say it."""
    return in_units(*rough_units(seconds))


def rough_units(seconds: float) -> tuple[int, str]:
    unit, size = next(
        ((unit, size) for unit, size in UNITS if seconds >= 2 * size or abs(seconds - size) < size / 30), UNITS[-1]
    )
    return max(1, round(seconds / size)), unit


def at_least(seconds: float) -> str:
    """A duration, rounded down to the largest unit of which it has two or more."""
    unit, size = next(((unit, size) for unit, size in UNITS if seconds >= 2 * size), UNITS[-1])
    return f"{seconds // size:.0f} {unit}s"


def in_units(count: int, unit: str) -> str:
    """Without a thousands separator, because form fields read these words back."""
    return f"{count} {plural(count, unit)}"
