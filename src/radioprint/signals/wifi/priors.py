"""What a first enrollment shows of its receiver and of its radios' oscillators.

At a small carrier offset a burst can hardly tell the receiver's image and DC from the transmitter's
image and leakage, so knowing that the former are small makes the latter less noisy. Sizes alone are
kept, so that neither the level nor the phase of a recording matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radioprint.signals.wifi.estimate import Estimate, PhaseReading

_CANDIDATES = {
    "receiver_image_db": range(-55, -39, 3),
    "receiver_dc_db": range(-30, 1, 3),
    "wander_deg": (0.7, 1.0, 1.4, 2.0),
}
_ODDS_OF_SMALL = {"receiver_image": 5.0, "receiver_dc": 100.0}
"""That a learned size still holds for a burst. The DC has been checked on its whole batch too."""
_ABOUT_AS_LIKELY = 0.5
"""Of sizes that the examples cannot tell apart, the largest is the safe one."""
_LEAST_SUPPORT = 5.0
"""In nats, over all examples, to depart from a default."""

Example = tuple[Estimate, PhaseReading, np.ndarray]
"""Some fitted bursts, and a mask of those that are preambles."""


@dataclass(frozen=True, kw_only=True)
class Priors:
    """The defaults assume nothing: a receiver with large flaws, and restless oscillators."""

    receiver_image_db: float | None = None
    """Relative to the signal."""
    receiver_dc_db: float | None = None
    """Relative to the noise in the channel."""
    wander_deg: float = 4.0
    """How far the phase of the first symbols strays from the line that the preamble's follows."""

    @property
    def receiver_image_variance(self) -> float | None:
        """`receiver_image_db` as a power."""
        return None if self.receiver_image_db is None else 10 ** (self.receiver_image_db / 10)

    def learned_from(self, examples: Sequence[Example]) -> Self:
        """With the sizes that make the examples likeliest, where they leave little doubt."""
        best = self
        for name, sizes in _CANDIDATES.items():
            trials = [replace(best, **{name: float(size)}) for size in sizes]
            support = np.array([trial._support(examples) for trial in trials])
            if support.max() > best._support(examples) + _LEAST_SUPPORT:
                best = trials[np.flatnonzero(support >= support.max() - _ABOUT_AS_LIKELY)[-1]]
        return best

    def sharpened(self, estimate: Estimate, reading: PhaseReading) -> Estimate:
        """The estimate with the symbols' phase taken in, and the receiver's flaws held small."""
        estimate = estimate.with_phase(reading, np.radians(self.wander_deg))
        for name, variance in self._receiver_variances(estimate).items():
            estimate = estimate.held_small(name, variance, _ODDS_OF_SMALL[name])
        return estimate

    def _support(self, examples: Sequence[Example]) -> float:
        """The examples' log likelihood, up to a constant."""
        total = 0.0
        for estimate, reading, sound in examples:
            support = estimate.phase_support(reading, np.radians(self.wander_deg))
            for name, variance in self._receiver_variances(estimate).items():
                support += estimate.support(name, variance)
            total += support[sound].sum()
        return total

    def _receiver_variances(self, estimate: Estimate) -> dict[str, np.ndarray | float]:
        variances: dict[str, np.ndarray | float] = {}
        if self.receiver_image_variance:
            variances["receiver_image"] = self.receiver_image_variance
        if self.receiver_dc_db is not None:
            variances["receiver_dc"] = 10 ** (self.receiver_dc_db / 10) * estimate.noise_power
        return variances
