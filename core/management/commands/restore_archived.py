from argparse import ArgumentParser
from datetime import date
from typing import Any
from uuid import UUID

from django.conf import settings

from core.archive import finding
from core.archive.kinds import kinds
from core.archive.restoring import restore_all
from core.errors import Invalid
from core.management.base import ChangingCommand, Summary
from core.models.archive import ArchivedRecord
from core.values.localtime import day_start, zone
from core.values.text import count_of

LISTED = 100


class Command(ChangingCommand):
    help = "Bring archived records back, with all that belongs to them. Name them by id, or give --kind."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("ids", nargs="*", type=UUID, metavar="ID")
        add("--kind", choices=sorted(kinds()), help="All of this kind, as far as the other options allow.")
        add("--user", type=UUID, metavar="ID", help="Only those that concern this user.")
        add("--since", type=date.fromisoformat, metavar="DAY", help="Only those that finished on or after this day.")
        add("--before", type=date.fromisoformat, metavar="DAY", help="Only those that finished before this day.")

    def change(self, **options: Any) -> Summary:
        if not (options["ids"] or options["kind"]):
            raise Invalid("Say what to restore: give the records' ids, or --kind.")
        entries = finding.concerning([options["user"]]) if options["user"] else ArchivedRecord.objects.all()
        if options["kind"]:
            entries = entries.filter(kind=options["kind"])
        for option, lookup in (("since", "finished_at__gte"), ("before", "finished_at__lt")):
            if day := options[option]:
                entries = entries.filter(**{lookup: day_start(day, zone(settings.DEFAULT_TIMEZONE))})
        causes = {}
        if ids := options["ids"]:
            entries = entries.filter(id__any=ids)
            found = set(entries.values_list("id", flat=True))
            causes = {key: "No archived record matches it." for key in ids if key not in found}
        count = total = entries.count()
        if not self.dry_run:
            with self.progress("Restoring") as show:
                done = 0
                for batch, refusals in restore_all(entries, self.actor):
                    causes |= {key: problem.message for key, problem in refusals.items()}
                    count, done = count - len(refusals), done + len(batch)
                    show(done, total)
        listed = [{"id": str(key), "cause": cause} for key, cause in list(causes.items())[:LISTED]]
        lines = [f"{count_of(count, 'archived record')} {'would be ' * self.dry_run}restored."]
        lines += [f"{each['id']} is not restored. {each['cause']}" for each in listed]
        data = {"restored": count, "failed": len(causes), "refusals": listed, "dry_run": self.dry_run}
        return Summary(data, lines, count, len(causes))
