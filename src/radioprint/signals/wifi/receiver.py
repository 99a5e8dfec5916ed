"""What is known of the receiver's own image and DC before a burst is fitted.

At a small carrier offset a burst can hardly tell them from the transmitter's image and leakage, so
knowing that they are small makes those less noisy. A burst that shows otherwise, as from another
receiver, is fitted without that knowledge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from radioprint.signals.wifi.estimate import Estimate

_IMAGES_DB = np.arange(-55, -39, 3)
_DCS_DB = np.arange(-30, 1, 3)
_LEAST_SUPPORT = 5.0
"""In nats, over all examples."""


@dataclass(frozen=True)
class Receiver:
    """How small a receiver's flaws are; None if they are large, or were never seen.

    Sizes alone are kept, so that neither the level nor the phase of a recording matters.
    """

    image_db: float | None = None
    """Relative to the signal."""
    dc_db: float | None = None
    """Relative to the noise in the channel."""

    @classmethod
    def behind(cls, examples: Sequence[Estimate]) -> Self:
        """The sizes that make some bursts likeliest."""
        images = [cls(image_db=float(size_db)) for size_db in _IMAGES_DB]
        dcs = [cls(dc_db=float(size_db)) for size_db in _DCS_DB]
        return cls(_likeliest(images, examples).image_db, _likeliest(dcs, examples).dc_db)

    def sharpened(self, estimate: Estimate) -> Estimate:
        """Hold the receiver's share of `estimate` to these sizes."""
        for name, variance in self._variances(estimate).items():
            estimate = estimate.held_small(name, variance)
        return estimate

    def support(self, estimate: Estimate) -> float:
        """The log of how much likelier these sizes make the bursts."""
        variances = self._variances(estimate).items()
        return sum(estimate.support(name, variance).sum() for name, variance in variances)

    def _variances(self, estimate: Estimate) -> dict[str, np.ndarray | float]:
        variances: dict[str, np.ndarray | float] = {}
        if self.image_db is not None:
            variances["receiver_image"] = 10 ** (self.image_db / 10)
        if self.dc_db is not None:
            variances["receiver_dc"] = 10 ** (self.dc_db / 10) * estimate.noise_power
        return variances


def _likeliest(candidates: Sequence[Receiver], examples: Sequence[Estimate]) -> Receiver:
    support = [sum(map(candidate.support, examples)) for candidate in candidates]
    return candidates[int(np.argmax(support))] if max(support) > _LEAST_SUPPORT else Receiver()
