from datetime import datetime, timedelta

from django.utils import timezone


class Clock:
    """A clock that stands still until a test moves it."""

    def __init__(self, traveller):
        self._traveller = traveller

    @property
    def now(self):
        return timezone.now()

    def ahead(self, **delta):
        return self.now + timedelta(**delta)

    def advance(self, **delta):
        self.set(self.ahead(**delta))

    def set(self, moment):
        self._traveller.move_to(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
