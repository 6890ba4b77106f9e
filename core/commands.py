"""The base of Duebell's management commands."""

from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection

from core.actors import Actor
from core.apps import migrations_are_applied
from core.errors import Problem
from core.keys import verify_keys


class DuebellCommand(BaseCommand):
    """Makes sure of the database and the keys first, and turns a service's refusal into a message and exit code 1."""

    requires_system_checks: list[str] = []

    @property
    def actor(self) -> Actor:
        return Actor.command(self.__module__.rpartition(".")[2])

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.prepare_database()
            return super().execute(*args, **options)
        except Problem as problem:
            raise CommandError(problem.message) from problem

    def prepare_database(self) -> None:
        if not migrations_are_applied():
            # A new SQLite file is ours to set up. Any other database may be in use by another version.
            if connection.vendor != "sqlite" or connection.introspection.table_names():
                raise CommandError("The database is not up to date. Run `duebell migrate` first.")
            call_command("migrate", verbosity=0, skip_checks=True)
        verify_keys()
