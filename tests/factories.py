"""Test data, made through the services so that it is what the product would have made."""

import factory

from accounts.models import User
from accounts.services import create_user
from core.actors import Actor

SETUP = Actor.command("test")


class UserFactory(factory.Factory):
    class Meta:
        model = User

    name = factory.Sequence(lambda n: f"User {n}")
    email = factory.Sequence(lambda n: f"user{n}@example.com")

    @classmethod
    def _create(cls, model_class, **values):
        return create_user(values, actor=SETUP)
