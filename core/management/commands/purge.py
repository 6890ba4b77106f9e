from typing import Any

from django.conf import settings

from core.archive.purging import purge_tasks
from core.errors import Forbidden
from core.management.base import Summary
from core.management.retention import RetentionCommand


class Command(RetentionCommand):
    help = "Destroy archived records, and erase inactive people, once their periods in PURGE_DAYS are over."

    def change(self, **options: Any) -> Summary:
        if not (settings.PURGE or self.dry_run):
            raise Forbidden("Purging is off. See what it would destroy with --dry-run, and set PURGE=true to allow it.")
        return self.run_tasks(purge_tasks(self.actor), "purged")
