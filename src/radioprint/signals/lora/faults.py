"""One least-squares fit of what transmitter, channel and receiver did to the sweeps."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.dsp import phasor, solve_normal
from radioprint.signals.lora.chirp import ramp
from radioprint.signals.lora.lock import SYMBOLS, Sweeps, sweep_frequency, taper

_CHANNEL_DEGREE = 3
"""A channel is this smooth across one LoRa bandwidth, so such shapes are not the transmitter's."""
_IMAGE, _LEAK, _DC = range(3)
_DC_BLOCK = np.arange(3, 7)
_TERMS = _DC_BLOCK[-1] + 1 + _CHANNEL_DEGREE + 1
_MOST_INFLATION = 3
"""Near the receiver's 0 Hz a leak looks like DC. At this much more variance it is left out."""
_LEAST_RINGING = 0.08
"""The amplitude, relative to the signal's, below which no DC block is taken to be there."""
_ROWS_IN_CACHE = 4
_DC_REACH = 0.7
"""Farther than this many bandwidths from the carrier, the receiver's 0 Hz is filtered out."""


@dataclass(frozen=True)
class Faults:
    """The fit of each row."""

    image: np.ndarray
    """The share of the ideal waveform's conjugate."""
    leak: np.ndarray
    """The unmodulated carrier, or NaN."""
    error: np.ndarray
    """What is left of the sweeps; 0 where they are not used."""


def fit_faults(sweeps: Sweeps, receiver_dc: np.ndarray) -> Faults:
    """Fit well-locked sweeps. `receiver_dc` is where the receiver's 0 Hz lies, in bins."""
    rows, chips = len(receiver_dc), sweeps.lock.chips
    terms = np.empty((rows, _TERMS + 1, SYMBOLS, chips), np.complex64)
    _fill_terms(terms, sweeps, receiver_dc)
    error = terms[:, -1]
    np.multiply(sweeps.ratio, (sweeps.present / (sweeps.gains + 1e-30))[..., None], out=error)

    flat = terms.reshape(rows, _TERMS + 1, -1)
    weights = (sweeps.used * taper(chips)).reshape(rows, 1, -1)
    amounts, inflation = _solve(_normal_equations(flat, weights))
    error -= (amounts[:, None] @ flat[:, :-1]).reshape(error.shape)
    leak = np.where(inflation < _MOST_INFLATION, amounts[:, _LEAK], np.nan)
    return Faults(amounts[:, _IMAGE], leak, error * sweeps.used)


def _fill_terms(terms: np.ndarray, sweeps: Sweeps, receiver_dc: np.ndarray) -> None:
    """Write what a unit of each fault adds to the sweeps."""
    chips = sweeps.lock.chips
    np.square(sweeps.undo, out=terms[:, _IMAGE])
    terms[:, _LEAK] = sweeps.undo
    terms[:, _DC_BLOCK[-1] + 1 : _TERMS] = channel_shapes(chips)[:, None]

    apart = (receiver_dc - sweeps.lock.offset) / chips
    start = phasor(apart[:, None] * sweeps.sampled - np.angle(sweeps.gains) / (2 * np.pi))
    start *= np.abs(apart[:, None]) < _DC_REACH
    tone = sweeps.in_sweep_order(ramp(apart, chips)[:, None] * start[..., None])
    dc = np.multiply(tone, sweeps.undo, out=terms[:, _DC])
    time = np.linspace(-1, 1, SYMBOLS * chips, dtype=np.float32).reshape(1, SYMBOLS, chips)
    time = sweeps.in_sweep_order(time.repeat(len(terms), axis=0))
    once, twice = map(sweeps.in_sweep_order, _integrals(sweeps, receiver_dc))
    for term, course in zip(_DC_BLOCK, (once, twice, time, time**2), strict=True):
        np.multiply(dc, course, out=terms[:, term])


def _integrals(sweeps: Sweeps, receiver_dc: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two integrals of what the receiver gave out, in order of time.

    Many receivers block DC with a filter that rings each time a sweep crosses 0 Hz, which looks
    like a leak that changes with the payload. A high-pass of second order takes away shares of
    these two. The powers of time stand in for their unknown constants.
    """
    rows, _, chips = shape = sweeps.heard.shape
    unit = 1 / (np.abs(sweeps.gains).max(axis=1, keepdims=True) * chips**0.5 + 1e-30)
    start = phasor(-receiver_dc[:, None] / chips * sweeps.sampled) * unit.astype(np.float32)
    received = sweeps.heard * ramp(-receiver_dc / chips, chips)[:, None]
    received *= start[..., None]
    once = received.reshape(rows, -1).cumsum(axis=1)
    once -= once.mean(axis=1, keepdims=True)
    return once.reshape(shape), once.cumsum(axis=1).reshape(shape) * np.float32(1 / chips)


def _normal_equations(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted products of all terms but the last with every term."""
    conjugating = (weights * np.complex64(1 - 1j)).view(np.float32)  # scales I and negates Q
    products = []
    for first in range(0, len(terms), _ROWS_IN_CACHE):
        rows = slice(first, first + _ROWS_IN_CACHE)
        weighted = terms[rows, :-1].view(np.float32) * conjugating[rows]
        products.append(weighted.view(np.complex64) @ terms[rows].transpose(0, 2, 1))
    return np.concatenate(products)


def _solve(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve normal equations, which come with their right-hand side as a last column.

    The DC block's terms stay only where it plainly rings, or they would soak up the sweep's own
    errors. Also returns the factor by which the other terms raise the variance of the leak.
    """
    gram, projection = products[..., :-1], products[..., -1]
    sizes = np.einsum("...ii->...i", gram).real
    ridge = 1e-5 * sizes + 1e-9
    quiet = solve_normal(gram, projection, ridge)[:, _DC_BLOCK[0]].real > -_LEAST_RINGING
    ridge[np.ix_(quiet, _DC_BLOCK)] = 1e15
    inflation = solve_normal(gram, sizes * (np.arange(_TERMS) == _LEAK), ridge)[:, _LEAK].real
    return solve_normal(gram, projection, ridge).astype(np.complex64), inflation


@cache
def channel_shapes(chips: int) -> np.ndarray:
    """Powers of the frequency along the sweep."""
    return np.vander(4 * sweep_frequency(chips), _CHANNEL_DEGREE + 1).T.astype(np.complex64)
