"""How a fitted pulse is laid out, and how its flaws are read from it.

Pulses last one chip, or two where they merge. So any transmitter whose pulses leave each other
alone sends a *single* response for every chip that is on, plus a *merge* response for every two
in a row. Fitting both in full, and only then reading flaws with fixed weights, keeps the payload
out: it changes how noisy the responses are, but not what they are expected to be.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from radioprint.signals.adsb import mode_s
from radioprint.signals.adsb.mode_s import CHIP_NS
from radioprint.signals.front_end import Feature

WIDEST_RATE_HZ = 12e6
"""A faster recording is measured as if at this rate: little of a pulse lies beyond."""
FILTER_PHASES = 128

_EDGES_RATE_HZ = 6e6
_CUTOFF = 0.35
_FILTER_REACH = 5
_USUAL_EDGE_NS = 100.0
_EDGE_PER_SIGMA = 2.7
_NEPER_DB = 20 / math.log(10)


@dataclass(frozen=True)
class _Reading:
    """A feature that is the real or imaginary part of one term's coefficient."""

    feature: Feature
    term: str
    scale: complex = 1.0
    usual: float = 0.0
    needs_edges: bool = False


_READINGS = (
    _Reading(Feature("width_ns", 1.0, 16.0), "width"),
    _Reading(Feature("tilt_db", 0.015, 0.2), "slope", _NEPER_DB),
    _Reading(Feature("chirp_rad", 0.005, 0.1), "slope", -1j),
    _Reading(Feature("edge_phase_ns", 0.4, 8.0), "width", -1j),
    _Reading(Feature("edge_ns", 1.5, 15.0), "edge", usual=_USUAL_EDGE_NS, needs_edges=True),
    _Reading(Feature("edge_gap_ns", 1.5, 25.0), "gap", needs_edges=True),
    _Reading(Feature("edge_skew_ns", 1.0, 5.0), "skew", needs_edges=True),
    _Reading(Feature("edge_turn_ns", 0.4, 3.0), "delay", -1j, needs_edges=True),
)


@dataclass(frozen=True)
class PulseModel:
    """The pulse as a gallery of one sample rate sees it, whatever the rate of the recording.

    Responses are complex (lags, points): the single's lags, then the merge's, each a chip long.
    """

    rate_hz: float

    @property
    def points(self) -> int:
        """Values kept of each chip."""
        return max(2, math.ceil(self.rate_hz / mode_s.CHIP_RATE_HZ - 0.05))

    @property
    def reach(self) -> int:
        """The single response spans this many chips on either side of its own."""
        return max(2, math.ceil(4 * mode_s.CHIP_RATE_HZ / self.rate_hz))

    @property
    def merge_reach(self) -> int:
        """The merge response spans this many chips on either side of the joint."""
        return max(2, self.reach - 1)

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(reading.feature for reading in self._readings)

    @property
    def residual_size(self) -> int:
        return 2 * len(self._whitening)

    @cached_property
    def probes(self) -> np.ndarray:
        """Weights (2, lags, points) that give a response's gain, and its delay in chips times that."""
        terms = self._terms("gain", "delay", "width", "edge")
        whitening = np.kron(self._cholesky, np.eye(self.points))
        weights = (np.linalg.pinv(whitening @ terms) @ whitening)[:2] / [[1], [CHIP_NS]]
        return weights.reshape(2, -1, self.points)

    def read(self, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features and residual of responses (frames, lags, points) that have unit gain."""
        names, weights, leftover = self._solution
        flat = responses.reshape(len(responses), weights.shape[0])
        coefficients = flat @ weights
        if self._resolves_edges:
            coefficients = coefficients / coefficients[:, :1]
        columns = [names.index(reading.term) for reading in self._readings]
        scaled = coefficients[:, columns] * [reading.scale for reading in self._readings]
        features = scaled.real + [reading.usual for reading in self._readings]
        return features, (flat @ leftover).astype(np.complex64).view(np.float32)

    def low_pass(self, time_s: np.ndarray) -> np.ndarray:
        """The impulse response that keeps the band within which receivers agree."""
        time = time_s * self.rate_hz
        window = np.cos(np.pi / 2 * np.clip(time / _FILTER_REACH, -1, 1)) ** 2
        return 2 * _CUTOFF * np.sinc(2 * _CUTOFF * time) * window

    @property
    def _resolves_edges(self) -> bool:
        return self.rate_hz >= _EDGES_RATE_HZ

    @property
    def _readings(self) -> list[_Reading]:
        return [each for each in _READINGS if self._resolves_edges or not each.needs_edges]

    @cached_property
    def _cholesky(self) -> np.ndarray:
        """Weighs the lags as a frame of random bits would. Its last rows hold the merge alone."""
        bits = mode_s.BIT_SYNDROMES >> 7 & 1
        on = (
            np.pad(
                mode_s.to_chips(np.random.default_rng(0).integers(0, 2, (64, 112))),
                ((0, 0), (8, 8)),
            )
            .ravel()
            .astype(float)
        )
        merged = on * np.roll(on, 1)
        columns = [np.roll(on, lag) for lag in range(-self.reach, self.reach + 1)]
        columns += [np.roll(merged, lag) for lag in range(-self.merge_reach, self.merge_reach)]
        return np.linalg.cholesky(np.inner(columns, columns) / on.sum()).T

    @cached_property
    def _whitening(self) -> np.ndarray:
        """Below the rate that resolves edges, the single response is the receiver's, and is left out."""
        first = 0 if self._resolves_edges else 2 * self.reach + 1
        return np.kron(self._cholesky[first:], np.eye(self.points))

    @cached_property
    def _solution(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        names = ["width", "slope"]
        if self._resolves_edges:
            names = ["gain", "delay", "edge", "skew", "gap", *names]
        terms = self._whitening @ self._terms(*names)
        weights = np.linalg.pinv(terms) @ self._whitening
        return (
            names,
            weights.T.astype(complex),
            (self._whitening - terms @ weights).T.astype(complex),
        )

    def _terms(self, *names: str) -> np.ndarray:
        """The flat responses, a column a term, that one unit of each term adds to a usual pulse."""
        step_ns = 5.0
        time_ns = np.arange(-CHIP_NS, 3 * CHIP_NS, step_ns) + step_ns / 2
        one, two = (_pulse_terms(time_ns, chips * CHIP_NS) for chips in (1, 2))
        later = round(CHIP_NS / step_ns)
        single = np.array([one[name] for name in names])
        merge = np.array([two[name] for name in names]) - single - np.roll(single, later, axis=1)
        parts = []
        for shape, first, stop in (
            (single, -self.reach, self.reach + 1),
            (merge, 1 - self.merge_reach, 1 + self.merge_reach),
        ):
            grid_ns = (
                (np.arange(first * self.points, stop * self.points) + 0.5) / self.points * CHIP_NS
            )
            taps = self.low_pass((grid_ns[:, None] - time_ns) * 1e-9)
            parts.append(taps @ shape.T * (step_ns * 1e-9 * self.rate_hz))
        return np.concatenate(parts)


def _pulse_terms(time_ns: np.ndarray, length_ns: float) -> dict[str, np.ndarray]:
    """A pulse with Gaussian edges, and its derivative by each flaw."""
    sigma_ns = _USUAL_EDGE_NS / _EDGE_PER_SIGMA
    z = np.array([time_ns, time_ns - length_ns]) / sigma_ns
    bell = np.exp(-(z**2) / 2) / (math.sqrt(2 * np.pi) * sigma_ns)
    (rise, fall), (rise_slower, fall_slower) = bell, -z * bell / _EDGE_PER_SIGMA
    rise_skew, fall_skew = (z**2 - 1) * bell
    pulse = (np.cumsum(rise - fall) - (rise - fall) / 2) * (time_ns[1] - time_ns[0])
    return {
        "gain": pulse,
        "delay": fall - rise,
        "width": (rise + fall) / 2,
        "edge": rise_slower - fall_slower,
        "gap": -(rise_slower + fall_slower) / 2,
        "skew": rise_skew - fall_skew,
        "slope": pulse * time_ns / 1000,
    }


@cache
def pulse_model(gallery_rate_hz: float) -> PulseModel:
    return PulseModel(min(gallery_rate_hz, WIDEST_RATE_HZ))


@cache
def filter_bank(model: PulseModel, sample_rate_hz: float) -> np.ndarray:
    """The model's low-pass at a recording's rate: (fractional delays, taps for I and Q in turn)."""
    reach = math.ceil(_FILTER_REACH * sample_rate_hz / model.rate_hz)
    delays = (np.arange(FILTER_PHASES)[:, None] + 0.5) / FILTER_PHASES
    taps = model.low_pass((np.arange(1 - reach, reach + 1) - delays) / sample_rate_hz)
    return (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)


@cache
def noise_gain(model: PulseModel, sample_rate_hz: float) -> float:
    """The share of white noise that passes the model's low-pass."""
    return float(np.sum(filter_bank(model, sample_rate_hz)[0] ** 2))
