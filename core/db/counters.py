"""Rate counters. A window opens with its first use. Processes share a count through Redis, or keep their own."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

import orjson

from core.db.redis import with_redis

AHEAD_SHARE = 0.001  # Of a limit: what one process takes at a time for `take_one`.
MAX_AHEAD = 50

# One JSON argument and one JSON reply, because the client spends more on each separate argument than Redis does.
TAKE = """
local now, asks = tonumber(ARGV[1]), cjson.decode(ARGV[2])
local replies = {}
for i, ask in ipairs(asks) do
  local key, limit, ends, used = 'count:' .. ask[1], ask[2], now + ask[3] * 1000, 0
  local stored_end, stored_use = string.match(redis.call('GET', key) or '', '(%d+) (%d+)')
  if stored_end and tonumber(stored_end) > now then ends, used = tonumber(stored_end), tonumber(stored_use) end
  local granted = math.max(0, math.min(ask[4], limit - used))
  if granted > 0 then redis.call('SET', key, string.format('%d %d', ends, used + granted), 'PX', ends - now) end
  replies[i] = {granted, math.max(0, limit - used - granted), ends}
end
return cjson.encode(replies)
"""
GIVE_BACK = """
for _, item in ipairs(cjson.decode(ARGV[2])) do
  local key = 'count:' .. item[1]
  local ends, used = string.match(redis.call('GET', key) or '', '(%d+) (%d+)')
  if ends and tonumber(ends) > tonumber(ARGV[1]) then
    redis.call('SET', key, string.format('%s %d', ends, math.max(0, used - item[2])), 'KEEPTTL')
  end
end
return 1
"""


class Grant(NamedTuple):
    granted: int
    remaining: int
    resets_at: float  # Unix seconds


# The counter's name, its limit, its window in seconds, and how many are wanted.
Ask = tuple[str, int, int, int]


def take(key: str, limit: int, window: int, amount: int = 1) -> Grant:
    return take_many([(key, limit, window, amount)])[0]


def take_one(key: str, limit: int, window: int) -> Grant:
    """For a caller that comes for one at a time. Under a high limit several are taken, to save trips to Redis.

    The limit is never exceeded. It can be reached early, by what other processes still have in hand.
    """
    ahead = min(int(limit * AHEAD_SHARE), MAX_AHEAD)
    if ahead < 2:
        return take(key, limit, window)
    in_hand = _in_hand(key, limit, window)
    with suppress(IndexError):
        while (grant := in_hand.pop()).resets_at <= time.time():
            pass
        return grant
    granted, remaining, resets_at = take(key, limit, window, ahead)
    in_hand.extend(Grant(1, remaining + others, resets_at) for others in range(granted - 1))
    return Grant(min(granted, 1), remaining + max(granted - 1, 0), resets_at)


@lru_cache(maxsize=1024)
def _in_hand(key: str, limit: int, window: int) -> deque[Grant]:
    return deque()


def take_many(asks: Sequence[Ask]) -> list[Grant]:
    """Grant as much of each ask as its limit has left, in order, and atomically."""
    if not asks:
        return []
    now = int(time.time() * 1000)
    reply = with_redis(lambda client: _script(client, TAKE)(args=[now, orjson.dumps(asks)]))
    rows = orjson.loads(reply) if reply else local_counters.take(asks, now)
    return [Grant(granted, remaining, ends / 1000) for granted, remaining, ends in rows]


def give_back(keys_and_amounts: Iterable[tuple[str, int]]) -> None:
    """Undo what was taken but not used. A count never goes below zero, and a window that has ended stays ended."""
    items = list(keys_and_amounts)
    if not items:
        return
    now = int(time.time() * 1000)
    if not with_redis(lambda client: _script(client, GIVE_BACK)(args=[now, orjson.dumps(items)])):
        local_counters.give_back(items, now)


@cache
def _script(client: Any, source: str) -> Any:
    return client.register_script(source)


class LocalCounters:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.windows: dict[str, tuple[int, int]] = {}
        self._prune_at = 1024

    def take(self, asks: Sequence[Ask], now: int) -> list[tuple[int, int, int]]:
        replies = []
        with self._lock:
            for key, limit, window, amount in asks:
                ends, used = self.windows.get(key, (0, 0))
                if ends <= now:
                    ends, used = now + window * 1000, 0
                granted = max(0, min(amount, limit - used))
                if granted:
                    self.windows[key] = (ends, used + granted)
                replies.append((granted, max(0, limit - used - granted), ends))
            if len(self.windows) > self._prune_at:
                self.windows = {key: window for key, window in self.windows.items() if window[0] > now}
                self._prune_at = max(1024, 2 * len(self.windows))
        return replies

    def give_back(self, items: Sequence[tuple[str, int]], now: int) -> None:
        with self._lock:
            for key, amount in items:
                ends, used = self.windows.get(key, (0, 0))
                if ends > now:
                    self.windows[key] = (ends, max(0, used - amount))


local_counters = LocalCounters()
