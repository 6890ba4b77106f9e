from django.conf import settings
from django.core.management import CommandError

from core.commands import DuebellCommand


class ClusterCommand(DuebellCommand):
    def prepare_database(self) -> None:
        if not settings.REDIS_URL:
            raise CommandError("The cluster needs REDIS_URL. To run without Redis, use `duebell serve`.")
        super().prepare_database()
