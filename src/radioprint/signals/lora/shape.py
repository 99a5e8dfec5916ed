"""What is left of a burst once symbols, timing and carrier are taken out."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.signals.lora.chirp import phasor, power, ramp
from radioprint.signals.lora.lock import SYMBOLS, Sweeps, sweep_frequency, taper

PROFILE_POINTS = 32
_CHANNEL_DEGREE = 3
"""A channel is this smooth across one LoRa bandwidth, so such shapes are not the transmitter's."""
_TERMS = 5 + _CHANNEL_DEGREE + 1
_DC_REACH = 0.7
"""Farther than this many bandwidths from the carrier, the receiver's 0 Hz is filtered out."""


@dataclass(frozen=True)
class Shape:
    """The flaws of each row, relative to its carrier's amplitude and phase."""

    image: np.ndarray
    """The share of the ideal waveform's conjugate."""
    leak: np.ndarray
    """The unmodulated carrier."""
    profile: np.ndarray
    """(rows, PROFILE_POINTS): the error along the sweep that no channel, image or leak explains."""
    noise: np.ndarray
    """The power of what does not repeat from sweep to sweep."""
    offset: np.ndarray
    """The carrier in bins, now that the receiver's faults cannot pull it."""


def measure_shape(sweeps: Sweeps, receiver_dc: np.ndarray) -> Shape:
    """Fit transmitter, channel and receiver at once to well-locked sweeps, by least squares.

    `receiver_dc` is where the receiver's 0 Hz lies, in bins.
    """
    rows, chips = len(receiver_dc), sweeps.lock.chips
    used = sweeps.known & sweeps.present[..., None]
    terms = np.empty((rows, _TERMS + 1, SYMBOLS, chips), np.complex64)
    _fill_terms(terms, sweeps, receiver_dc)
    error = terms[:, -1]
    np.multiply(sweeps.ratio, (sweeps.present / (sweeps.gains + 1e-30))[..., None], out=error)

    flat = terms.reshape(rows, _TERMS + 1, -1)
    weighted = flat[:, :-1].conj()
    weighted *= (used * taper(chips)).astype(np.complex64).reshape(rows, 1, -1)
    fitted = _solve(weighted @ flat.transpose(0, 2, 1))
    error -= (fitted[:, None] @ flat[:, :-1]).reshape(error.shape)
    error *= used

    repeating = error.sum(axis=1) / np.maximum(used.sum(axis=1, dtype=np.float32), 1)
    noise = _typical_power(error - repeating[:, None], used)
    symbols = np.maximum(sweeps.present.sum(axis=1), 2)
    gains = sweeps.gains * (1 + error @ taper(chips) / (sweeps.weight + 1))
    return Shape(
        image=fitted[:, 0],
        leak=fitted[:, 1],
        profile=repeating @ _smoother(chips),
        noise=noise * symbols / (symbols - 1),
        offset=sweeps.offset_from(gains),
    )


def _fill_terms(terms: np.ndarray, sweeps: Sweeps, receiver_dc: np.ndarray) -> None:
    """What a unit of each fault adds to the sweeps: image, leak, the receiver's three, channel.

    Many receivers block DC, and their filter rings each time a sweep crosses 0 Hz. That looks
    like a leak which changes with the payload. A first-order high-pass takes away a share of its
    own output's integral, so that integral is a term, with a constant and a slope beside it.
    """
    chips, offset = sweeps.lock.chips, sweeps.lock.offset
    np.square(sweeps.undo, out=terms[:, 0])
    terms[:, 1] = sweeps.undo

    to_receiver = ramp(-receiver_dc / chips, chips)[:, None]
    to_receiver = to_receiver * phasor(-receiver_dc[:, None] / chips * sweeps.sampled)[..., None]
    integral = (sweeps.heard * to_receiver).reshape(len(terms), -1).cumsum(axis=1)
    time = np.linspace(-1, 1, SYMBOLS * chips, dtype=np.float32).reshape(SYMBOLS, chips)

    apart = (receiver_dc - offset) / chips
    in_band = np.abs(apart[:, None]) < _DC_REACH
    start = phasor(apart[:, None] * sweeps.sampled - np.angle(sweeps.gains) / (2 * np.pi))
    tone = ramp(apart, chips)[:, None] * (start * in_band)[..., None]
    for term, course in enumerate((np.float32(1), time, integral.reshape(tone.shape)), start=2):
        np.multiply(sweeps.in_sweep_order(tone * course), sweeps.undo, out=terms[:, term])
    terms[:, 5:-1] = _channel_shapes(chips)[:, None]


def _solve(products: np.ndarray) -> np.ndarray:
    """Solve normal equations, which come with their right-hand side as a last column.

    A carrier within some tens of hertz of the receiver's cannot be told from DC. The leak is
    damped more than the rest, so that the DC then takes both.
    """
    gram = products[..., :-1].astype(complex)
    damping = np.full(_TERMS, 1e-5)
    damping[1] = 1e-3
    diagonal = np.arange(_TERMS)
    gram[:, diagonal, diagonal] = gram[:, diagonal, diagonal] * (1 + damping) + 1e-9
    return np.linalg.solve(gram, products[..., -1:])[..., 0].astype(np.complex64)


def _typical_power(noise: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The power of Gaussian noise in mid-sweep, from its mean logarithm, which spikes spare."""
    middle = slice(noise.shape[2] // 4, -noise.shape[2] // 4)
    used = used[..., middle]
    logarithm = (np.log(power(noise[..., middle]) + np.float32(1e-12)) * used).sum(axis=(1, 2))
    return np.exp(logarithm / np.maximum(used.sum(axis=(1, 2)), 1) + np.euler_gamma)


@cache
def _channel_shapes(chips: int) -> np.ndarray:
    """Powers of the frequency along the sweep."""
    return np.vander(4 * sweep_frequency(chips), _CHANNEL_DEGREE + 1).T.astype(np.complex64)


@cache
def _smoother(chips: int) -> np.ndarray:
    """Averages a sweep of any length into the same overlapping, tapered stretches of the band."""
    centres = np.linspace(-0.36, 0.36, PROFILE_POINTS)
    bumps = np.exp(-0.5 * ((sweep_frequency(chips)[:, None] - centres) / 0.016) ** 2)
    return (bumps / bumps.sum(axis=0) * taper(chips)[:, None]).astype(np.complex64)
