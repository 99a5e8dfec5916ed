"""Rehearsals of a later day, made from the later blocks of the enrollment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radioprint.experts.variation import PRIOR_DEVICES
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.population import CARRIER
from radioprint.gallery.records import Device, Summary
from radioprint.gallery.scorer import Scorer

_MODEL_WORTH = 20
"""How many real examples the model's own draws count for."""
_SURPRISE_DEGREES = 5


@dataclass(frozen=True)
class Trials:
    """Bursts whose sender is known, to be scored as if they had not been enrolled.

    Each is a real later burst of a device's last sitting. A device with several sittings is placed
    by the earlier ones alone, so its trials carry real drift. Where real drift is scarce or absent,
    the population model supplies it, with heavy tails to allow for how little it has seen.
    """

    sender: np.ndarray
    sitting: np.ndarray
    """The mean vector of the rehearsed sitting."""
    deviation: np.ndarray
    noise: np.ndarray

    @classmethod
    def draw(
        cls,
        scorer: Scorer,
        devices: Sequence[Device],
        histories: Sequence[Sequence[Summary]],
        count: int,
        rng: np.random.Generator,
    ) -> Self:
        """`devices` are the scorer's first ones, which it placed without their last sittings."""
        model = scorer.population
        to_vector = np.linalg.pinv(model.axes)
        sender = np.arange(count) % len(devices)
        last = np.array([history[-1].mean for history in histories])
        shift = _shifts(scorer, last, histories, sender, rng)

        captures = [device.captures[-1] for device in devices]
        sizes = np.array([len(capture.kept) for capture in captures])
        rows = (np.cumsum(sizes) - sizes)[sender] + rng.integers(sizes[sender])
        kept = np.vstack([capture.kept for capture in captures])[rows]
        means = np.array([capture.summary.mean for capture in captures])
        noise = kept[:, -1].astype(np.float64)
        # A handful of bursts cannot show the tails of the noise.
        unseen = model.noise_variance(noise, np.ones(count)) * (2 * _MODEL_WORTH / sizes.sum())
        padding = np.sqrt(np.minimum(unseen, 1)) * rng.standard_normal(unseen.shape)
        deviation = kept[:, :-1] - means[sender] + padding @ to_vector
        return cls(sender, last[sender] + shift @ to_vector, deviation, noise)

    def evidence(self, pool: int) -> Evidence:
        """The trials as pools of so many bursts: noise shrinks, drift stays."""
        vectors = (self.sitting + self.deviation / pool**0.5).astype(np.float32)
        return Evidence(vectors, self.noise, np.full(len(vectors), pool))

    def from_virtual_devices(self, scorer: Scorer, rng: np.random.Generator) -> Self:
        """These trials moved to devices drawn from the population.

        Until several devices show otherwise, radios of one model may differ in their offset alone.
        """
        model, others = scorer.population, len(scorer.centres) - 1
        seen = np.where(model.part == CARRIER, 1.0, others / (others + PRIOR_DEVICES))
        drawn = rng.standard_normal((len(self.sender), len(seen))) * np.sqrt(model.between) * seen
        shift = (drawn - scorer.centres[self.sender]) @ np.linalg.pinv(model.axes)
        return replace(self, sitting=self.sitting + shift)


def _shifts(
    scorer: Scorer,
    last: np.ndarray,
    histories: Sequence[Sequence[Summary]],
    sender: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """How far each trial's sitting is to lie from its sender's real last one, on the axes."""
    model, devices = scorer.population, len(histories)
    moved = model.project(last) - scorer.centres[:devices]
    expected = model.drift + scorer.uncertainty[:devices]
    repeated = np.array([len(history) > 1 for history in histories])
    repeats = int(repeated.sum())

    surprise = _surprises(_SURPRISE_DEGREES + repeats, len(sender), len(model.drift), rng)
    modelled = np.sqrt(expected[sender]) * surprise - moved[sender]
    if not repeats:
        return modelled
    shortfall = np.maximum(np.mean((expected - moved**2)[repeated], axis=0), 0)
    real = repeated[sender] & (rng.random(len(sender)) < repeats / (repeats + _MODEL_WORTH))
    return np.where(real[:, None], np.sqrt(shortfall) * surprise, modelled)


def _surprises(degrees: int, count: int, axes: int, rng: np.random.Generator) -> np.ndarray:
    """Student's t of unit variance. Shuffled quantiles give steadier thresholds than draws do."""
    from scipy.special import stdtrit  # slow to import, and identification never needs it

    quantiles = stdtrit(degrees, (np.arange(count) + 0.5) / count) * np.sqrt(1 - 2 / degrees)
    return rng.permuted(np.tile(quantiles[:, None], axes), axis=0)
