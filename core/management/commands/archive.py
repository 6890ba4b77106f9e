from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from core.archive.moving import archive_tasks
from core.errors import Invalid
from core.management.base import Summary
from core.management.retention import RetentionCommand


class Command(RetentionCommand):
    help = (
        "Move finished records into the archive. The scheduler does the same every night. A record that "
        "cannot be read stays where it is, and its id is logged."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--days", type=int, help="Finished this long ago, in place of the periods in ARCHIVE_DAYS.")

    def change(self, **options: Any) -> Summary:
        days = settings.ARCHIVE_DAYS
        if options["days"] is not None:
            if options["days"] not in range(settings.MAX_PERIOD_DAYS + 1):
                raise Invalid(f"--days must be from 0 to {settings.MAX_PERIOD_DAYS:,}.")
            days = dict.fromkeys(days, options["days"])
        return self.run_tasks(archive_tasks(days, self.actor), "archived")
