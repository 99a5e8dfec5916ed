"""A Gaussian estimate of each burst's unknowns, which further observations sharpen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radioprint.dsp import power_of
from radioprint.signals.wifi.model import UNKNOWNS

ANY_SIZE = 1e4
"""The prior variance of an unknown of which nothing is assumed."""
_SCALES = 4.0
"""Such an unknown is as likely in one of so many ranges of size as in the next."""


@dataclass(frozen=True)
class PhaseReading:
    """For each burst, a measured phase that is the imaginary part of a mixture of the unknowns."""

    mixture: np.ndarray
    phase: np.ndarray
    variance: np.ndarray
    trust: np.ndarray
    """The mean weight of the symbols behind it."""


@dataclass(frozen=True)
class Estimate:
    """The complex size of each of `UNKNOWNS`, one row a burst."""

    sizes: np.ndarray
    covariance: np.ndarray
    prior_variances: np.ndarray
    noise_power: np.ndarray

    @classmethod
    def solve(cls, gram: np.ndarray, noise_power: np.ndarray, prior_variances: np.ndarray) -> Self:
        """From the normal equations, whose last column is their right-hand side."""
        ridge = (noise_power[:, None] / prior_variances)[:, None] * np.eye(len(UNKNOWNS))
        inverse = np.linalg.inv(gram[..., :-1] + ridge)
        sizes = (inverse @ gram[..., -1:])[..., 0]
        return cls(sizes, inverse * noise_power[:, None, None], prior_variances, noise_power)

    def with_phase(self, reading: PhaseReading, wander: float) -> Self:
        """Take in a phase from which the oscillator may have strayed by `wander` radians."""
        shared, surprise, variance = self._foreseen(reading)
        gain = shared / (2 * (variance + wander**2 / reading.trust))[:, None]
        # Only the imaginary parts have gained, and the covariance stands for the mean of both.
        return self._updated(gain / 2, shared, 2j * surprise)

    def phase_support(self, reading: PhaseReading, wander: float) -> np.ndarray:
        """The log likelihood of each burst's reading, up to a constant."""
        _, surprise, variance = self._foreseen(reading)
        variance += wander**2
        return -(surprise**2 / variance + np.log(variance)) / 2

    def held_small(self, name: str, variance: np.ndarray | float, odds: float) -> Self:
        """Narrow one unknown's prior, as far as each burst bears out the `odds` on that."""
        index = UNKNOWNS.index(name)
        log_odds = self.support(name, variance) + np.log(odds)
        belief = (1 + np.tanh(log_odds / 2)) / 2
        shared = self.covariance[:, :, index]
        gain = shared * (belief / (shared[:, index].real + variance))[:, None]
        return self._updated(gain, shared, -self.sizes[:, index])

    def support(self, name: str, variance: np.ndarray | float) -> np.ndarray:
        """The log of how much likelier that prior makes each burst: Savage and Dickey's ratio."""
        index = UNKNOWNS.index(name)
        prior, seen = self.prior_variances[:, index], power_of(self.sizes[:, index])
        error = self.covariance[:, index, index].real
        before = np.where(prior < ANY_SIZE, prior + variance, _SCALES * (error + seen))
        after = error + variance
        return np.log(before / after) - seen / after

    def unshrunk(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """An unknown's size and variance without the pull of its own prior towards 0."""
        index = UNKNOWNS.index(name)
        variance = self.covariance[:, index, index].real
        kept = np.maximum(1 - variance / self.prior_variances[:, index], 1e-6)
        return self.sizes[:, index] / kept, variance / kept

    def _foreseen(self, reading: PhaseReading) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A reading's covariance with the unknowns, its departure from them, and its variance."""
        shared = (self.covariance @ reading.mixture[..., None])[..., 0]
        surprise = reading.phase - np.vecdot(reading.mixture, self.sizes).imag
        return shared, surprise, np.vecdot(reading.mixture, shared).real / 2 + reading.variance

    def _updated(self, gain: np.ndarray, shared: np.ndarray, surprise: np.ndarray) -> Self:
        covariance = self.covariance - gain[:, :, None] * shared[:, None].conj()
        return replace(self, sizes=self.sizes + gain * surprise[:, None], covariance=covariance)
