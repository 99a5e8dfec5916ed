"""What bursts say about their sender, one burst or one pool a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from radioprint.experts.ensemble import Experts
from radioprint.gallery.records import precision
from radioprint.moments import winsorised
from radioprint.signals import Bursts


@dataclass(frozen=True)
class Evidence:
    """Vectors with what it takes to weigh them."""

    vectors: np.ndarray
    """(rows, features + traits)."""
    noise: np.ndarray
    """`Bursts.noise`; for a pool, the harmonic mean."""
    bursts: np.ndarray
    """How many bursts each row is the mean of."""

    @classmethod
    def of(cls, bursts: Bursts, experts: Experts) -> Self:
        """One row a burst."""
        return cls(
            np.nan_to_num(experts.vectors(bursts)), bursts.noise, np.ones(len(bursts), np.int64)
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Stack the rows of one or more parts."""
        columns = zip(*((part.vectors, part.noise, part.bursts) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.noise)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.vectors[rows], self.noise[rows], self.bursts[rows])

    def pooled(self, pools: np.ndarray, feature_count: int) -> Self:
        """One row for each row of `pools`, which is (pools, size) and holds row numbers."""
        if pools.shape[1] == 1:
            return self[pools[:, 0]]
        vectors, noise = self.vectors[pools], self.noise[pools]
        if pools.shape[1] >= 4:
            vectors[..., :feature_count] = winsorised(vectors[..., :feature_count])
        weights = precision(noise)
        weights /= weights.sum(axis=1, keepdims=True)
        means = (weights[:, None, :].astype(np.float32) @ vectors)[:, 0]
        return type(self)(means, 1 / np.mean(1 / noise, axis=1), self.bursts[pools].sum(axis=1))
