"""Telling someone a week before the role that their groups gave them expires."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.auth.sso.roles import with_expiring_role
from accounts.channels import Channel
from accounts.models import Identity
from accounts.selectors.users import administrator_ids
from core.values import durations
from notifications import outbox
from notifications.services.key_expiry import BATCH, NOTICE
from notifications.services.troubles import urgent_drafts, ways_to


@transaction.atomic
def announce_expiring_roles() -> int:
    """The administrators hear too if keys would stop: their owner may have left, while programs still use them."""
    now = timezone.now()
    held = with_expiring_role().filter(role_expires_at__gt=now, user__is_active=True).exclude(user__role="")
    due = held.filter(role_expiry_announced=False, role_expires_at__lte=now + NOTICE).select_related("user")
    identities = list(due.select_for_update(skip_locked=True, of=["self"])[:BATCH])
    for identity in identities:
        user, ways = identity.user, ways_to([identity.user_id])
        has_keys = user.api_keys.filter(revoked_at=None).exclude(Q(scopes=[]) | Q(expires_at__lte=now)).exists()
        if has_keys or ways.get(user.id) == [Channel.IN_APP]:
            ways |= ways_to(administrator_ids())
        left = durations.at_least(((identity.role_expires_at or now) - now).total_seconds())
        wording = {
            "subject": f"The role of {user} in Duebell expires in {left}",
            "text": f"The role of {user} comes from a group at the identity provider. They keep it by logging in "
            f"with single sign-on within {left}."
            + (" Otherwise the API keys that they made stop working too." if has_keys else ""),
        }
        drafts = urgent_drafts(ways, wording, "role", ("Log in with single sign-on", reverse("sso")))
        outbox.enqueue([replace(draft, source_id=user.id) for draft in drafts])  # So that erasing them blanks it.
    return Identity.objects.filter(id__in=[each.id for each in identities]).update(role_expiry_announced=True)
