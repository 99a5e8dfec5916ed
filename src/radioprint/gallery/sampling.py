"""A fair sample of a stream of bursts, in bounded memory."""

import numpy as np

from radioprint.signals import Bursts


class Sample:
    """Keeps at most `size` usable bursts: a uniform choice, or with `latest` the newest."""

    def __init__(self, size: int, *, latest: bool = False) -> None:
        self.bursts: Bursts | None = None
        self.seen = 0
        self._size, self._latest = size, latest
        self._ranks = np.empty(0)
        self._rng = np.random.default_rng(0)

    def add(self, bursts: Bursts) -> None:
        """Consider the next bursts."""
        rows = np.flatnonzero(bursts.usable)
        order = self.seen + np.arange(len(rows))
        ranks = -order.astype(float) if self._latest else self._rng.random(len(rows))
        self.seen += len(rows)
        held = len(self._ranks)
        ranks = np.append(self._ranks, ranks)
        chosen = np.sort(np.argsort(ranks)[: self._size])
        if len(chosen) and chosen[-1] >= held:
            earlier = [] if self.bursts is None else [self.bursts[chosen[chosen < held]]]
            self.bursts = Bursts.join([*earlier, bursts[rows[chosen[chosen >= held] - held]]])
            self._ranks = ranks[chosen]
