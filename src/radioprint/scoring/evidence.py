"""What bursts say about their sender: one at a time, pooled, or summed up for a gallery."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from radioprint.moments import winsorised
from radioprint.table import Table

_MOST_KEPT = 32
_MOST_POINTS, _RUN = 512, 16


@dataclass(frozen=True, eq=False)
class Evidence(Table):
    """One burst or one pool a row, with what it takes to weigh it."""

    vectors: np.ndarray
    """(rows, features + learned features); NaN where not measured."""
    variance: np.ndarray
    """(rows, features): the error that a self-assessed feature states; 0 for the others."""
    noise: np.ndarray
    """`Bursts.noise`; for a pool, the harmonic mean."""
    bursts: np.ndarray
    """How many bursts each row is the mean of."""
    mode: np.ndarray

    def pooled(self, pools: np.ndarray) -> Self:
        """One row for each row of `pools`, which is (pools, size) and holds row numbers."""
        if pools.shape[1] == 1:
            return self[pools[:, 0]]
        vectors, noise, stated = self.vectors[pools], self.noise[pools], self.variance[pools]
        features = stated.shape[2]
        if pools.shape[1] >= 4:
            vectors[..., :features] = winsorised(vectors[..., :features])
        errors = np.repeat(noise[..., None], vectors.shape[2], axis=2)
        errors[..., :features] = np.where(stated > 0, stated, errors[..., :features])
        # Even a very clean burst has some error.
        weights = np.isfinite(vectors) / (errors + 0.25 * errors.min(axis=1, keepdims=True))
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        means = (weights * np.nan_to_num(vectors)).sum(axis=1)
        # A feature that few of the bursts have would pass for the mean of them all.
        seen = np.isfinite(vectors).mean(axis=1)
        enough = seen >= 0.25
        enough[:, :features] |= (stated > 0).any(axis=1) & (seen[:, :features] > 0)
        return type(self)(
            np.where(enough, means, np.nan),
            (weights[..., :features] ** 2 * stated).sum(axis=1),
            1 / np.mean(1 / noise, axis=1),
            self.bursts[pools].sum(axis=1),
            self.mode[pools[:, 0]],
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Rows from before a gallery had experts lack the learned features."""
        width = max(part.vectors.shape[1] for part in parts)
        return super().join([part._widened(width) for part in parts])

    def _widened(self, width: int) -> Self:
        if missing := width - self.vectors.shape[1]:
            return replace(
                self, vectors=np.pad(self.vectors, [(0, 0), (0, missing)], constant_values=np.nan)
            )
        return self

    @property
    def carrier_noise(self) -> np.ndarray:
        """Proportional to the variance of one burst's column 0: as it states, else `noise`."""
        stated = self.variance[:, :1].sum(axis=1) * self.bursts
        return np.where(stated > 0, stated, self.noise)

    def shifted(self, carrier_hz: np.ndarray | float) -> Self:
        """The same rows with so much added to column 0."""
        vectors = self.vectors.astype(float)
        vectors[:, 0] += carrier_hz
        return replace(self, vectors=vectors)

    def pooled_by(self, groups: Sequence[np.ndarray]) -> Self:
        """`pooled`, for groups of rows of any sizes."""
        return self.join([self.pooled(rows[None]) for rows in groups] or [self[:0]])


@dataclass(frozen=True)
class Summary:
    """What is remembered of one device's bursts of one mode in one capture."""

    mean: Evidence
    """All of them as one pool."""
    kept: Evidence = field(repr=False)
    """Some of the later ones, which the experts were not trained on."""
    series: np.ndarray = field(repr=False)
    """Rows of seconds since `time`, carrier offset and noise. The seconds are NaN if untimed."""
    time: float | None
    receiver: str | None

    @classmethod
    def of(
        cls, evidence: Evidence, seconds: np.ndarray, time: float | None, receiver: str | None
    ) -> Self:
        """Sum up bursts in time order; column 0 of their vectors goes into the series."""
        count = len(evidence)
        later = max(count // 3, min(count, _MOST_KEPT // 2))
        kept = np.linspace(count - later, count - 1, min(later, _MOST_KEPT)).astype(int)
        # Runs of consecutive bursts keep the short intervals that even thinning would lose.
        rows = np.arange(count)
        rows = rows[rows // _RUN % -(-count // _MOST_POINTS) == 0]
        series = np.column_stack([seconds, evidence.vectors[:, 0], evidence.carrier_noise])[rows]
        mean = evidence.pooled(np.arange(count)[None])
        return cls(mean, evidence[kept], series[np.isfinite(series[:, 1])], time, receiver)

    @property
    def mode(self) -> str | None:
        """The mode of its bursts."""
        return self.mean.mode[0]
