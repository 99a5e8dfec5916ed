"""A table of measured bursts, one array a column."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from radioprint.table import Table, text_column


@dataclass(frozen=True, eq=False)
class Origin(Table):
    """Where each burst came from."""

    recording: np.ndarray
    file: np.ndarray
    capture: np.ndarray
    label: np.ndarray
    """What the input calls the sender, else the identity that it claims."""
    time: np.ndarray
    """UTC seconds, or NaN."""
    elapsed_s: np.ndarray
    """Since its recording began, which counts even without a date. NaN for rows of an array."""
    receiver: np.ndarray
    samples: np.ndarray
    """Each burst's cut at the source's rate, for `FrontEnd.measure`; None unless asked for."""
    digest: np.ndarray
    """A hash by which a burst is recognised when it is enrolled again; enrollment sets it."""


_NOWHERE = Origin(*[np.empty(0, kind) for kind in "OOOOddOOQ"])


@dataclass(frozen=True, eq=False)
class Bursts(Table):
    """What a front end found. Every column has one row a burst.

    Text columns are object arrays that hold None where there is nothing to say. A skipped burst
    holds zeros in `features` and `residual`.
    """

    start: np.ndarray
    """Sample index at the source's rate, or the row of a burst array."""
    length: np.ndarray
    """Samples at the source's rate."""
    features: np.ndarray
    """float64 (bursts, features), in the order of `FrontEnd.features`; NaN where not measured."""
    residual: np.ndarray
    """float32 (bursts, *FrontEnd.residual_shape): what the experts see; a row of NaN if nothing."""
    snr_db: np.ndarray
    level_db: np.ndarray
    """Power relative to full scale. Reported, never part of a fingerprint."""
    noise: np.ndarray
    """Proportional to the variance that noise gives the features: 1 / SNR for a usual burst."""
    claimed: np.ndarray
    """The identity that the message states for its own sender; never a relayed one."""
    skipped: np.ndarray
    """Why the burst is unusable."""
    details: dict[str, np.ndarray] = field(default_factory=dict)
    """Reported but not scored. ``channel_hz`` is the channel's nominal centre."""
    changing: np.ndarray | None = None
    """bool: whether `claimed` is of a kind that a radio may swap for another. None: none is."""
    mode: np.ndarray | None = None
    """Text: features other than the carrier offset are compared only within one mode."""
    variance: dict[str, np.ndarray] = field(default_factory=dict)
    """For each feature that is `Feature.self_assessed`, the variance of its measurement."""
    learned: np.ndarray | None = None
    """The experts' learned features, where a cluster has worked them out already."""
    located: Origin | None = None
    """Filled in by `read_bursts`, not by front ends."""

    @property
    def origin(self) -> Origin:
        """Where each burst came from; empty for bursts that were not read from a recording."""
        return _NOWHERE if self.located is None else self.located

    @property
    def usable(self) -> np.ndarray:
        """A mask of the bursts that were not skipped."""
        return ~self.skipped.astype(bool)

    @property
    def modes(self) -> np.ndarray:
        """`mode`, with None for every burst of the usual one."""
        return text_column(len(self)) if self.mode is None else self.mode

    def with_origin(self, **columns: np.ndarray) -> Self:
        """The same bursts with these columns of `origin` replaced."""
        return replace(self, located=replace(self.origin, **columns))

    def shifted(self, samples: int) -> Self:
        """The same bursts with `samples` added to every start."""
        return replace(self, start=self.start + samples)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """`join`, with the rows in the order of their starts."""
        joined = cls.join(parts)
        if np.all(np.diff(joined.start) >= 0):
            return joined
        return joined[np.argsort(joined.start, kind="stable")]
