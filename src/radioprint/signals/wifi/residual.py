"""What the fit leaves over, referred back to the transmitter so that the channel drops out."""

from functools import cache

import numpy as np

from radioprint.signals.wifi.fit import Fit
from radioprint.signals.wifi.waveform import (
    LONG_TONES,
    PERIOD,
    PREAMBLE,
    SHORT_FIELD,
    SHORT_TONES,
    subcarrier_waves,
)

_SHORT = np.flatnonzero(SHORT_TONES)
_LONG = np.flatnonzero(LONG_TONES)
_PERIODS = PREAMBLE // PERIOD
_FADE_FLOOR = 0.1
"""Subcarriers this far under the mean power are no longer lifted in full."""
_PERCENT = 100

VALUES = 2 * (len(_SHORT) + len(_LONG) + _PERIODS)


def residual(fit: Fit) -> np.ndarray:
    """Errors in per cent of the signal, real beside imaginary: float32 (bursts, VALUES).

    First comes the error of each subcarrier in the short and in the long field, which holds
    whatever distorts the waveform; then the error of the gain in each period, which holds
    whatever varies with time.
    """
    stretch = fit.group.model.stretch
    power = np.abs(fit.group.response) ** 2
    mean_power = power.mean(axis=1, keepdims=True) + np.float32(1e-9)
    equaliser = fit.group.response.conj() / (power + _FADE_FLOOR * mean_power)
    short, long = np.split(_tone_analysis()[stretch], [SHORT_FIELD - stretch.start])
    by_short_tone = fit.error[:, : len(short)] @ short[:, _SHORT] * equaliser[:, _SHORT]
    by_long_tone = fit.error[:, len(short) :] @ long[:, _LONG] * equaliser[:, _LONG]
    by_period = (fit.error * fit.signal.conj()) @ _period_analysis()[stretch] / mean_power
    errors = np.ascontiguousarray(np.hstack([by_short_tone, by_long_tone, by_period]))
    return _PERCENT * errors.view(np.float32)


@cache
def _tone_analysis() -> np.ndarray:
    """(samples, subcarriers): correlates each field with its own ideal subcarriers."""
    time = np.arange(PREAMBLE)
    tones = np.where((time < SHORT_FIELD)[:, None], SHORT_TONES, LONG_TONES)
    waves = np.sign(tones) * subcarrier_waves(time)
    return (waves.conj() / SHORT_FIELD).astype(np.complex64)


@cache
def _period_analysis() -> np.ndarray:
    """(samples, periods): sums each period, scaled to carry as much noise as a subcarrier."""
    sums = np.repeat(np.eye(_PERIODS, dtype=np.complex64), PERIOD, axis=0)
    return sums / (PERIOD * SHORT_FIELD) ** 0.5
