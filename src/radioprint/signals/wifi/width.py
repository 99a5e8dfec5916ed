"""Recognising one 20 MHz part of a wider packet where no signal field says so.

A wide packet repeats its opening on every 20 MHz, each copy turned by a fixed angle. Its modulator
is centred between the copies, so no leak shows, and the image comes from another copy.

At each symbol's edge the copies spill into each other, unless the sender smooths its edges well.
Whatever a real window does to a symbol is symmetric about each subcarrier. That spill is not.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import phasor, power_of, solve_normal
from radioprint.signals.wifi.openings import LEAST_REALNESS, Openings, realness
from radioprint.signals.wifi.payload import symbol_windows
from radioprint.signals.wifi.waveform import (
    DATA_SYMBOL,
    GUARD,
    IS_DATA,
    LONG_TONES,
    PREAMBLE,
    SUBCARRIERS,
    SYMBOL,
    energy,
    subcarrier_waves,
)

_TURNS = ([1, 1j], [1, -1, -1, -1])
"""Of the copies at 40 and at 80 MHz, from the lowest up."""
_PLACES = [(turns, own) for turns in _TURNS for own in range(len(turns))]
IMAGE_TURN_AT_40_MHZ = -1j
_IMAGE_TURNS = np.array([np.conj(turns[-1 - own]) / turns[own] for turns, own in _PLACES] + [1])
"""For each place, and last for a narrow packet."""
_WINDOW_TERMS = 3
_BESIDE_CENTRE = [abs(own - (len(turns) - 1) / 2) < 1 for turns, own in _PLACES]
_EDGE_SUPPORT = (-0.5, 4.0)
"""A receiver may shut the edge out, or have a spur there."""
_LOG_PRIORS = np.log([{2: 0.03, 4: 0.005}[len(turns)] for turns, _ in _PLACES] + [0.92])
_TRUST = 0.7
"""In the spill's log likelihood, whose model leaves out the band's edges."""
USUAL_LEAK = 0.015
_RULED_OUT = -4.0
_LEAST_NOISE = 0.003
"""Beyond this SNR, real edges are less true to any model than the noise."""
_NOISE_PER_RIPPLE = 0.05
"""Long echoes, which ripple the response, blur the edges."""


class Widths(NamedTuple):
    """One value an opening."""

    chance: np.ndarray
    """That it is part of a wide packet."""
    image_turn: np.ndarray
    """What its likeliest width and place did to its image."""
    turn_doubt: np.ndarray
    """The chance that they did something else."""


def likely_widths(
    openings: Openings, iq: np.ndarray, leak: np.ndarray, leak_variance: np.ndarray
) -> Widths:
    """`iq` holds the aligned preambles, and the other two have one value an opening."""
    no_leak = -_presence(power_of(leak), leak_variance, USUAL_LEAK**2)
    support = np.full((len(openings), len(_IMAGE_TURNS)), -np.inf)
    support[:, -1] = 0
    (asked,) = np.nonzero((no_leak > _RULED_OUT) & (openings.decided > 0))
    if len(asked):
        some = openings[asked]
        edge_leak = np.outer(_edge_leak_support(some, iq), _BESIDE_CENTRE)
        support[asked, :-1] = _TRUST * _spill_support(some, iq) + edge_leak + no_leak[asked, None]
    support += _LOG_PRIORS
    belief = np.exp(support - support.max(axis=1, keepdims=True))
    belief /= belief.sum(axis=1, keepdims=True)
    turn = _IMAGE_TURNS[belief.argmax(axis=1)]
    return Widths(1 - belief[:, -1], turn, np.vecdot(belief, turn[:, None] != _IMAGE_TURNS))


def _presence(seen: np.ndarray, error: np.ndarray, usual: float) -> np.ndarray:
    """The log likelihood ratio of a term of `usual` power against none, given the power `seen`."""
    return seen * (1 / error - 1 / (error + usual)) - np.log1p(usual / error)


def _noise(openings: Openings) -> np.ndarray:
    ripple = energy(np.diff(openings.response)) / energy(openings.response)
    return np.maximum(openings.misfit, _LEAST_NOISE + _NOISE_PER_RIPPLE * ripple)


def _edge_leak_support(openings: Openings, iq: np.ndarray) -> np.ndarray:
    """For the modulator's leak lying on the channel's very edge, half passed by the receiver."""
    windows = symbol_windows(iq, openings.rows)
    signs = np.resize(np.array([1, -1], np.complex64), SYMBOL)
    decided = np.arange(windows.shape[1]) < openings.decided[:, None]
    count = SYMBOL * openings.decided
    edge = np.vecdot(phasor(openings.phase / (2 * np.pi)) * decided, windows @ signs) / count
    support = _presence(power_of(edge), _noise(openings) / count, USUAL_LEAK**2 / 2)
    return np.clip(support, *_EDGE_SUPPORT)


def _spill_support(openings: Openings, iq: np.ndarray) -> np.ndarray:
    """(bursts, places): the log of how much better each place explains the symbols' edges."""
    analysis, step, kernels = _edge_matrices()
    count, symbols, tones = openings.tones.shape
    sent = _decisions(openings) * phasor(openings.phase / (2 * np.pi))[..., None]
    before = np.roll(sent, 1, axis=1)
    before[:, 0] = np.sign(LONG_TONES)
    jump = sent * phasor(-GUARD / SYMBOL * SUBCARRIERS) - before
    edges = sliding_window_view(iq[openings.rows], SYMBOL, axis=1)
    heard = edges[:, PREAMBLE - SYMBOL // 2 :: DATA_SYMBOL][:, :symbols] @ analysis
    response = openings.response[:, None]
    left = (heard - response * (before + np.tensordot(jump, step, 1))).reshape(count, 1, -1)

    jump *= (np.arange(symbols) < openings.decided[:, None])[..., None]
    terms = (jump.reshape(-1, tones) @ kernels).reshape(-1, count, symbols, tones) * response
    terms = terms.reshape(len(terms), count, -1).swapaxes(0, 1).view(np.float32)
    windows, spills = terms[:, :_WINDOW_TERMS], terms[:, _WINDOW_TERMS:]
    explained = solve_normal((windows @ windows.mT)[:, None], spills @ windows.mT)
    spills = spills - explained.astype(np.float32) @ windows
    noise = _noise(openings) * np.count_nonzero(LONG_TONES) / SYMBOL
    return np.vecdot(2 * left.view(np.float32) - spills, spills) / noise[:, None]


def _decisions(openings: Openings) -> np.ndarray:
    """(bursts, symbols, subcarriers): the nearest BPSK or QPSK point of every tone."""
    matched = openings.tones * openings.response.conj()[:, None]
    axis = realness(matched[..., IS_DATA])[..., None]
    real_share = np.where(np.abs(axis) > LEAST_REALNESS, axis > 0, 0.5)
    real_share = np.where(IS_DATA, real_share, 1).astype(np.float32)
    sizes = np.stack([real_share, 1 - real_share], axis=-1).reshape(*matched.shape[:2], -1) ** 0.5
    return np.copysign(sizes, matched.view(np.float32)).view(np.complex64) * (SUBCARRIERS != 0)


@cache
def _edge_matrices() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For 64 samples about an edge: their tones, a jump's tones, and each term's tones."""
    analysis = subcarrier_waves(np.arange(SYMBOL) - SYMBOL // 2).conj()
    analysis *= np.count_nonzero(LONG_TONES) ** 0.5 / SYMBOL
    apart = SUBCARRIERS - SUBCARRIERS[:, None]
    step = np.where(apart, apart % 2 / (1j * np.pi * np.where(apart, apart, 1)), 0.5)
    windows = [1j**order * (apart / SYMBOL) ** order / SYMBOL for order in range(_WINDOW_TERMS)]
    spills = [
        sum(
            turn / turns[own] / (2j * np.pi * (apart - SYMBOL * (other - own)))
            for other, turn in enumerate(turns)
            if other != own
        )
        for turns, own in _PLACES
    ]
    kernels = np.array([*windows, *spills])
    return analysis.astype(np.complex64), step.astype(np.complex64), kernels.astype(np.complex64)
