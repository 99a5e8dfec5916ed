"""Fitting the waveform that a packet's bits spell to its samples, for a batch of packets.

A short filter takes up the timing, the receiver's filter and any echoes, and a slow track of the
phase takes up the oscillator. What remains is the modulator's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import least_squares, phasor, power_of
from radioprint.signals.ble.gfsk import POINTS, USUAL_INDEX, phase_cycles

EDGE = 3 * POINTS
"""Samples left out at either end, which the ramps and unknown bits reach."""

_TAPS = 9
_RIDGE = np.r_[np.zeros(_TAPS), 2, 0, 0]
"""Gives the receiver the benefit of the doubt, where its DC lies on the leak."""
_TRACK = 16 * POINTS + 1
_LAGS = (2 * POINTS, 8 * POINTS, 8 * POINTS)
"""Over which the phase is compared in each pass. The first is short, so that nothing wraps."""


@dataclass(frozen=True)
class Fit:
    """One value or row a packet. Frequencies are in cycles a sample."""

    carrier: np.ndarray
    index: np.ndarray
    leak: np.ndarray
    """The size of the unmodulated carrier, against the signal's."""
    image: np.ndarray
    samples: np.ndarray
    leak_samples: np.ndarray
    """How many of the samples' worth tell the leak from the receiver's DC."""
    delay: np.ndarray
    """Of the preamble, in samples."""
    dc: np.ndarray
    """How much of `dc_tone` the samples hold."""
    power: np.ndarray
    misfit: np.ndarray
    gain: np.ndarray
    """The samples over their fit, at `carrier` and with the slow track left in."""


def fit_packets(
    iq: np.ndarray, bits: np.ndarray, count: np.ndarray, carrier: np.ndarray, dc_tone: np.ndarray
) -> Fit:
    """Fit the first `count` bits of each row of `iq`, which begins with its preamble.

    `carrier` is a rough value, and `dc_tone` (samples,) is how the receiver's DC would show.
    """
    time = np.arange(iq.shape[1], dtype=np.float32)
    known = ((time >= EDGE) & (time < POINTS * count[:, None] - EDGE)).astype(np.float32)
    cycles = phase_cycles(bits, time / POINTS).astype(np.float32)
    index = np.full(len(iq), USUAL_INDEX)
    gain = iq * phasor(-(USUAL_INDEX * cycles + carrier[:, None] * time)) * known
    for lag in _LAGS:
        faster, wider = _corrections(gain, cycles, known, lag)
        carrier, index = carrier + faster, index + wider
        track = _slow_phase(gain * phasor(-(wider[:, None] * cycles + faster[:, None] * time)))
        back = (track * phasor(carrier[:, None] * time)).conj() * known
        terms = _terms(phasor(index[:, None] * cycles), dc_tone * back) * known[:, None]
        sizes = least_squares(terms, iq * back, ridge=_RIDGE).astype(np.complex64)
        fitted = (sizes[:, None, :-1] @ terms[:, :-1])[:, 0]
        heard = iq * back - sizes[:, -1:] * terms[:, -1]
        gain = heard * fitted.conj() * track

    samples, level = known.sum(axis=1), sizes[:, :_TAPS].sum(axis=1)
    power = power_of(fitted).sum(axis=1, dtype=float) / samples
    return Fit(
        carrier=carrier,
        index=index,
        leak=np.abs(sizes[:, -3] / level),
        image=np.abs(sizes[:, -2] / level),
        leak_samples=samples - power_of(terms[:, -1].sum(axis=1)) / samples,
        samples=samples,
        delay=(sizes[:, :_TAPS] @ np.arange(_TAPS // 2, -_TAPS // 2, -1) / level).real,
        dc=sizes[:, -1],
        power=power,
        misfit=power_of(heard - fitted).sum(axis=1, dtype=float) / (samples - terms.shape[1]),
        gain=(1 + (heard - fitted) * fitted.conj() / power[:, None]) * track,
    )


def _corrections(
    gain: np.ndarray, cycles: np.ndarray, known: np.ndarray, lag: int
) -> tuple[np.ndarray, np.ndarray]:
    """How much the carrier and the index exceed those of the fit.

    Steps of the phase are compared, not the phase, which an oscillator lets wander.
    """
    phase = np.angle(gain) / np.float32(2 * np.pi)
    steps, swing = phase[:, lag:] - phase[:, :-lag], cycles[:, lag:] - cycles[:, :-lag]
    drift = np.broadcast_to(np.linspace(0, 1, steps.shape[1], dtype=np.float32), steps.shape)
    terms = np.stack([np.ones_like(steps), swing, drift], axis=1)
    sizes = least_squares(terms, steps - np.rint(steps), known[:, lag:] * known[:, :-lag])
    return sizes[:, 0] / lag, sizes[:, 1]


def _slow_phase(gain: np.ndarray) -> np.ndarray:
    sums = np.cumsum(np.pad(gain, ((0, 0), (_TRACK // 2 + 1, _TRACK // 2))), axis=1)
    return phasor(np.angle(sums[:, _TRACK:] - sums[:, :-_TRACK]) / np.float32(2 * np.pi))


def _terms(sent: np.ndarray, dc: np.ndarray) -> np.ndarray:
    """(packets, terms, samples): the filter's taps, the leak, the image and the receiver's DC."""
    padded = np.pad(sent, ((0, 0), (_TAPS // 2, _TAPS // 2)))
    others = np.stack([np.ones_like(sent), sent.conj(), dc], axis=1)
    return np.concatenate([sliding_window_view(padded, sent.shape[1], axis=1), others], axis=1)
