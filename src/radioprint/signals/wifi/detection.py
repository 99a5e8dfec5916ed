"""Finding the short training field by its repetition, at the recording's own rate."""

import numpy as np

from radioprint.signals.wifi.waveform import HALF_BAND_HZ, PERIOD, RATE_HZ

_REPEATS = 9
_LEAST_CORRELATION = 0.4
_LOST_PERIODS = 5
"""How much of the short field may lie ahead of the first sample."""


def period_samples(sample_rate_hz: float) -> int:
    """One period of the short field, to the nearest sample."""
    return round(PERIOD * sample_rate_hz / RATE_HZ)


def first_short_field(rows: np.ndarray, sample_rate_hz: float) -> np.ndarray:
    """Where the first preamble of each row starts, to about a period; a guess if there is none."""
    evidence = _evidence(rows, sample_rate_hz)
    best = evidence.max(axis=1, keepdims=True)
    rising = np.argmax(evidence >= np.minimum(best, best / 4), axis=1)
    distance = np.arange(evidence.shape[1]) - rising[:, None]
    peak = np.argmax(np.where(distance <= _REPEATS, evidence, -np.inf), axis=1)
    return (peak - _LOST_PERIODS) * period_samples(sample_rate_hz)


def short_fields(iq: np.ndarray, sample_rate_hz: float) -> np.ndarray:
    """Where preambles may start in 1-D `iq`, to about a period."""
    evidence = np.pad(_evidence(iq[None], sample_rate_hz)[0], (_REPEATS, _REPEATS))
    (likely,) = np.nonzero(evidence > 0)
    # A carrier repeats for ever, whereas the short field gives way to the long one.
    likely = likely[evidence[likely + _REPEATS] < evidence[likely] / 2]
    nearby = evidence[likely[:, None] + np.arange(-_REPEATS, _REPEATS + 1)]
    peaks = likely[nearby.argmax(axis=1) == _REPEATS]
    return (peaks - _REPEATS - _LOST_PERIODS) * period_samples(sample_rate_hz)


def _evidence(rows: np.ndarray, sample_rate_hz: float) -> np.ndarray:
    """For each period, how far the next ten repeat by more than chance; positive if they do."""
    period = period_samples(sample_rate_hz)
    periods = rows[:, : rows.shape[1] // period * period].reshape(len(rows), -1, period)
    # Each period loses its mean, so that the receiver's DC does not count as repetition.
    dc = periods @ np.full(period, period**-0.5, np.complex64)
    power = np.vecdot(periods, periods).real - np.abs(dc) ** 2 * np.float32(0.9999)
    repeat = np.vecdot(periods[:, :-1], periods[:, 1:]) - dc[:, :-1].conj() * dc[:, 1:]
    slip_s = period / sample_rate_hz - PERIOD / RATE_HZ
    chance = float(_LEAST_CORRELATION * np.sinc(2 * HALF_BAND_HZ * slip_s))
    return np.abs(_sum_ahead(repeat)) - chance / 2 * _sum_ahead(power[:, :-1] + power[:, 1:])


def _sum_ahead(values: np.ndarray) -> np.ndarray:
    """Sums of nine neighbours, as three threes; a running sum would lose weak packets."""
    padded = np.zeros((len(values), _LOST_PERIODS + values.shape[1] + _REPEATS - 1), values.dtype)
    padded[:, _LOST_PERIODS : _LOST_PERIODS + values.shape[1]] = values
    threes = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return threes[:, :-6] + threes[:, 3:-3] + threes[:, 6:]
