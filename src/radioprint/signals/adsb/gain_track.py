"""What amplitude and phase do in the course of a frame.

Only the first 64 µs count, which short and long frames share. Each microsecond of the data holds
one chip that is on, whatever its bit, so the track has the same meaning for every payload.
"""

import numpy as np

from radioprint.signals.front_end import CARRIER_OFFSET, Feature

FEATURES = (
    Feature(CARRIER_OFFSET, 700.0, 30e3),  # Doppler alone reaches 900 Hz
    Feature("droop_db", 0.015, 0.2),
    Feature("settle_rad", 0.01, 0.15),
    Feature("jitter_rad", 0.003, 0.02),
)

_SPAN_US = 64
_SETTLING_US = 15.0
_JITTER_FLOOR_RAD = 0.2
_INCOHERENT_RAD = 1.0
_SLOTS = np.r_[0, 1, 3, 4, 8:_SPAN_US]  # the others are the preamble's silences
_TIME_US = _SLOTS + 0.5
_AMPLITUDE_TERMS = np.array([np.ones(len(_SLOTS)), _TIME_US])
_PHASE_TERMS = np.vstack([_AMPLITUDE_TERMS, np.exp(-_TIME_US / _SETTLING_US)])
_AMPLITUDE_WEIGHTS, _PHASE_WEIGHTS = np.linalg.pinv(_AMPLITUDE_TERMS), np.linalg.pinv(_PHASE_TERMS)
_BIN = np.r_[0:4, 4 + np.arange(_SPAN_US - 8) // 2]  # the preamble's pulses, then pairs of bits
_BINNING = (_BIN[:, None] == np.arange(_BIN[-1] + 1)) / np.bincount(_BIN)

RESIDUAL_SIZE = 2 * _BINNING.shape[1]


def read(
    gains: np.ndarray, carrier_hz: np.ndarray, coherent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Features and residual from gains (frames, microseconds) that were taken at `carrier_hz`."""
    gains = gains[:, _SLOTS]
    size = np.abs(gains)
    amplitude = size / (size.mean(axis=1, keepdims=True) + np.finfo(np.float32).tiny)
    mean_phasor = np.exp(1j * np.angle(gains.sum(axis=1, keepdims=True)))
    phase = np.angle(gains * mean_phasor.conj()) * coherent[:, None]
    amplitude_fit, phase_fit = amplitude @ _AMPLITUDE_WEIGHTS, phase @ _PHASE_WEIGHTS
    amplitude_left = amplitude - amplitude_fit @ _AMPLITUDE_TERMS
    phase_left = phase - phase_fit @ _PHASE_TERMS
    features = np.column_stack(
        [
            carrier_hz + phase_fit[:, 1] * 1e6 / (2 * np.pi),
            amplitude_fit[:, 1] * _SPAN_US * 20 / np.log(10),
            phase_fit[:, 2],
            np.where(coherent, _jitter_rad(amplitude_left, phase_left), _INCOHERENT_RAD),
        ]
    )
    return features, np.hstack([amplitude_left @ _BINNING, phase_left @ _BINNING])


def _jitter_rad(amplitude: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Noise shakes amplitude and phase alike, so the phase's excess is the oscillator's own.

    The floor keeps the root from magnifying the noise where there is no excess.
    """
    excess = np.mean(phase**2 - amplitude**2, axis=1)
    return np.sqrt(np.maximum(excess + _JITTER_FLOOR_RAD**2, 0)) - _JITTER_FLOOR_RAD
