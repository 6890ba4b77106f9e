"""Setting up providers."""

from django.conf import settings
from django.db import transaction

from notifications.channels.smtp import config_from_url
from notifications.models import Provider

ENVIRONMENT_PROVIDER = "EMAIL_URL"
CLOSED_BREAKER = {"failures_in_row": 0, "probe_at": None, "probes_passed": 0, "failing_since": None, "last_error": ""}


@transaction.atomic
def sync_environment_provider() -> None:
    """Keep a provider in step with EMAIL_URL. Its rank and limits stay as an operator has set them."""
    if not settings.EMAIL_URL:
        Provider.objects.filter(from_environment=True).delete()
        return
    config = config_from_url(settings.EMAIL_URL, settings.DEFAULT_FROM_EMAIL)
    provider, _ = Provider.objects.get_or_create(
        name=ENVIRONMENT_PROVIDER, defaults={"kind": "smtp", "config": config, "from_environment": True}
    )
    if provider.config != config:
        Provider.objects.filter(id=provider.id).update(config=config, **CLOSED_BREAKER)
