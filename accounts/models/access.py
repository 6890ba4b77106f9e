"""The ways in besides a password."""

from django.db import models
from django.utils import timezone

from accounts.models.users import User
from core.db.fields import EncryptedJSONField, EncryptedTextField, new_id


class Identity(models.Model):
    """A person's account at an identity provider, which opens the admin as them."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    user = models.OneToOneField(User, on_delete=models.CASCADE, related_name="+")
    issuer = models.TextField()
    subject = EncryptedTextField()
    subject_hash = models.CharField(max_length=32, unique=True, editable=False)  # Of issuer and subject together.
    role_expires_at = models.DateTimeField(null=True)  # Only a role that came from groups does. A sign-on renews it.
    role_expiry_announced = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name_plural = "identities"

    def __str__(self) -> str:
        return self.issuer


class SecondFactor(models.Model):
    """An authenticator app that has given a right code, and the recovery codes that stand in for it."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    user = models.OneToOneField(User, on_delete=models.CASCADE, related_name="+")
    secret = EncryptedTextField()  # In base 32.
    recovery_hashes = EncryptedJSONField(default=list)  # Of the codes that are still unused.
    last_step = models.BigIntegerField()  # The time step of the last code that was taken. Only later ones count.
    failures = models.IntegerField(default=0)  # Wrong codes in a row.
    locked_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return "Second factor"


class AccessLink(models.Model):
    """A link that works once, while this row exists. It is the row's id, signed, and is stored nowhere."""

    class Purpose(models.TextChoices):
        INVITATION = "invitation"
        RESET = "reset-password"
        LOGIN = "login-link"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+", db_index=False)
    purpose = models.CharField(max_length=16, choices=Purpose)
    state_hash = models.CharField(max_length=32)  # Of the user's address and password. Changing either voids the link.
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField()
    due_at = models.DateTimeField(null=True)  # When its email is next tried.
    sent_at = models.DateTimeField(null=True)
    error = EncryptedTextField()  # Why the last try failed.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "purpose"], name="one_access_link")]

    def __str__(self) -> str:
        return self.get_purpose_display()
