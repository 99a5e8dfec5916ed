"""What the model of a modulation makes of one burst."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """A value and the variance of its error."""

    value: float
    variance: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Estimate":
        """The mean of two or more measurements, less the lowest and the highest tenth."""
        cut = len(values) // 10
        kept = np.sort(values)[cut : len(values) - cut]
        mean = float(kept.sum()) / len(kept)
        apart = kept - mean
        trimming = 2 if cut else 1  # what the trimmed tails would have added
        return cls(mean, trimming * float(apart @ apart) / len(kept) / max(len(kept) - 1, 1))

    def scaled(self, factor: float) -> "Estimate":
        """The same in other units."""
        return Estimate(self.value * factor, self.variance * factor**2)

    def log(self) -> "Estimate":
        """The natural logarithm, in which one prior suits slow and fast protocols."""
        return Estimate(math.log(self.value), self.variance / self.value**2)


@dataclass(frozen=True)
class Fit:
    """The carrier of one burst, and the features that its modulation lays open."""

    mode: str
    carrier_hz: Estimate
    """From the centre of the recording."""
    features: dict[str, Estimate] = field(default_factory=dict)
    onsets: np.ndarray | None = None
    """The samples of the cut at which it turns on, if that is more than once."""
    symbol_s: float | None = None
