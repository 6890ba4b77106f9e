"""Recurrence rules and the instants at which they fire. Nothing here reads a clock or the database."""

from reminders.recurrence.rule import MAX_RULE_LENGTH, WORDS, RuleError
from reminders.recurrence.schedule import Schedule

__all__ = ["MAX_RULE_LENGTH", "WORDS", "RuleError", "Schedule"]
