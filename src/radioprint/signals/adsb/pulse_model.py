"""How a fitted pulse is laid out, and what each flaw of a modulator adds to it.

Pulses last one chip, or two where they merge. So a transmitter whose pulses leave each other alone
sends a *single* response for every chip that is on, plus a *merge* response for every two in a
row. Fitting both in full, and only then reading flaws with fixed weights, keeps the payload out:
it changes how noisy the responses are, but not what they are expected to be.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from radioprint.signals.adsb import mode_s
from radioprint.signals.adsb.mode_s import CHIP_NS

USUAL_EDGE_NS = 100.0
"""From 10 to 90%, of the pulse from which flaws are counted."""

_WIDEST_RATE_HZ = 12e6
"""A faster gallery measures as if at this rate: little of a pulse lies beyond."""
_EDGE_PER_SIGMA = 2.7
_STEP_NS = 10.0
_FILTER_REACH = 5
_FILTER_PHASES = 256


@dataclass(frozen=True)
class PulseModel:
    """The pulse as a gallery of one sample rate sees it, whatever the rate of the recording.

    A response is complex (lags, points): the single's lags, then the merge's, each a chip long.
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
    def single_size(self) -> int:
        """The values of a flat response that belong to the single."""
        return (2 * self.reach + 1) * self.points

    @property
    def resolves_edges(self) -> bool:
        """If not, the single response shows the receiver's filter more than the transmitter."""
        return self.rate_hz >= 6e6

    @cached_property
    def whitening(self) -> np.ndarray:
        """Makes the noise of a flat response even for random bits. Upper triangular."""
        # The CRC's generator is a source of random bits that never changes.
        bits = mode_s.to_bits(mode_s.BIT_SYNDROMES[: -mode_s.PARITY_BITS], mode_s.PARITY_BITS).T
        on = mode_s.to_chips(bits).ravel()
        merged = on * np.roll(on, 1)
        trains = [np.roll(on, lag) for lag in range(-self.reach, self.reach + 1)]
        trains += [np.roll(merged, lag) for lag in range(-self.merge_reach, self.merge_reach)]
        design = np.array(trains, float)
        return np.kron(np.linalg.cholesky(design @ design.T / on.sum()).T, np.eye(self.points))

    @cached_property
    def probes(self) -> np.ndarray:
        """Weights (2, lags, points) for a response's gain, and for gain times delay in chips."""
        terms = self.whitening @ self.terms("gain", "delay", "width", "edge")
        weights = (np.linalg.pinv(terms) @ self.whitening)[:2] / [[1], [CHIP_NS]]
        return weights.reshape(2, -1, self.points)

    def terms(self, *names: str, late_points: int = 0) -> np.ndarray:
        """The flat response, a column a term, that one unit of each adds to the usual pulse.

        All of it comes `late_points` later, as an echo does.
        """
        time_ns = np.arange(-CHIP_NS, 3 * CHIP_NS, _STEP_NS) + _STEP_NS / 2
        one, two = _pulse_terms(time_ns, CHIP_NS), _pulse_terms(time_ns, 2 * CHIP_NS)
        single = np.column_stack([one[name] for name in names])
        second = np.roll(single, round(CHIP_NS / _STEP_NS), axis=0)
        merge = np.column_stack([two[name] for name in names]) - single - second
        time_ns += late_points * CHIP_NS / self.points
        return np.vstack(
            [
                self._sampling(time_ns, -self.reach, self.reach + 1) @ single,
                self._sampling(time_ns, 1 - self.merge_reach, 1 + self.merge_reach) @ merge,
            ]
        )

    def low_pass(self, time_s: np.ndarray) -> np.ndarray:
        """The impulse response that keeps the band on which receivers agree, as sample weights."""
        # What the receiver folds back averages out only if the samples slide past the bits.
        slides = 0.15 < self.rate_hz / 1e6 % 1 < 0.85
        cutoff = 0.45 if slides and not self.resolves_edges else 0.35  # times the rate
        time = time_s * self.rate_hz
        window = np.cos(np.pi / 2 * np.clip(time / _FILTER_REACH, -1, 1)) ** 2
        return 2 * cutoff * np.sinc(2 * cutoff * time) * window

    def _sampling(self, time_ns: np.ndarray, first_chip: int, stop_chip: int) -> np.ndarray:
        points = np.arange(first_chip * self.points, stop_chip * self.points) + 0.5
        apart_s = (points[:, None] / self.points * CHIP_NS - time_ns) * 1e-9
        return self.low_pass(apart_s) * (_STEP_NS * 1e-9 * self.rate_hz)


@cache
def pulse_model(gallery_rate_hz: float) -> PulseModel:
    """The model of a gallery, which keeps what it has worked out."""
    return PulseModel(min(gallery_rate_hz, _WIDEST_RATE_HZ))


@cache
def filter_bank(model: PulseModel, sample_rate_hz: float) -> np.ndarray:
    """The model's low-pass at a recording's rate: (fractional delays, taps)."""
    reach = math.ceil(_FILTER_REACH * sample_rate_hz / model.rate_hz)
    delays = (np.arange(_FILTER_PHASES)[:, None] + 0.5) / _FILTER_PHASES
    taps = model.low_pass((np.arange(1 - reach, reach + 1) - delays) / sample_rate_hz)
    return (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)


@cache
def noise_gain(model: PulseModel, sample_rate_hz: float) -> float:
    """The share of white noise that passes the model's low-pass."""
    return float(np.sum(filter_bank(model, sample_rate_hz) ** 2) / _FILTER_PHASES)


def _pulse_terms(time_ns: np.ndarray, length_ns: float) -> dict[str, np.ndarray]:
    """A pulse with Gaussian edges, and its derivative by each flaw: per ns, or per µs for slope."""
    sigma_ns = USUAL_EDGE_NS / _EDGE_PER_SIGMA
    z = np.array([time_ns, time_ns - length_ns]) / sigma_ns
    bell = np.exp(-(z**2) / 2) / (math.sqrt(2 * np.pi) * sigma_ns)
    rise, fall = bell
    slower_rise, slower_fall = -z * bell / _EDGE_PER_SIGMA
    skewed_rise, skewed_fall = (z**2 - 1) * bell
    pulse = (np.cumsum(rise - fall) - (rise - fall) / 2) * _STEP_NS
    return {
        "gain": pulse,
        "delay": fall - rise,
        "width": (rise + fall) / 2,
        "edge": slower_rise - slower_fall,
        "gap": -(slower_rise + slower_fall) / 2,
        "skew": skewed_rise - skewed_fall,
        "slope": pulse * time_ns / 1000,
    }
