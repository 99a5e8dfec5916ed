"""The paper's input: what is left of an ADS-B message once its ideal waveform is taken out."""

from typing import Literal

import numpy as np

SAMPLE_RATE_HZ = 8e6
SAMPLES = 1024
MESSAGE_BYTES = 8 * SAMPLES

Planes = Literal["polar", "cartesian"]
Mask = Literal["authors", "full", "none"]

_SAMPLES_PER_BIT = 8
_PREAMBLE_SAMPLES = 64
_AUTHORS_MASK = 256
_GUARD = 4  # a pulse's edges reach into the neighbouring chip


def pseudo_noise(
    messages: np.ndarray, planes: Planes = "polar", mask: Mask = "authors"
) -> np.ndarray:
    """(messages, 1024) complex at 8 MS/s, each from its preamble on, to (messages, 3, 32, 32).

    The first plane is the ideal envelope less the received one. The others hold the difference of
    their spectra: magnitude and phase as in the paper, or real and imaginary as in its code.
    """
    iq = masked(messages, mask)
    envelope = _without_outliers(np.abs(iq))
    ideal = _two_levels(envelope)
    spectrum = np.fft.fftshift(np.fft.fft(iq - ideal), axes=-1)
    parts = (np.abs, np.angle) if planes == "polar" else (np.real, np.imag)
    stacked = np.stack([ideal - envelope, *(part(spectrum) for part in parts)], axis=1)
    return stacked.reshape(-1, 3, 32, 32).astype(np.float32)


def masked(messages: np.ndarray, mask: Mask) -> np.ndarray:
    """Silence the address.

    ``authors`` silences the first 32 µs, which leaves the last byte of the address and all of the
    parity. ``full`` silences the whole of both fields.
    """
    if mask == "none":
        return messages
    if mask == "authors":
        return messages * (np.arange(SAMPLES) >= _AUTHORS_MASK)
    parity = np.where(_is_long(messages)[:, None], _field(88), _field(32))
    return messages * ~(_field(8) | parity)


def _is_long(messages: np.ndarray) -> np.ndarray:
    """A message has 112 bits, not 56, when its first bit is set: on, then off."""
    first_bit = np.abs(messages[:, _PREAMBLE_SAMPLES : _PREAMBLE_SAMPLES + _SAMPLES_PER_BIT])
    early, late = np.split(first_bit, 2, axis=1)
    return early.sum(axis=1) > late.sum(axis=1)


def _field(first_bit: int) -> np.ndarray:
    """The samples that the 24 bits from `first_bit` on can reach."""
    offset = np.arange(SAMPLES) - _PREAMBLE_SAMPLES - first_bit * _SAMPLES_PER_BIT
    return (offset >= -_GUARD) & (offset < 24 * _SAMPLES_PER_BIT + _GUARD)


def _without_outliers(envelope: np.ndarray) -> np.ndarray:
    deviation = np.abs(envelope - envelope.mean(axis=1, keepdims=True))
    return envelope * (deviation <= 3 * envelope.std(axis=1, keepdims=True))


def _two_levels(envelope: np.ndarray) -> np.ndarray:
    """Three rounds of 2-means from the extremes; each sample becomes its nearer level."""
    low, high = envelope.min(axis=1, keepdims=True), envelope.max(axis=1, keepdims=True)
    for _ in range(3):
        on = envelope > (low + high) / 2
        low, high = _mean_where(envelope, ~on), _mean_where(envelope, on)
    return np.where(envelope > (low + high) / 2, high, low)


def _mean_where(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    count = chosen.sum(axis=1, keepdims=True, dtype=values.dtype)
    return (values * chosen).sum(axis=1, keepdims=True) / np.maximum(count, 1)
