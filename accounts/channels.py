from django.db import models


class Channel(models.TextChoices):
    """How a person is reached."""

    EMAIL = "email", "Email"
    SMS = "sms", "SMS"
    PUSH = "push", "Push"
    SLACK = "slack", "Slack"
    IN_APP = "in_app", "In-app"


CHANNELS: list[str] = Channel.values
