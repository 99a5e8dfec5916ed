"""Finding the one shift of all carrier offsets that lines bursts up with the enrolled devices."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radioprint.scoring.evidence import Evidence
from radioprint.scoring.scorer import Scorer

_MOST_SENDERS, _CANDIDATES, _GUESSES = 48, 32, 128
_STRANGERS = 0.1
"""The share of the senders that are expected not to be enrolled."""
_DECISIVE, _UNRIVALLED = 7.0, 2.0
"""The log odds that a shift needs, having hundreds of values to choose from; and over the next."""


@dataclass(frozen=True)
class Shift:
    """What the receiver adds to every carrier offset, and the devices that show it."""

    hz: float
    devices: frozenset[int]
    sure: bool = True
    """If not, strangers or another shift could explain the bursts too."""
    mirrored: bool = False
    """Whether it is the carriers' mirror images that fit, as when I and Q are swapped."""


def common_shift(
    scorer: Scorer,
    evidence: Evidence,
    carrier: np.ndarray,
    claimed: np.ndarray,
    reference: int | None = None,
) -> Shift | None:
    """The shift that the bursts bear out, which may be 0; None if there is none.

    It takes three devices, or else the trusted `reference`: by its claim, by its other features,
    or in the company of another device.
    """
    rows = _one_a_sender(scorer, carrier, claimed)
    if not len(rows):
        return None
    matches = _Matches.of(scorer, evidence[rows], carrier[rows], claimed[rows])
    vouched = (claimed[rows] == reference)[:, None] & (matches.devices == reference)
    at_rest = float(matches.support(np.zeros(())))
    moved, support, lead = matches.best(vouched)
    mirror = replace(matches, implied=matches.implied - 2 * carrier[rows, None])
    mirrored, for_mirror, _ = mirror.best(vouched)
    if for_mirror > max(support, at_rest, 0) + _DECISIVE and len(mirrored.devices) >= 3:
        return replace(mirrored, mirrored=True)
    gain = support - at_rest
    if reference is None:
        sure = support > max(at_rest, 0) + _DECISIVE and lead > _UNRIVALLED
        # One steady device that has moved must not carry along others that would fit anywhere.
        telling = 4 * scorer.oscillators.spread[list(moved.devices)] < moved.hz**2
        enough = telling.sum() >= 3 and len(moved.devices) >= 2 * len(rows) / 3
        likely = support > max(at_rest + _DECISIVE, _DECISIVE / 2) and enough
        return replace(moved, sure=sure) if likely else None
    # Under some shift any lone sender has the reference's offset, so the rest must prove it.
    alike = (matches.likeness[matches.devices == reference] > 2).any()
    proven = gain > 0 if vouched.any() else gain > _DECISIVE and (alike or len(moved.devices) > 1)
    if reference in moved.devices and proven:
        return moved
    still = matches.refined(np.zeros(()))
    return still if reference in still.devices and gain < 2 * _DECISIVE else None


@dataclass(frozen=True)
class _Matches:
    """(senders, candidates): which device each sender may be, and what shift that would mean."""

    devices: np.ndarray
    implied: np.ndarray
    variance: np.ndarray
    likeness: np.ndarray
    """The log odds for the device by all but the carrier."""
    peak: np.ndarray
    """The same, once the carriers line up."""

    @classmethod
    def of(
        cls, scorer: Scorer, evidence: Evidence, carrier: np.ndarray, claimed: np.ndarray
    ) -> Self:
        own, numbers = scorer.oscillators, np.arange(len(scorer))
        likeness = np.tensordot(scorer.thresholds.weights[:2], scorer.weighed(evidence).ratios, 1)
        likeness -= np.log(len(scorer))
        likeness[claimed >= 0] = np.where(numbers == claimed[claimed >= 0, None], 0, -99)
        devices = np.argsort(-likeness, axis=1)[:, : _CANDIDATES if claimed.min() < 0 else 1]
        likeness = np.take_along_axis(likeness, devices, axis=1)
        variance = own.spread[devices] + own.noise(evidence.carrier_noise[:, None], devices)
        peak = np.minimum(likeness, 5) + np.log1p(own.between / variance) / 2
        return cls(devices, carrier[:, None] - own.offset[devices], variance, likeness, peak)

    def best(self, vouched: np.ndarray) -> tuple[Shift, float, float]:
        """The likeliest shift (of those that `vouched` matches imply, if any), its support, and its
        lead over any shift that gives the senders other names."""
        guesses = self.implied.flat[np.argsort(-self.peak, axis=None)[:_GUESSES]]
        guesses = self.implied[vouched] if vouched.any() else guesses
        support = self.support(guesses)
        best = support.argmax()
        others = support[(guesses - guesses[best]) ** 2 > 9 * np.median(self.variance)]
        return self.refined(guesses[best]), support[best], support[best] - others.max(initial=-99)

    def support(self, shifts: np.ndarray) -> np.ndarray:
        enrolled = np.exp(self._fits(shifts).clip(-50)).sum(axis=-1)
        return np.log(_STRANGERS + (1 - _STRANGERS) * enrolled).sum(axis=-1)

    def refined(self, guess: np.ndarray) -> Shift:
        fits = self._fits(guess)
        rows = np.flatnonzero(fits.max(axis=1) > 0)
        best = rows, fits[rows].argmax(axis=1)
        weights = 1 / self.variance[best]
        hz = weights @ self.implied[best] / weights.sum() if guess and len(rows) else 0.0
        return Shift(float(hz), frozenset(self.devices[best].tolist()))

    def _fits(self, shifts: np.ndarray) -> np.ndarray:
        return self.peak - (self.implied - shifts[..., None, None]) ** 2 / self.variance / 2


def _one_a_sender(scorer: Scorer, carrier: np.ndarray, claimed: np.ndarray) -> np.ndarray:
    """The latest row of each identity or carrier, since a sender's bursts all say the same."""
    width = 2 * np.sqrt(np.median(scorer.oscillators.spread))
    chosen: list[int] = []
    for row in np.flatnonzero(np.isfinite(carrier))[::-1].tolist():
        near = claimed[row] >= 0 or np.abs(carrier[chosen] - carrier[row]) < width
        if len(chosen) < _MOST_SENDERS and not np.any((claimed[chosen] == claimed[row]) & near):
            chosen.append(row)
    return np.array(chosen, int)
