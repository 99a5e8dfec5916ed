"""Gathering consecutive bursts of one source and identity into pools."""

import numpy as np

from radioprint.signals import Bursts

_PATIENCE = 20_000
"""How many bursts of others may pass before a pool that does not fill is closed."""


class Pools:
    """Fills pools of `size` from a stream. One that cannot be filled comes out smaller."""

    def __init__(self, size: int, *, by_identity: bool, in_order: bool) -> None:
        """With `in_order`, a finished pool waits for those that began before it."""
        self._size, self._by_identity, self._in_order = size, by_identity, in_order
        self._waiting: list[Bursts] = []
        self._numbers: list[int] = []
        self._seen = 0

    def feed(self, bursts: Bursts, *, last: bool = False) -> tuple[Bursts, list[list[int]]]:
        """Return the waiting and new bursts, with the rows of each pool that is due."""
        numbers = [*self._numbers, *range(self._seen, self._seen + len(bursts))]
        self._seen += len(bursts)
        bursts = Bursts.join([*self._waiting, bursts])
        due, waiting = self._gather(bursts, numbers)
        if last:
            due, waiting = due + waiting, []
        if self._in_order:
            first_open = waiting[0][0] if waiting else len(bursts)
            waiting += [pool for pool in due if pool[0] > first_open]
            due = sorted(pool for pool in due if pool[0] < first_open)
        rows = sorted(row for pool in waiting for row in pool)
        self._waiting, self._numbers = [bursts[np.array(rows, int)]], [numbers[row] for row in rows]
        return bursts, due

    def _gather(
        self, bursts: Bursts, numbers: list[int]
    ) -> tuple[list[list[int]], list[list[int]]]:
        """The finished pools, and the open ones, oldest first. A skipped burst is its own pool."""
        finished: list[list[int]] = []
        filling: dict[tuple[str, ...], list[int]] = {}
        for row, (key, usable) in enumerate(zip(self._keys(bursts), bursts.usable, strict=True)):
            while filling:
                oldest, rows = next(iter(filling.items()))
                if oldest[0] == key[0] and numbers[row] - numbers[rows[0]] < _PATIENCE + self._size:
                    break
                finished.append(filling.pop(oldest))
            if not usable:
                finished.append([row])
                continue
            filling.setdefault(key, []).append(row)
            if len(filling[key]) == self._size:
                finished.append(filling.pop(key))
        return finished, list(filling.values())

    def _keys(self, bursts: Bursts) -> list[tuple[str, ...]]:
        """The capture, and then whatever else must agree within a pool."""
        if not len(bursts):
            return []
        identity = [bursts.origin.label, bursts.claimed] if self._by_identity else []
        return list(zip(bursts.origin.capture, *identity, strict=True))
