import time
from contextlib import nullcontext


class Feature:
    """One feature's load, which writes what it asked for and saw into its `record`.

    A record has `breaches(arrivals)`, which gives the cases against each promise, and `figures()`, which counts what
    was tried. A run goes on until no figure is 0, so that no check passes for want of cases.
    """

    name = ""  # Its messages' subjects and its users' addresses begin with this.

    def __init__(self, duebell, caller, stopping):
        self.duebell, self.caller, self.stopping = duebell, caller, stopping
        self.ledger = caller.ledger
        self.set_up()

    def set_up(self):
        """Make `record`, and whatever the steps need."""
        raise NotImplementedError

    def running(self):
        """What runs beside the steps, until Duebell has caught up."""
        return nullcontext()

    def step(self):
        raise NotImplementedError

    def has_caught_up(self):
        """Whether the work that ends in no email is done."""
        return True

    def read_back(self):
        """Write down what is stored in the end."""

    def poll(self, path, is_done, within):
        """The first answer that `is_done`, or None if the time is up or the load stops first."""
        deadline = time.monotonic() + within
        while time.monotonic() < deadline and not self.stopping.wait(0.2):
            if is_done(answer := self.caller.get(path)):
                return answer
        return None
