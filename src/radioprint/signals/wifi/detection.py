"""Finding the training fields by their repetition, at the recording's own rate."""

import math

import numpy as np

from radioprint.signals.wifi.waveform import HALF_BAND_HZ, PERIOD, RATE_HZ, SYMBOL, energy

_REPEATS = 9
_SHORT_CORRELATION = 0.4
_LONG_CORRELATION = 0.7
_MOST_LEFT = 0.7
"""Echoes a period late make the long field, too, repeat a little."""
_MOST_EARLY_REPEAT = 0.7
_LOST_PERIODS = 5
"""How much of the short field may lie ahead of the first sample."""


def period_samples(sample_rate_hz: float) -> int:
    """One period of the short field, to the nearest sample."""
    return round(PERIOD * sample_rate_hz / RATE_HZ)


class Repetition:
    """How each short period of some rows resembles later ones. Positions are good to a period."""

    def __init__(self, rows: np.ndarray, sample_rate_hz: float) -> None:
        self._rows = rows
        self._sample_rate_hz = sample_rate_hz
        self._period = period_samples(sample_rate_hz)
        periods = self._periods(0, rows.shape[1] // self._period)
        # Each period loses its mean, so that the receiver's DC does not count as repetition.
        self._dc = periods @ np.full(self._period, self._period**-0.5, np.complex64)
        # A trace of it stays, or rounding errors would be all that is left of a constant.
        self._power = energy(periods) - np.abs(self._dc) ** 2 * np.float32(0.9999)
        self._short = self._after(PERIOD)

    def first_short_field(self) -> np.ndarray:
        """Where the first preamble of each row starts; a guess if there is none."""
        evidence, _ = self._short_evidence()
        best = evidence.max(axis=1, keepdims=True)
        rising = np.argmax(evidence >= np.minimum(best, best / 4), axis=1)
        distance = np.arange(evidence.shape[1]) - rising[:, None]
        peak = np.argmax(np.where(distance <= _REPEATS, evidence, -np.inf), axis=1)
        return (peak - _LOST_PERIODS) * self._period

    def short_fields(self) -> np.ndarray:
        """Where preambles may start in the only row."""
        (evidence,), (repeat,) = self._short_evidence()
        peaks = _peaks(evidence)
        # A carrier repeats for ever, whereas the short field gives way to the long one.
        ends = repeat.take(peaks + _REPEATS, mode="clip") < _MOST_LEFT * repeat[peaks]
        starts = (peaks[ends] - _LOST_PERIODS) * self._period
        return starts[self._is_wide(starts)]

    def long_fields(self) -> np.ndarray:
        """Where three periods of the only row repeat after a long symbol, but no sooner."""
        long, long_power = (_threes(each)[0] for each in self._after(SYMBOL))
        short, short_power = (_threes(each)[0, : len(long)] for each in self._short)
        evidence = np.abs(long) - _LONG_CORRELATION * long_power
        evidence[np.abs(short) > _LONG_CORRELATION * short_power] = 0
        return _peaks(evidence) * self._period

    def _is_wide(self, starts: np.ndarray) -> np.ndarray:
        """A narrow signal repeats after a few samples, too, and is not worth a fit."""
        iq = self._rows[0].take(starts[:, None] + np.arange(_REPEATS * self._period), mode="clip")
        iq -= iq.mean(axis=1, keepdims=True)
        sample = math.ceil(self._sample_rate_hz / RATE_HZ)
        lags = (sample, 2 * sample, 3 * sample, self._period)
        *early, whole = (np.abs(np.vecdot(iq[:, :-lag], iq[:, lag:])) for lag in lags)
        return np.min(early, axis=0) < _MOST_EARLY_REPEAT * whole

    def _short_evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """How far the ten periods from each one on repeat: beyond chance, and in all."""
        products, power = (_nines(each) for each in self._short)
        repeat = np.abs(products)
        return repeat - _SHORT_CORRELATION * power, repeat

    def _after(self, lag: int) -> tuple[np.ndarray, np.ndarray]:
        """Each period's product with the one `lag` samples of 20 MS/s on, and its most possible."""
        exact = lag * self._sample_rate_hz / RATE_HZ
        ahead = lag // PERIOD
        count = min(self._dc.shape[1] - ahead, (self._rows.shape[1] - round(exact)) // self._period)
        here, there = slice(count), slice(ahead, ahead + count)
        product = np.vecdot(self._periods(0, count), self._periods(round(exact), count))
        product -= self._dc[:, here].conj() * self._dc[:, there]
        slip_s = (round(exact) - exact) / self._sample_rate_hz
        likeness = float(np.sinc(2 * HALF_BAND_HZ * slip_s))
        return product, likeness / 2 * (self._power[:, here] + self._power[:, there])

    def _periods(self, first: int, count: int) -> np.ndarray:
        stretch = self._rows[:, first : first + count * self._period]
        return stretch.reshape(len(stretch), count, self._period)


def _peaks(evidence: np.ndarray) -> np.ndarray:
    """The positive values that are the highest within a training field's length."""
    (likely,) = np.nonzero((evidence > 0) & (np.diff(evidence, prepend=0) > 0))
    nearby = np.clip(likely[:, None] + np.arange(-_REPEATS, _REPEATS + 1), 0, len(evidence) - 1)
    highest = nearby[np.arange(len(likely)), evidence[nearby].argmax(axis=1)]
    return likely[highest == likely]


def _threes(values: np.ndarray, stride: int = 1) -> np.ndarray:
    """Sums of neighbours. A running sum would round weak packets away after strong ones."""
    return values[:, : -2 * stride] + values[:, stride:-stride] + values[:, 2 * stride :]


def _nines(values: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(values), _LOST_PERIODS + values.shape[1] + _REPEATS - 1), values.dtype)
    padded[:, _LOST_PERIODS : _LOST_PERIODS + values.shape[1]] = values
    return _threes(_threes(padded), stride=3)
