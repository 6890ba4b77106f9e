from typing import Any, ClassVar, Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.auth.scopes import ROLE_SCOPES, Role
from core.actors import Actor
from core.db.fields import CacheVersionField, EncryptedJSONField, EncryptedTextField, new_id
from core.models import Record


class User(Record, AbstractBaseUser):
    """Anyone who can be notified, hold a lease or log in."""

    name = models.CharField(max_length=200, blank=True)
    email = EncryptedTextField(max_length=254, blank=True)
    email_hash = models.CharField(max_length=32, null=True, editable=False)  # noqa: DJ001
    phone = EncryptedTextField(max_length=32, blank=True)
    phone_hash = models.CharField(max_length=32, null=True, editable=False)  # noqa: DJ001
    slack = EncryptedTextField(max_length=300, blank=True, help_text="A member id, or an incoming webhook's URL.")
    timezone = models.CharField(max_length=64, blank=True, help_text="Such as Europe/Berlin.")
    locale = models.CharField(
        "language", max_length=35, blank=True, help_text="Of their messages. If it is empty, the organisation's."
    )
    metadata = EncryptedJSONField(default=dict, blank=True)
    is_active = models.BooleanField("active", default=True, help_text="Inactive users get no messages and no access.")

    username = models.CharField("login name", max_length=150, null=True, blank=True, unique=True)
    role = models.CharField(max_length=16, choices=Role, blank=True, help_text="Opens the admin and others' data.")
    session_version = models.IntegerField(default=0, editable=False)  # Raising it logs them out of the admin.
    # False once someone who may not give passwords has changed the address, as a reset by email would give them one.
    email_is_trusted = models.BooleanField(default=True, editable=False)

    # Part of the cache key of this user's preferences. Zero while they have never set any.
    preferences_version = CacheVersionField(default=0, editable=False)

    calendar_key = models.UUIDField(
        null=True, editable=False
    )  # Signed into their feed's link. Clearing it revokes that.
    erased_at = models.DateTimeField(null=True, editable=False)
    erasing_since = models.DateTimeField(null=True, editable=False)  # Only while an erasure in steps is unfinished.
    deleting_since = models.DateTimeField(null=True, editable=False)  # The same for a deletion.

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "username"

    class Meta(Record.Meta):
        verbose_name, verbose_name_plural = "person", "people"
        indexes = [
            models.Index(fields=["email_hash"], condition=Q(email_hash__isnull=False), name="user_email"),
            models.Index(fields=["phone_hash"], condition=Q(phone_hash__isnull=False), name="user_phone"),
            models.Index(fields=["name"], name="user_name"),
            models.Index(fields=["erasing_since"], condition=Q(erasing_since__isnull=False), name="user_erasing"),
            models.Index(fields=["deleting_since"], condition=Q(deleting_since__isnull=False), name="user_deleting"),
        ]

    def __str__(self) -> str:
        if known_as := self.name or self.username or self.email or self.phone:
            return known_as
        if "://" in self.slack:  # A webhook's URL is a secret.
            return self.external_id or f"Slack webhook {str(self.id)[-6:]}"
        return self.slack or self.external_id or f"Unnamed user {str(self.id)[-6:]}"

    def get_absolute_url(self) -> str:
        return reverse("admin:person", args=[self.id])

    @property
    def zone_name(self) -> str:
        return self.timezone or settings.DEFAULT_TIMEZONE

    @property
    def scopes(self) -> frozenset[str]:
        return ROLE_SCOPES[self.role]

    def as_actor(self, ip: str = "") -> Actor:
        return Actor("user", self.name or self.username or str(self.id), self.id, self.scopes, ip)

    def get_session_auth_hash(self) -> str:
        return super().get_session_auth_hash() + str(self.session_version or "")

    # What Django's admin asks. Duebell's own pages go by scopes; those of other apps are for administrators.

    @property
    def is_staff(self) -> bool:
        return bool(self.role)

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        return self.is_active and self.role == Role.ADMINISTRATOR

    def has_module_perms(self, app_label: str) -> bool:
        return self.has_perm(app_label)

    def get_short_name(self) -> str:
        return str(self)


class Device(models.Model):
    class Platform(models.TextChoices):
        ANDROID = "android", "Android"
        IOS = "ios", "iOS"
        WEB = "web", "Web"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="devices")
    platform = models.CharField(max_length=8, choices=Platform)
    token = EncryptedTextField()  # An FCM token, or a Web Push subscription as JSON.
    token_hash = models.CharField(max_length=32, unique=True, editable=False)
    name = models.CharField(max_length=100, blank=True)
    registered_at = models.DateTimeField(default=timezone.now, editable=False)
    retired_at = models.DateTimeField(null=True, editable=False)  # When the provider said that the token is dead.

    def __str__(self) -> str:
        return self.name or self.get_platform_display()
