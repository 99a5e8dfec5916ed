"""Gathering consecutive bursts of one source and identity into pools."""

import numpy as np

from radioprint.signals import Bursts

_MOST_OPEN_POOLS = 4096


class Pools:
    """Fills pools of `size` from a stream. One that cannot be filled comes out smaller."""

    def __init__(self, size: int, *, by_identity: bool) -> None:
        self._size, self._by_identity = size, by_identity
        self._waiting: list[Bursts] = []

    def feed(self, bursts: Bursts, *, last: bool = False) -> tuple[Bursts, list[list[int]]]:
        """Return the waiting and new bursts, with the rows of each pool as it was finished.

        A capture's end finishes its open pools. A skipped burst is a pool of its own.
        """
        bursts = Bursts.join([*self._waiting, bursts])
        finished: list[list[int]] = []
        filling: dict[tuple[str, ...], list[int]] = {}
        capture = None
        for row, (key, usable) in enumerate(zip(self._keys(bursts), bursts.usable, strict=True)):
            if key[0] != capture or len(filling) > _MOST_OPEN_POOLS:
                finished += filling.values()
                filling, capture = {}, key[0]
            if not usable:
                finished.append([row])
                continue
            filling.setdefault(key, []).append(row)
            if len(filling[key]) == self._size:
                finished.append(filling.pop(key))
        waiting = [] if last else sorted(row for pool in filling.values() for row in pool)
        self._waiting = [bursts[np.array(waiting, dtype=np.int64)]]
        return bursts, finished + (list(filling.values()) if last else [])

    def _keys(self, bursts: Bursts) -> list[tuple[str, ...]]:
        if not len(bursts):
            return []
        identity = [bursts.origin["label"], bursts.claimed] if self._by_identity else []
        return list(zip(bursts.origin["capture"], *identity, strict=True))
