from typing import Any

from core.commands import DuebellCommand
from leases.services.fencing import raise_fencing_tokens


class Command(DuebellCommand):
    help = "After a restore, make every fencing token higher than any that was given out since the backup."

    def handle(self, *args: Any, **options: Any) -> None:
        reissued = raise_fencing_tokens(actor=self.actor)
        self.stdout.write(f"Fencing tokens were raised. Running leases that got a new one: {reissued:,}.")
