"""A fair sample of a stream of bursts, in bounded memory."""

import numpy as np

from radioprint.signals.bursts import Bursts


class Sample:
    """Keeps at most `size` usable bursts, chosen uniformly."""

    def __init__(self, size: int) -> None:
        self.bursts: Bursts | None = None
        self._size = size
        self._ranks = np.empty(0)
        self._rng = np.random.default_rng(0)

    def add(self, bursts: Bursts) -> None:
        """Consider the next bursts."""
        rows = np.flatnonzero(bursts.usable)
        held = len(self._ranks)
        ranks = np.append(self._ranks, self._rng.random(len(rows)))
        chosen = np.sort(np.argsort(ranks)[: self._size])
        if len(chosen) and chosen[-1] >= held:
            earlier = [] if self.bursts is None else [self.bursts[chosen[chosen < held]]]
            self.bursts = Bursts.join([*earlier, bursts[rows[chosen[chosen >= held] - held]]])
            self._ranks = ranks[chosen]
