from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from rich.console import Console
from rich.progress import BarColumn, Progress

from core.commands import DuebellCommand
from reminders.recomputing import recompute_reminders


class Command(DuebellCommand):
    help = "Work out each reminder's next time again. Run it after updating the tzdata package."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="Count what would move, and change nothing.")

    def handle(self, *args: Any, dry_run: bool, **options: Any) -> None:
        checked = moved = broken = 0
        console = Console(stderr=True)
        columns = (BarColumn(), "{task.completed:,} checked")
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("", total=None)
            for batch in recompute_reminders(actor=self.actor, dry_run=dry_run):
                checked, moved, broken = checked + batch.checked, moved + batch.moved, broken + len(batch.broken)
                progress.advance(task, batch.checked)
                for reminder_id, cause in batch.broken.items():
                    self.stderr.write(f"{reminder_id}: {cause}")
        self.stdout.write(f"Checked: {checked:,}. {'Would move' if dry_run else 'Moved'}: {moved:,}.")
        if broken:
            raise CommandError(f"{broken:,} could not be worked out, and were left as they are.")
