"""What the model believes before it has seen a radio. Front ends add each feature's own priors."""

from dataclasses import dataclass

import numpy as np

CARRIER, MEASURED, SELF_ASSESSED, CHECK, LEARNED = range(5)
"""The kinds of column. A check is the same for every honest radio, so it can only reject."""

# An oscillator's wander is the sum of four Gaussian processes. The rough ones are
# Ornstein-Uhlenbeck and the smooth ones Matérn 3/2, which carry a trend on.
AGEING, WALK, WARM_UP, WEATHER = range(4)
TIME_SCALES_S = np.array([30 * 86400.0, 86400.0, 180.0, 4 * 3600.0])
SMOOTH = np.array([False, False, True, True])

USUAL_SHARES = np.array([0.15, 0.2, 0.45, 0.2])
"""How a TCXO, or any radio in a steady room, divides the variance of `Feature.drift`."""
CRYSTAL_PPM = np.array([0.2, 0.2, 0.05, 1.0])
"""A plain crystal outdoors: a quarter of a ppm a degree, and some six degrees either way."""
SAW_PPM = np.array([5.0, 5.0, 5.0, 10.0])
"""A SAW resonator, which a hand or a tired battery pulls."""
RECEIVER_SHARE = 0.25
"""Of the usual variance, until devices that are heard together show the receiver's own."""
AGEING_PPM_A_MONTH = 0.03
"""The standard deviation by which a track may leave its enrollment; a TCXO ages 0.5 ppm a year."""

PRIOR_WORTH = 3
"""How many observations a prior counts for."""
LEAST_DRIFT = 0.3
"""Of `Feature.drift`. No enrollment argues more away, since its captures may be minutes apart."""
ROOM_SHARE = {MEASURED: 0.02, LEARNED: 0.25}
"""Of what differs between devices that were each heard once, this may be their rooms."""
WEIGHTS = np.array([1.0, 0.3, 0.1])
"""Of measured features, learned ones and votes, beside the carrier's 1, until visits earn more."""

# Student's t forgives one feature that has jumped. An oscillator's days have the heaviest tails.
FEATURE_DEGREES, CARRIER_DEGREES = 12.0, 8.0

VISIT_S = 3600.0
"""Captures within this time are one visit: they say nothing about another day."""
UNTIMED_CAPTURE_S, UNDATED_GAP_S = 600.0, 2 * 86400.0
"""How long a capture is taken to last, and captures to lie apart, where nothing tells."""


@dataclass(frozen=True)
class Priors:
    """The columns of a vector, which holds a burst's features and then its learned features."""

    kind: np.ndarray
    drift: np.ndarray
    """Standard deviations between visits; 0 for learned features."""
    spread: np.ndarray
    """Standard deviations among radios of one model; 0 for learned features."""
    echoes: np.ndarray
    """Rows: how far a change of channel moves a vector."""
    virtual: np.ndarray
    """Rows: how far another radio's vector may lie."""
    hertz_per_ppm: float
    mixed_models: bool
    """Whether the devices are of different models, each with one mode and scales of its own."""

    @property
    def features(self) -> int:
        """How many columns are measured rather than learned."""
        return int(np.count_nonzero(self.kind != LEARNED))

    @property
    def has_carrier(self) -> bool:
        """Whether column 0 is the carrier offset."""
        return bool(len(self.kind) and self.kind[0] == CARRIER)


def variance_given(
    mean_square: np.ndarray, degrees: np.ndarray, prior: np.ndarray, noise: np.ndarray | float = 0.0
) -> np.ndarray:
    """The posterior of a variance, whose draws were seen through `noise`; all broadcast.

    Its logarithm has Student's t about `prior`, so that a prior far off the mark fades fast. What
    is returned is the variance to predict with, which is wider the fewer the `degrees`.
    """
    steps = np.linspace(-9, 12, 57)
    variance = np.asarray(prior)[..., None] * np.exp(steps) + 1e-30
    total = variance + np.asarray(noise)[..., None]
    fit = np.log(total) + np.asarray(mean_square)[..., None] / total
    log_chance = -np.asarray(degrees)[..., None] * fit / 2 - 2.5 * np.log1p(steps**2 / 2)
    chance = np.exp(log_chance - log_chance.max(axis=-1, keepdims=True))
    return ((chance * variance**0.25).sum(axis=-1) / chance.sum(axis=-1)) ** 4


def noise_share(squares: np.ndarray, relative_noise: np.ndarray) -> np.ndarray:
    """The share of each column's scatter that scales with `Bursts.noise`.

    `squares` (bursts, columns) and `relative_noise` both have a mean of 1. Unless the enrollment
    spans a range of SNRs, most of the scatter is taken to scale.
    """
    excess, usual, worth = relative_noise - 1, 0.8, 20.0
    slope = (excess @ np.nan_to_num(squares - 1) + usual * worth) / (excess @ excess + worth)
    return np.clip(slope, 0.1, 0.95)
