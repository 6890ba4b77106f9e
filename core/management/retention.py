"""What the `archive` and `purge` commands share."""

from collections.abc import Sequence
from uuid import UUID

from core.archive.steps import START, Task
from core.management.base import ChangingCommand, Summary


class RetentionCommand(ChangingCommand):
    def run_tasks(self, tasks: Sequence[Task], verb: str) -> Summary:
        """Run each task to its end, or only count its rows in a dry run. `verb` is a past participle."""
        counts, failed = dict.fromkeys((task.name for task in tasks), 0), 0
        for task in tasks:
            if self.dry_run:
                counts[task.name] = task.count()
                continue
            total = task.count() if self.stderr.isatty() else 0
            cursor: UUID | None = START
            with self.progress(task.name.capitalize()) as show:
                while cursor is not None:
                    step, cursor = task.step(cursor)
                    counts[task.name] += step.done
                    failed += step.failed
                    show(counts[task.name], total)
        lead = f"Would be {verb}" if self.dry_run else verb.capitalize()
        lines = [f"{lead}:", *(f"{count:>12,}  {name}" for name, count in counts.items())]
        if failed:
            lines.append(f"Records that could not be read, and stay where they are: {failed:,}. The log has their ids.")
        return Summary({verb: counts, "failed": failed, "dry_run": self.dry_run}, lines, sum(counts.values()), failed)
