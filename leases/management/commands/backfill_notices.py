from argparse import ArgumentParser
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.core.management import CommandError
from django.db.models import Q
from rich.console import Console
from rich.progress import Progress

from core.commands import DuebellCommand
from leases.models import Lease, NoticePolicy
from leases.replanning import backfill
from leases.selectors import following


class Command(DuebellCommand):
    help = "Apply a new or changed notice policy to leases that have not ended."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--policy", help="Only leases that now follow the policy of this name or id.")
        parser.add_argument("--resource-type", help="Only leases of resources of this type.")
        parser.add_argument("--assign", metavar="POLICY", help="Give the leases this policy as their own.")
        parser.add_argument(
            "--catch-up", action="store_true", help="Send one notice for each lease that should have had one by now."
        )
        parser.add_argument("--dry-run", action="store_true", help="Count what would happen, and change nothing.")

    def handle(self, *args: Any, catch_up: bool, dry_run: bool, **options: Any) -> None:
        which = following(_policy(options["policy"])) if options["policy"] else Q()
        if options["resource_type"]:
            which &= Q(resource__type=options["resource_type"])
        assign = _policy(options["assign"]) if options["assign"] else None
        checked = changed = caught_up = 0
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Leases", total=Lease.objects.filter(which, ended_at=None).count())
            for done in backfill(which, actor=self.actor, assign=assign, catch_up=catch_up, dry_run=dry_run):
                checked, changed, caught_up = checked + done.checked, changed + done.changed, caught_up + done.caught_up
                progress.advance(task, done.checked)
        self.stdout.write(f"Checked: {checked:,}. Changed: {changed:,}. Catch-up notices: {caught_up:,}.")
        if dry_run:
            self.stdout.write("This was a dry run: nothing was changed or sent.")


def _policy(name: str) -> NoticePolicy:
    policies, wanted = NoticePolicy.objects.filter(deleted_at=None), Q(name__iexact=name)
    with suppress(ValueError):
        wanted = Q(id=UUID(name))
    found = list(policies.filter(wanted))
    if len(found) != 1:
        choices = ", ".join(f"{policy.name} ({policy.id})" for policy in found or policies[:20])
        raise CommandError(f"{'Several policies are' if found else 'No policy is'} named {name}. There are: {choices}.")
    return found[0]
