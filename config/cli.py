"""The `duebell` command, which is also `manage.py`."""

import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import OperationalError

from leases.pools.hold.options import SUMMARY

OWN_APPS = ("config", "core", "accounts", "notifications", "reminders", "leases")


def overview() -> str:
    """Django's own list would bury these among its tools for developers."""
    django.setup()
    own = {name: load_command_class(app, name).help for name, app in get_commands().items() if app in OWN_APPS}
    own["migrate"] = "Bring the database up to date, as part of a cluster."
    own["hold"] = SUMMARY
    lines = [f"  {name:<22}{text.partition('. ')[0].rstrip('.')}" for name, text in sorted(own.items()) if text]
    more = "`duebell COMMAND --help` gives a command's options. `duebell help --commands` lists Django's too."
    return "\n".join(["Usage: duebell COMMAND [OPTIONS]", "", *lines, "", more])


def main() -> None:
    arguments = sys.argv[1:]
    # A summary can hold letters that the locale lacks, and is printed after the work is done.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if arguments in (["--version"], ["version"]):
        print(version("duebell"))
        return
    if arguments[:1] == ["hold"] or arguments == ["help", "hold"]:  # Reading the settings would make a data folder.
        from leases.pools.hold.command import main as hold

        sys.exit(hold(arguments[1:] if arguments[0] == "hold" else ["--help"]))
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if arguments[:1] == ["serve"] and "--demo" in arguments:
        os.environ["DUEBELL_DEMO"] = "1"  # Settings are read before any command's options.
    try:
        import config.settings  # noqa: F401  Django would hide a bad setting behind "unknown command".

        if arguments in ([], ["help"], ["--help"], ["-h"]):
            print(overview())
        else:
            execute_from_command_line(["duebell", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(f"duebell: {error}")
    except OperationalError as error:
        advice = ". Check that its disk has room." if str(error) == "disk I/O error" else ""
        sys.exit(f"duebell: The database cannot be used: {error}{advice}")
