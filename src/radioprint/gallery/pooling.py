"""Gathering consecutive bursts of one source and identity into pools."""

from collections import defaultdict

import numpy as np

from radioprint.signals import Bursts

_MOST_OPEN_POOLS = 4096


class Pools:
    """Fills pools of `size` from a stream. One that cannot be filled comes out smaller."""

    def __init__(self, size: int, *, by_identity: bool) -> None:
        self._size, self._by_identity = size, by_identity
        self._waiting: list[Bursts] = []

    def feed(self, bursts: Bursts, *, last: bool = False) -> tuple[Bursts, list[np.ndarray]]:
        """Return the waiting and new bursts, with the finished pools as (pools, size) row numbers.

        There is one array for each size. A skipped burst is a pool of its own.
        """
        if self._size == 1:
            return bursts, [np.arange(len(bursts))[:, None]]
        bursts = Bursts.join([*self._waiting, bursts])
        finished = [[row] for row in np.flatnonzero(~bursts.usable).tolist()]
        filling: dict[tuple[str, ...], list[int]] = {}
        keys = self._keys(bursts)
        for row in np.flatnonzero(bursts.usable).tolist():
            filling.setdefault(keys[row], []).append(row)
            if len(filling[keys[row]]) == self._size:
                finished.append(filling.pop(keys[row]))
        waiting = [] if last else [key for key in filling if key[0] == keys[-1][0]]
        rows = [row for key in waiting[-_MOST_OPEN_POOLS:] for row in filling.pop(key)]
        self._waiting = [bursts[np.sort(np.array(rows, dtype=np.int64))]]
        by_size = defaultdict(list)
        for pool in [*finished, *filling.values()]:
            by_size[len(pool)].append(pool)
        return bursts, [np.array(pools) for pools in by_size.values()]

    def _keys(self, bursts: Bursts) -> list[tuple[str, ...]]:
        if not len(bursts):
            return []
        identity = [bursts.origin["label"], bursts.claimed] if self._by_identity else []
        return list(zip(bursts.origin["capture"], *identity, strict=True))
