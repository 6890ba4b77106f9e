"""The `duebell` command, which is also `manage.py`."""

import os
import sys
from importlib.metadata import version

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in (["--version"], ["version"]):
        print(version("duebell"))
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if arguments[:1] == ["serve"] and "--demo" in arguments:
        os.environ["DUEBELL_DEMO"] = "1"  # Settings are read before any command's options.
    try:
        import config.settings  # noqa: F401  Django would hide a bad setting behind "unknown command".

        execute_from_command_line(["duebell", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(f"duebell: {error}")
    except OperationalError as error:
        sys.exit(f"duebell: The database cannot be used: {error}")
