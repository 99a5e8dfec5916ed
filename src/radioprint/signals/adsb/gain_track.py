"""What amplitude and phase do in the course of a frame.

Only the first 64 µs count, which short and long frames share. Each microsecond of the data holds
one chip that is on, whatever its bit, so the track has the same meaning for every payload.
"""

import numpy as np

from radioprint.signals.front_end import CARRIER_OFFSET, Feature

SPAN_US = 64
FEATURES = (
    Feature(CARRIER_OFFSET, 700.0, 30e3),
    Feature("droop_db", 0.015, 0.2),
    Feature("settle_rad", 0.01, 0.15),
    Feature("jitter_rad", 0.003, 0.02),
)

_SETTLING_US = 15.0
_JITTER_FLOOR_RAD = 0.1
_INCOHERENT_RAD = 1.0
_SLOTS = np.r_[0, 1, 3, 4, 8:SPAN_US]  # the others are the preamble's silences
_TIME_US = _SLOTS + 0.5
_AMPLITUDE_TERMS = np.column_stack([np.ones(len(_SLOTS)), _TIME_US])
_PHASE_TERMS = np.column_stack([_AMPLITUDE_TERMS, np.exp(-_TIME_US / _SETTLING_US)])
_AMPLITUDE_WEIGHTS, _PHASE_WEIGHTS = np.linalg.pinv(_AMPLITUDE_TERMS), np.linalg.pinv(_PHASE_TERMS)
_BIN = np.r_[0:4, 4 + np.arange(SPAN_US - 8) // 2]  # the preamble's pulses, then pairs of bits
_BINNING = (_BIN[:, None] == np.arange(_BIN[-1] + 1)) / np.bincount(_BIN)

RESIDUAL_SIZE = 2 * _BINNING.shape[1]


def read(
    gains: np.ndarray, carrier_hz: np.ndarray, coherent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Features and residual from gains (frames, `SPAN_US`) that were taken at `carrier_hz`."""
    gains = gains[:, _SLOTS]
    size = np.abs(gains)
    nepers = np.log(np.maximum(size / (size.mean(axis=1, keepdims=True) + 1e-30), 0.1))
    centred = gains * gains.sum(axis=1, keepdims=True).conj()
    phase = np.angle(centred) * coherent[:, None]
    amplitude_fit, phase_fit = nepers @ _AMPLITUDE_WEIGHTS.T, phase @ _PHASE_WEIGHTS.T
    amplitude_left = nepers - amplitude_fit @ _AMPLITUDE_TERMS.T
    phase_left = phase - phase_fit @ _PHASE_TERMS.T
    # Noise shakes amplitude and phase alike, so the difference is the oscillator's own.
    excess = np.mean(phase_left**2 - amplitude_left**2, axis=1)
    jitter = np.sqrt(np.maximum(excess + _JITTER_FLOOR_RAD**2, 0)) - _JITTER_FLOOR_RAD
    features = np.column_stack(
        [
            carrier_hz + phase_fit[:, 1] * 1e6 / (2 * np.pi),
            amplitude_fit[:, 1] * SPAN_US * 20 / np.log(10),
            phase_fit[:, 2],
            np.where(coherent, jitter, _INCOHERENT_RAD),
        ]
    )
    return features, np.hstack([amplitude_left @ _BINNING, phase_left @ _BINNING])
