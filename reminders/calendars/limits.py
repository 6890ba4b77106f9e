"""How large a calendar may be. docs/reference/calendars.md states the same figures."""

from core.transfer.tables.limits import MB

MAX_BYTES = 32 * MB  # As for any body of an API call.
MAX_EVENTS = 100_000
MAX_PROPERTIES = 1_500_000  # Of those that are read. Each stays in memory.
MAX_REMINDERS = 200_000  # Extra dates and attendees multiply the events.
MAX_ALARMS = 200  # Different ones of an event, with their repeats. Each extra date goes through them all.
MAX_ONWARD_CHANGES = 200  # To "this and all following", in one series. Each carries all of its excluded dates.
MAX_DEFINED_ZONES = 50  # That are known only by their definition. Each is compared with every IANA zone.
