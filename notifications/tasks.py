from functools import partial

from core.jobs import Duty
from core.jobs.batches import next_due
from notifications.delivery.dispatch import dispatch
from notifications.delivery.providers import throttled
from notifications.delivery.sender import Sender
from notifications.outbox import groups
from notifications.services import fanout, troubles
from notifications.services.key_expiry import announce_expiring_keys
from notifications.services.refresh_tokens import renew_refresh_tokens
from notifications.services.role_expiry import announce_expiring_roles
from notifications.states import CHANNEL_CHOICES, TURNS_DUTY, sender_duty


def _sending(channel: str, label: str) -> Duty:
    sender = Sender(channel)
    return Duty(sender_duty(channel), f"Sends: {label}.", sender.run, sender.next_due, every=None, close=sender.close)


DUTIES = [
    Duty(
        fanout.DUTY,
        "Turns bulk sends into a notification for each user.",
        fanout.fan_out,
        partial(next_due, fanout.waiting_parts()),
    ),
    Duty(
        groups.DUTY,
        "Writes what reminders and leases have to tell groups, for each member.",
        groups.write_to_members,
        partial(next_due, groups.waiting()),
    ),
    Duty("notifications.dispatch", "Frees messages that waited for a provider, and wakes the senders.", dispatch),
    Duty(
        TURNS_DUTY,
        "Frees throttled messages as their provider has room.",
        throttled.release_throttled,
        throttled.next_release,
    ),
    Duty(
        "notifications.announce_troubles",
        "Tells the administrators when a health check starts or stops failing.",
        troubles.check_and_announce,
        every=troubles.CHECK_EVERY,
    ),
    Duty(
        "notifications.key_expiry", "Tells owners a week before an API key expires.", announce_expiring_keys, every=3600
    ),
    Duty(
        "notifications.role_expiry", "Warns a week before a role from groups ends.", announce_expiring_roles, every=3600
    ),
    Duty("notifications.refresh_tokens", "Renews OAuth refresh tokens.", renew_refresh_tokens, every=3600),
    *(_sending(channel, label) for channel, label in CHANNEL_CHOICES),
]
