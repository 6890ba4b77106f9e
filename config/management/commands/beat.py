from typing import Any

from config.celery import app
from config.cluster import ClusterCommand
from core.duties.beat import install_entries


class Command(ClusterCommand):
    help = "Send the ticks that wake the workers, as part of a cluster. More than one may run."

    def handle(self, *args: Any, **options: Any) -> None:
        install_entries()
        app.Beat(quiet=True, redirect_stdouts=False).run()  # type: ignore[attr-defined]
