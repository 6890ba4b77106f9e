from argparse import ArgumentParser
from typing import Any

from accounts.api_keys import create_api_key
from accounts.scopes import Scope
from core.actors import EVERY_SCOPE
from core.commands import DuebellCommand


class Command(DuebellCommand):
    help = "Create an API key, and print it as the last line."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what the key is for")
        rights = parser.add_mutually_exclusive_group(required=True)
        rights.add_argument("--admin", action="store_true", help="every scope")
        rights.add_argument("--scope", action="extend", nargs="+", choices=Scope.values, help="may be repeated")

    def handle(self, *args: Any, name: str, admin: bool, scope: list[str], **options: Any) -> None:
        _, secret = create_api_key(name[:200], [EVERY_SCOPE] if admin else scope, actor=self.actor)
        self.stdout.write("Keep this key safe. It cannot be shown again.")
        self.stdout.write(secret)
