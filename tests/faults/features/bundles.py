"""Messages that share a key, and go as one when the first one's window ends."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.faults.features.base import Feature
from tests.faults.ledger import BUNDLED

WINDOW = 2


class Group(NamedTuple):
    """The messages of one key, from the first one's call to the last one's answer."""

    items: tuple
    began: float
    ended: float


@dataclass
class BundleRecord:
    groups: list = field(default_factory=list)

    def breaches(self, arrivals):
        group_of = {item: group for group in self.groups for item in group.items}
        emails = [each for each in arrivals if each.items]
        # A repeat has the same Message-ID and the same items, so it counts as the same bundle.
        places = defaultdict(list)
        for bundle in {(each.message_id, each.items) for each in emails}:
            for item in bundle[1]:
                places[item].append(bundle)
        return {
            "bundled twice": [item for item, bundles in places.items() if len(bundles) > 1],
            "bundle of several keys": {each.key for each in emails if len(set(map(group_of.get, each.items))) > 1},
            "bundle before its window's end": {
                each.key for each in emails if each.key in group_of and each.at < group_of[each.key].began + WINDOW
            },
            "one window, several bundles": [
                group.items
                for group in self._within_a_window()
                if len({places[item][0] for item in group.items if item in places}) > 1
            ],
        }

    def figures(self):
        return {
            "Bundled items": sum(len(group.items) for group in self.groups),
            "Bundles that had to come as one": len(self._within_a_window()),
        }

    def _within_a_window(self):
        return [group for group in self.groups if len(group.items) > 1 and group.ended < group.began + WINDOW]


class Bundles(Feature):
    name = BUNDLED

    def set_up(self):
        self.record = BundleRecord()
        self.user = self.caller.new_user()["id"]

    def step(self):
        bundle, began = {"key": f"task:{len(self.record.groups)}", "window_seconds": WINDOW}, time.time()
        items = [self.caller.notify([self.user], bundle=bundle) for _ in range(self.caller.random.randint(1, 4))]
        self.record.groups.append(Group(tuple(item["subject"] for item in items), began, time.time()))
