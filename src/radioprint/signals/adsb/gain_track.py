"""What amplitude and phase do in the course of a frame.

Each microsecond of the data holds one chip that is on, whatever its bit, so the track of gains has
the same meaning for every payload. Short and long frames share the first 64 µs. The rest of a long
one counts only where examples have shown the shape of the droop, so that the two kinds agree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from radioprint.signals.front_end import CARRIER_OFFSET, Feature

FEATURES = (
    Feature(CARRIER_OFFSET, 1500.0, 30e3),  # Doppler reaches 900 Hz, and a crystal moves by 1 ppm
    Feature("droop_db", 0.015, 0.2, self_assessed=True),  # a short frame shows far less of it
    Feature("onset_db", 0.03, 0.3),
    Feature("settle_rad", 0.01, 0.15, self_assessed=True),
    Feature("onset_rad", 0.005, 0.05),
    Feature("jitter_rad", 0.003, 0.02, self_assessed=True),
)
_ONSETS = np.array([each.name.startswith("onset") for each in FEATURES])
_SHORT_US = 64
_USUAL_SETTLING_US = 15.0
_ONSET_US = 3.0

_TIME_CONSTANTS_US = (15.0, 25.0, 40.0, 70.0, 150.0, 1000.0)
_FEWEST_EXAMPLES = 16
_LEAST_SHARE_OF_LONG = 1 / 3
_JITTER_FLOOR_RAD = 0.2
_INCOHERENT_RAD = 1.0
_WANDER_RAD = 0.08
"""What a real oscillator's phase noise adds to the settling. The misfit cannot show it."""
_DISTURBED, _LEAST_MISFIT = 5.0, 0.01**2
"""Noise alone makes a preamble misfit so many times more than the data in one frame of 10,000."""
_NEPER_DB = 20 / np.log(10)
_BIN = np.r_[0:4, 4 + np.arange(_SHORT_US - 8) // 2]  # the preamble's pulses, then pairs of bits
_BINNING = (_BIN[:, None] == np.arange(_BIN[-1] + 1)) / np.bincount(_BIN)

RESIDUAL_SIZE = 2 * _BINNING.shape[1]


@dataclass(frozen=True)
class _Curve:
    """Least squares on some terms (terms, slots) that end with a slow flaw and the onset."""

    terms: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, *terms: np.ndarray) -> Self:
        return cls(np.array(terms), np.linalg.pinv(terms))

    def flaws(self, track: np.ndarray) -> np.ndarray:
        return track @ self.weights[:, -2:]

    def leftover(self, track: np.ndarray) -> np.ndarray:
        return track - track @ self.weights @ self.terms

    @property
    def variance(self) -> float:
        """Of the slow flaw, for unit noise in each slot."""
        return float(self.weights[:, -2] @ self.weights[:, -2])


@dataclass(frozen=True)
class GainTrack:
    """How much of a frame shows droop and settling, and the time constants of the two."""

    span_us: int = _SHORT_US
    droop_us: float = 1000.0  # all but a straight line
    settling_us: float = _USUAL_SETTLING_US

    @classmethod
    def suited_to(cls, gains: np.ndarray, coherent: np.ndarray) -> Self:
        """Use more than 64 µs where enough examples are longer.

        The time constants then come from the examples, so that a short frame still agrees.
        """
        lengths_us = np.count_nonzero(gains, axis=1) // 8 * 8
        longer_us = lengths_us[lengths_us > _SHORT_US]
        if len(longer_us) < max(_FEWEST_EXAMPLES, _LEAST_SHARE_OF_LONG * len(gains)):
            return cls()
        span_us = int(np.percentile(longer_us, 3, method="lower"))
        whole = gains[:, span_us - 1] != 0
        amplitude, phase = _polar(gains[whole], coherent[whole], span_us)

        def best(curve: Callable[[int, float], _Curve], track: np.ndarray) -> float:
            misfits = [curve(span_us, each).leftover(track).var() for each in _TIME_CONSTANTS_US]
            return _TIME_CONSTANTS_US[np.argmin(misfits)]

        return cls(span_us, best(_droop, amplitude), best(_settling, phase))

    def read(
        self, gains: np.ndarray, carrier_hz: np.ndarray, coherent: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        """Features, their own variances and the residual, from gains (frames, microseconds).

        The gains were taken at `carrier_hz`.
        """
        amplitude, phase = _polar(gains, coherent, _SHORT_US)
        droop, settling = _droop(_SHORT_US, self.droop_us), _settling(_SHORT_US, self.settling_us)
        amplitude_left, phase_left = droop.leftover(amplitude), settling.leftover(phase)
        jitter, jitter_variance = _jitter_rad(amplitude_left, phase_left)
        features = np.column_stack(
            [
                carrier_hz + phase @ settling.weights[:, 1] * 1e6 / (2 * np.pi),
                droop.flaws(amplitude),
                settling.flaws(phase),
                np.where(coherent, jitter, _INCOHERENT_RAD),
            ]
        )
        shares = np.tile([droop.variance, settling.variance], (len(gains), 1))
        if self.span_us > _SHORT_US:
            whole = gains[:, self.span_us - 1] != 0
            droop = _droop(self.span_us, self.droop_us)
            settling = _settling(self.span_us, self.settling_us)
            amplitude, phase = _polar(gains[whole], coherent[whole], self.span_us)
            features[whole, 1:3] = droop.flaws(amplitude)
            features[whole, 3:5] = settling.flaws(phase)
            shares[whole] = droop.variance, settling.variance
        features[np.ix_(_has_disturbed_preamble(amplitude_left, phase_left), _ONSETS)] = np.nan
        residual = np.hstack([amplitude_left @ _BINNING, phase_left @ _BINNING])
        variance = {
            "droop_db": shares[:, 0] * amplitude_left.var(axis=1, ddof=len(droop.terms)),
            "settle_rad": shares[:, 1] * phase_left.var(axis=1, ddof=len(settling.terms))
            + _WANDER_RAD**2,
            "jitter_rad": jitter_variance,
        }
        return features, variance, residual


@cache
def _slots(span_us: int) -> np.ndarray:
    return np.r_[0, 1, 3, 4, 8:span_us]  # the others are the preamble's silences


@cache
def _droop(span_us: int, constant_us: float) -> _Curve:
    """The slow flaw is the change in dB over the first 64 µs."""
    time_us = _slots(span_us) + 0.5
    change = np.expm1(-time_us / constant_us) / np.expm1(-_SHORT_US / constant_us)
    return _Curve.of(np.ones(len(time_us)), change / _NEPER_DB, _onset(span_us) / _NEPER_DB)


@cache
def _settling(span_us: int, constant_us: float) -> _Curve:
    """The slow flaw is the first phase of a usual settling that bends the first 64 µs as much."""
    time_us = _slots(span_us) + 0.5
    both = np.exp(-time_us[:, None] / [constant_us, _USUAL_SETTLING_US])
    early = time_us < _SHORT_US
    line = _Curve.of(np.ones(early.sum()), time_us[early])
    bend, usual_bend = line.leftover(both[early].T).std(axis=1)
    # Measured from its tangent halfway, so that the second term is always the same frequency.
    tangent = np.exp(-_SHORT_US / 2 / constant_us) * (1 - (time_us - _SHORT_US / 2) / constant_us)
    settling = (both[:, 0] - tangent) * usual_bend / bend
    return _Curve.of(np.ones(len(time_us)), time_us, settling, _onset(span_us))


def _onset(span_us: int) -> np.ndarray:
    """A turn-on transient that is 1 at the first pulse."""
    return np.exp(-_slots(span_us) / _ONSET_US)


def _polar(gains: np.ndarray, coherent: np.ndarray, span_us: int) -> tuple[np.ndarray, np.ndarray]:
    """Amplitude and phase in each slot of the span, against their means over the first 64 µs."""
    gains, early = gains[:, _slots(span_us)], len(_BIN)
    size = np.abs(gains)
    amplitude = size / (size[:, :early].mean(axis=1, keepdims=True) + np.finfo(np.float32).tiny)
    turned_back = np.exp(-1j * np.angle(gains[:, :early].sum(axis=1, keepdims=True)))
    return amplitude, np.angle(gains * turned_back) * coherent[:, None]


def _has_disturbed_preamble(amplitude: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """The onset rests on four pulses, so another reply that overlaps them decides it."""
    misfit = amplitude**2 + phase**2
    return misfit[:, :4].mean(axis=1) > _DISTURBED * (misfit[:, 4:].mean(axis=1) + _LEAST_MISFIT)


def _jitter_rad(amplitude: np.ndarray, phase: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Noise shakes amplitude and phase alike, so the phase's excess is the oscillator's own.

    The floor keeps the root from magnifying the noise where there is no excess. The variance comes
    with it, since it grows with the square of the noise, unlike that of the other features.
    """
    excess = phase**2 - amplitude**2
    raised = np.maximum(excess.mean(axis=1) + _JITTER_FLOOR_RAD**2, _JITTER_FLOOR_RAD**2 / 4)
    return np.sqrt(raised) - _JITTER_FLOOR_RAD, excess.var(axis=1) / excess.shape[1] / (4 * raised)
