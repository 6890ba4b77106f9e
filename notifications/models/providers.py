from django.db import models
from django.utils import timezone

from core.fields import EncryptedJSONField, EncryptedTextField, new_id
from notifications.states import CHANNEL_CHOICES

# Enough for 600 messages a second to a provider that takes 50 ms over each.
DEFAULT_CONNECTIONS = 32


class Provider(models.Model):
    """A service that sends messages, and the state of its circuit breaker, which every worker shares."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=32)  # A key of `notifications.channels.KINDS`.
    config = EncryptedJSONField(default=dict)
    is_active = models.BooleanField("active", default=True)
    rank = models.PositiveSmallIntegerField(default=10, help_text="The lowest is tried first; the others stand by.")
    send_rate = models.PositiveIntegerField(null=True, blank=True, help_text="Messages a second. Empty for no limit.")
    connections = models.PositiveSmallIntegerField(
        default=DEFAULT_CONNECTIONS, help_text="The most that one host opens at once."
    )
    from_environment = models.BooleanField(default=False, editable=False)  # It follows EMAIL_URL.

    failures_in_row = models.IntegerField(default=0, editable=False)
    probe_at = models.DateTimeField(null=True, editable=False)  # Set while the breaker is open.
    probes_passed = models.IntegerField(default=0, editable=False)
    failing_since = models.DateTimeField(null=True, editable=False)  # Its last answer was a failure of its own.
    last_error = EncryptedTextField(editable=False)

    class Meta:
        ordering = ["rank", "id"]

    def __str__(self) -> str:
        return self.name


class Pause(models.Model):
    """While this row exists, nothing goes out on its channel."""

    channel = models.CharField(primary_key=True, max_length=8, choices=CHANNEL_CHOICES)
    since = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.get_channel_display()


class Suppression(models.Model):
    """An email address or phone number that nothing is sent to."""

    class Cause(models.TextChoices):
        BOUNCE = "bounce", "It does not exist"
        COMPLAINT = "complaint", "Its owner reported spam"
        STOP = "stop", "Its owner answered STOP"
        MANUAL = "manual", "An operator added it"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    address = EncryptedTextField(max_length=254)
    address_hash = models.CharField(max_length=32, unique=True, editable=False)
    cause = models.CharField(max_length=16, choices=Cause, default=Cause.MANUAL)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.address
