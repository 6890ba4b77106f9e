"""Test data, made through the services so that it is what the product would have made."""

from datetime import timedelta

import factory
from django.db.models import F
from django.utils import timezone

from accounts.models import PreferenceSet, User
from accounts.services import create_user
from core.actors import Actor
from notifications.channels.smtp import config_from_url
from notifications.models import Provider
from reminders.models import Reminder
from reminders.services import create_reminder

SETUP = Actor.command("test")


def prefer(user, **choices):
    PreferenceSet.objects.update_or_create(user=user, defaults={"choices": choices})
    User.objects.filter(id=user.id).update(preferences_version=F("preferences_version") + 1)


def add_smtp_provider(server, name="smtp", timeout=30, **options):
    config = config_from_url(server.url, "Duebell <duebell@example.com>") | {"timeout": timeout}
    return Provider.objects.create(name=name, kind="smtp", config=config, **options)


class UserFactory(factory.Factory):
    class Meta:
        model = User

    name = factory.Sequence(lambda n: f"User {n}")
    email = factory.Sequence(lambda n: f"user{n}@example.com")

    @classmethod
    def _create(cls, model_class, **values):
        return create_user(values, actor=SETUP)


class ReminderFactory(factory.Factory):
    class Meta:
        model = Reminder

    user = factory.SubFactory(UserFactory)
    title = factory.Sequence(lambda n: f"Reminder {n}")
    trigger_time = factory.LazyFunction(lambda: timezone.now() + timedelta(hours=1))

    @classmethod
    def _create(cls, model_class, user, actor=SETUP, **values):
        return create_reminder({"user_id": user.id, **values}, actor=actor)
