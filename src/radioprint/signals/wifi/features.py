"""The fitted terms, less what a kind of packet spoils, in the units of a data sheet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radioprint.dsp import power_of
from radioprint.signals.front_end import CARRIER_OFFSET, Feature
from radioprint.signals.wifi.antennas import by_antenna
from radioprint.signals.wifi.fit import Fit
from radioprint.signals.wifi.model import RAMP_DECAY, SETTLING_DECAY, TERMS
from radioprint.signals.wifi.residual import VALUES, residual
from radioprint.signals.wifi.waveform import PREAMBLE, RATE_HZ
from radioprint.signals.wifi.width import USUAL_LEAK, Widths

USUAL_CHANNEL_HZ = 2437e6

_DB_PER_NEPER = 20 / np.log(10)
_DEGREES = 180 / np.pi
_IMAGE, _LEAK, _CUBIC, _RAMP, _SETTLING, _SLOPE, _SECOND_IMAGE = range(7)
_IMAGES = [_IMAGE, _SECOND_IMAGE]
_WORST_LEAK_VARIANCE = 0.05**2
"""Beyond this the leak is lost in the receiver's DC."""
_WIDE_IMAGE_CHANGE = 0.003
"""A modulator's image is not quite the same 10 MHz or more from its centre."""

# The drifts of the first six are about those of a real access point between its recordings.
_SHAPES = (
    (Feature("iq_gain_db", 0.03, 0.2, self_assessed=True), _IMAGE, -2 * _DB_PER_NEPER),
    (Feature("iq_phase_deg", 0.15, 1.0, self_assessed=True), _IMAGE, 2j * _DEGREES),
    (Feature("leak_i_percent", 0.3, 1.0, True, formerly="leakage_i_pct"), _LEAK, 100),
    (Feature("leak_q_percent", 0.3, 1.0, True, formerly="leakage_q_pct"), _LEAK, -100j),
    (Feature("compression_db", 0.02, 0.1, self_assessed=True), _CUBIC, -_DB_PER_NEPER),
    (Feature("am_pm_deg", 0.15, 0.5, self_assessed=True), _CUBIC, -1j * _DEGREES),
    (Feature("ramp_pct", 1.0, 10.0), _RAMP, -100),
    (Feature("ramp_deg", 0.5, 4.0), _RAMP, -1j * _DEGREES),
    (Feature("settling_pct", 0.2, 2.0), _SETTLING, -100),
    (Feature("settling_deg", 0.2, 2.0), _SETTLING, -1j * _DEGREES),
    (Feature("droop_pct", 0.1, 0.5), _SLOPE, -100),
    (Feature("second_iq_gain_db", 0.06, 0.2, True), _SECOND_IMAGE, -2 * _DB_PER_NEPER),
    (Feature("second_iq_phase_deg", 0.3, 1.0, True), _SECOND_IMAGE, 2j * _DEGREES),
)
"""Each feature with its drift and spread; it is the real part of a term times a factor."""
_CLOCK = Feature("clock_mismatch_ppm", drift=0.2, spread=0.2, self_assessed=True)
_CARRIER_VARIANCE = 0.15**2
"""In ppm squared: how far a preamble's carrier strays from its packet's."""


def feature_list(frequency_hz: float | None) -> tuple[Feature, ...]:
    """The features of a gallery on this channel."""
    ppm_hz = 1e-6 * (frequency_hz or USUAL_CHANNEL_HZ)
    carrier = Feature(CARRIER_OFFSET, drift=0.1 * ppm_hz, spread=5 * ppm_hz)
    return (carrier, *(feature for feature, *_ in _SHAPES), _CLOCK)


@dataclass(frozen=True)
class Flaws:
    """What is known of some preambles so far; NaN where nothing is."""

    cfo_hz: np.ndarray
    terms: np.ndarray
    variances: np.ndarray
    """Of the complex `terms`, where they are assessed."""
    clock: np.ndarray
    """(bursts, 2): the fraction by which the symbols come fast, and its variance."""
    residual: np.ndarray

    @classmethod
    def starting_from(cls, rough_cfo_hz: np.ndarray) -> Self:
        """With only the carrier offset that was removed ahead of the fit."""
        count = len(rough_cfo_hz)
        terms, variances = np.full((count, 7), np.nan, complex), np.full((count, 7), np.nan)
        blank = np.zeros((count, VALUES), np.float32)
        return cls(rough_cfo_hz.copy(), terms, variances, np.full((count, 2), np.nan), blank)

    @property
    def leak(self) -> tuple[np.ndarray, np.ndarray]:
        """Its size and its variance."""
        return self.terms[:, _LEAK], self.variances[:, _LEAK]

    def take(self, fit: Fit) -> None:
        """Fill in the rows of a fit."""
        rows, estimate = fit.group.rows, fit.estimate
        terms = dict(zip(TERMS, estimate.sizes.T, strict=False))
        variances = np.diagonal(estimate.covariance, axis1=1, axis2=2).real
        leak, leak_variance = estimate.unshrunk("leakage")
        leak[leak_variance > _WORST_LEAK_VARIANCE] = np.nan
        # I + j k Q is (1 + k) / 2 of the wave and (1 - k) / 2 of its conjugate.
        image, leak = np.arctanh(terms["image"]), leak / (1 + terms["image"])
        turn_on = (_turn_on_error(estimate.sizes, time) for time in (RAMP_DECAY, SETTLING_DECAY))
        self.cfo_hz[rows] += fit.mean_slope.imag * RATE_HZ / (2 * np.pi * PREAMBLE)
        self.terms[rows, :_SECOND_IMAGE] = np.stack(
            [image, leak, terms["cubic"], *turn_on, terms["slope"]], axis=1
        )
        assessed = (
            variances[:, TERMS.index("image")],
            leak_variance,
            variances[:, TERMS.index("cubic")],
        )
        self.variances[rows, :_RAMP] = (np.stack(assessed) * fit.noise_power / fit.group.misfit).T
        self.residual[rows] = residual(fit)

    def part_antennas(self, fit: Fit, arrival: np.ndarray) -> None:
        """Where `arrival` is known, keep what the antennas share and what can be told apart."""
        (chosen,) = np.nonzero(np.isfinite(arrival))
        if not len(chosen):
            return
        rows = fit.group.rows[chosen]
        self._forget(rows, [_LEAK, _RAMP])
        *parted, lead = by_antenna(fit, chosen, arrival[chosen])
        self.terms[rows, _SETTLING] = _turn_on_error(
            fit.estimate.sizes[chosen], SETTLING_DECAY + lead
        )
        for table, values in zip((self.terms, self.variances), parted, strict=True):
            table[rows[:, None], [_IMAGE, _CUBIC, _SECOND_IMAGE]] = values.reshape(-1, 4)[:, :3]

    def widen(self, rows: np.ndarray) -> None:
        """Keep only what holds in parts of wide packets."""
        self._forget(rows, [_LEAK, _CUBIC])
        self.variances[rows[:, None], _IMAGES] += _WIDE_IMAGE_CHANGE**2

    def turn_images(self, rows: np.ndarray, turns: np.ndarray) -> None:
        """Undo what the packets' widths did to their images."""
        self.terms[rows[:, None], _IMAGES] *= turns.conj()[:, None]

    def doubt(self, rows: np.ndarray, widths: Widths) -> None:
        """Allow for the chance that these widths are mistaken."""
        self.variances[rows, _LEAK] += 2 * widths.chance * USUAL_LEAK**2
        self.variances[rows, _IMAGE] += 4 * widths.turn_doubt * power_of(self.terms[rows, _IMAGE])

    def features(
        self, channel_hz: np.ndarray, clipped: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The columns of `feature_list`, and the variances of those that assess themselves."""
        shapes, columns, factors = zip(*_SHAPES, strict=True)
        values = (self.terms[:, columns] * factors).real
        values[clipped] = self.residual[clipped] = np.nan
        mismatch = 1e6 * (self.clock[:, 0] - self.cfo_hz / channel_hz)
        values = np.column_stack([self.cfo_hz, values, mismatch])
        variances = np.column_stack(
            [
                self.variances[:, columns] * np.abs(factors) ** 2 / 2,
                1e12 * self.clock[:, 1] + _CARRIER_VARIANCE,
            ]
        )
        variances[np.isnan(values[:, 1:])] = np.nan
        by_feature = zip((*shapes, _CLOCK), variances.T, strict=True)
        return values, {each.name: column for each, column in by_feature if each.self_assessed}

    def _forget(self, rows: np.ndarray, terms: list[int]) -> None:
        self.terms[rows[:, None], terms] = self.residual[rows] = np.nan


def _turn_on_error(sizes: np.ndarray, time: float | np.ndarray) -> np.ndarray:
    """The two decays trade against each other, but their sum at one moment is well defined."""
    fast, slow = np.exp(-time / RAMP_DECAY), np.exp(-time / SETTLING_DECAY)
    return fast * sizes[:, TERMS.index("ramp")] + slow * sizes[:, TERMS.index("settling")]
