"""Sample data for `serve --demo`. Every person and address in it is made up."""

import secrets
from datetime import datetime, time, timedelta

from django.db import transaction
from django.utils import timezone

from accounts.api_keys import create_api_key, revoke_api_key
from accounts.models import ApiKey, User
from accounts.scopes import Role
from accounts.services import create_user, update_user
from core.actors import EVERY_SCOPE, Actor
from leases.services.creating import create_lease
from leases.services.resources import create_resource
from notifications.models import MessageTemplate
from reminders.services import create_reminder

ACTOR = Actor.command("demo")
LOGIN = "admin"
KEY_NAME = "Demo"
FIRST_REMINDER_IN = timedelta(seconds=5)

# A person, their time zone, what they hold, for how long they have had it, and how long is left.
HOLDINGS = [
    ("Ada Example", "Europe/London", "GPU node 3", timedelta(hours=4), timedelta(minutes=2)),
    ("Bo Sample", "America/New_York", "Van 7", timedelta(days=3), timedelta(hours=5)),
    ("Cy Placeholder", "Europe/Berlin", "Flat 2B, 1 Example Street", timedelta(days=345), timedelta(days=20)),
    ("Di Specimen", "Asia/Tokyo", "Parking space 14", timedelta(days=65), timedelta(days=300)),
]


@transaction.atomic
def start_demo() -> list[str]:
    """Add the samples if they are not there yet, replace the credentials, and return the lines to print."""
    password = secrets.token_urlsafe(12)
    access = {"username": LOGIN, "password": password, "role": Role.ADMINISTRATOR, "is_active": True}
    if admin := User.objects.filter(username=LOGIN).first():
        update_user(admin.id, access, actor=ACTOR)
    else:
        admin = create_user({"name": "Demo Administrator", "email": "admin@example.com", **access}, actor=ACTOR)
    earlier_keys = ApiKey.objects.filter(name=KEY_NAME)
    if not earlier_keys.exists():
        _add_samples(admin)
    for key in earlier_keys.filter(revoked_at=None):
        revoke_api_key(key.id, actor=ACTOR)
    _, secret = create_api_key(KEY_NAME, [EVERY_SCOPE], actor=ACTOR)
    reminder = {
        "user_id": admin.id,
        "title": "Try the Duebell demo",
        "description": "This fell due a few seconds after the start.",
        "trigger_time": timezone.now() + FIRST_REMINDER_IN,
        "channels": ["email", "in_app"],
    }
    create_reminder(reminder, actor=ACTOR)
    return [
        f"Login:    {LOGIN}",
        f"Password: {password}",
        f"API key:  {secret}",
        "A reminder is due in a few seconds. The demo sends nothing: the admin shows each message.",
    ]


def _add_samples(manager: User) -> None:
    now = timezone.now()
    template = MessageTemplate.objects.create(
        name="weekly_check",
        description="A sample with variables.",
        subject="Weekly check of {{ item }}",
        content="Hello {{ user.name }},\n\nPlease look over {{ item }} today, and report any damage.",
    )
    for name, zone, item, held_for, left in HOLDINGS:
        email = f"{name.split()[0].lower()}@example.com"
        holder = create_user({"name": name, "email": email, "timezone": zone}, actor=ACTOR)
        resource = create_resource({"name": item}, actor=ACTOR)
        parties = {"resource_id": resource.id, "holder_id": holder.id, "manager_id": manager.id}
        create_lease({**parties, "starts_at": now - held_for, "ends_at": now + left}, actor=ACTOR)
        if left > timedelta(weeks=1):
            check = {
                "user_id": holder.id,
                "title": f"Check {item}",
                "trigger_time": datetime.combine(now.date() + timedelta(days=2), time(9)),
                "recurrence": "weekly",
                "template_name": template.name,
                "template_variables": {"item": item},
            }
            create_reminder(check, actor=ACTOR)
