"""The flaws of a modulator, read from fitted packets."""

import numpy as np

from radioprint.signals.ble.fit import EDGE, Fit
from radioprint.signals.ble.gfsk import BIT_RATE_HZ, POINTS, RATE_HZ
from radioprint.signals.ble.link_layer import FEWEST_BITS
from radioprint.signals.front_end import CARRIER_OFFSET, Feature

FEATURES = (
    Feature(CARRIER_OFFSET, 300.0, 15e3),
    Feature("deviation_hz", 500.0, 2.5e3),
    Feature("drift_hz", 200.0, 1e3),
    Feature("lead_us", 0.2, 0.5),
    Feature("leak_percent", 0.2, 2.0, self_assessed=True),
    Feature("image_percent", 0.15, 0.3, self_assessed=True),
)
LEAD = 32 * POINTS
"""The samples ahead of a preamble in which the carrier is looked for."""

_BIN = 8 * POINTS
_BINS = (POINTS * FEWEST_BITS - 2 * EDGE) // _BIN
"""The opening that packets of every length share."""
_TIME = np.linspace(-0.5, 0.5, _BINS)
_CURVE = np.array([np.ones(_BINS), _TIME, _TIME**2 / 2])
_TO_CURVE = np.linalg.pinv(_CURVE)
_NOISE_CROWDING = 1.3
"""The channel's filter packs the noise into that much less than the whole band."""
_FEWEST_LEAK_SAMPLES = 30

RESIDUAL_SIZE = 2 * _BINS


def read_flaws(fit: Fit, ahead: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """Features, their own variances, and the residual. `ahead` is the `LEAD` before each packet."""
    gain = fit.gain[:, EDGE : EDGE + _BINS * _BIN].reshape(-1, _BINS, _BIN).mean(axis=2)
    phase = np.unwrap(np.angle(gain))
    curve = phase @ _TO_CURVE
    offset_hz, drift_hz = curve[:, 1:].T * RATE_HZ / (2 * np.pi * _BIN * (_BINS - 1))
    noise = _NOISE_CROWDING * fit.misfit / fit.power
    leak, leak_variance = _percent(fit.leak, noise / np.maximum(fit.leak_samples, 1))
    image, image_variance = _percent(fit.image, noise / fit.samples)
    features = [
        fit.carrier * RATE_HZ + offset_hz,
        fit.index * BIT_RATE_HZ / 2,
        drift_hz,
        (_lead(np.abs(ahead) / np.sqrt(fit.power)[:, None]) + fit.delay) / POINTS,
        np.where(fit.leak_samples < _FEWEST_LEAK_SAMPLES, np.nan, leak),
        image,
    ]
    variances = {"leak_percent": leak_variance, "image_percent": image_variance}
    residual = np.hstack([np.abs(gain) - 1, phase - curve @ _CURVE], dtype=np.float32)
    return np.column_stack(features), variances, residual


def _percent(size: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A complex value's size, less what noise adds to it; and the variance of that.

    Only the size holds: a real modulator starts each packet at another phase.
    """
    return 100 * np.sqrt(np.maximum(size**2 - variance / 2, 0)), 1e4 * variance / 2


def _lead(envelope: np.ndarray) -> np.ndarray:
    """For how many samples the carrier has been on; NaN if its rise is not there to see.

    envelope: (packets, `LEAD`), 1 at the packet's level and 0 ahead of the recording.
    """
    rise = np.cumsum(np.pad(envelope - 0.5, ((0, 0), (1, 0))), axis=1).argmin(axis=1)[:, None]
    time = np.arange(LEAD)
    on = np.where(time < rise - 1, 0, np.where(time > rise, 1, envelope))
    is_seen = np.count_nonzero((time < rise) & (envelope > 0), axis=1) > POINTS
    return np.where(is_seen & (rise[:, 0] < LEAD - 1), on.sum(axis=1) + 0.5, np.nan)
