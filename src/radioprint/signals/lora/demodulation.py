"""Reading symbols whose timing is nearly known, and how late each one is.

A symbol is the upchirp turned cyclically, so its spectrum is the upchirp's with a slope in phase.
One transform over that spectrum is therefore the matched filter for every value at once.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.dsp import phasor
from radioprint.signals.lora.baseband import Baseband
from radioprint.signals.lora.chirp import Chirp, fade, ramp, sweep_cycles
from radioprint.signals.lora.lock import rolled, sweep_frequency

_SETTLING_S = 48e-6
"""An SX1262's synthesiser rings this long after its frequency jumps."""
_RINGING_CHIPS = 3
_STRAIGHTENING = 2.4
"""Newton's step towards the peak of a sinc overshoots nearly as the tangent of this multiple."""


@dataclass(frozen=True)
class Symbols:
    """Arrays of (rows, symbols)."""

    bins: np.ndarray
    gains: np.ndarray
    """Against the ideal symbol, with the carrier's phase counted from the baseband's start."""
    lateness: np.ndarray
    """The chips by which the assumed start was late, and `coupling` for each bin that the offset
    was low."""


def demodulate(
    baseband: Baseband, chirp: Chirp, starts: np.ndarray, offset: np.ndarray, jumps: np.ndarray
) -> Symbols:
    """Read the symbols that begin at (rows, n) `starts`, on a carrier of `offset` bins a row.

    `jumps` marks those that do not continue their neighbours' sweeps.
    """
    chips, phases = chirp.chips, baseband.phases
    width, sampled = chips * phases, baseband.nearest(starts)
    late, (upchirp, matched, levers) = sampled - starts, _references(chips, phases)
    windows = baseband.windows(sampled, chips, every_phase=True)
    after, before = _unsettled(chirp)
    windows[jumps, : after * phases] = windows[jumps, -before * phases :] = 0
    windows *= ramp((chips / 2 - offset) / width, width)[:, None]

    spectra = np.fft.fft(windows, norm="forward")[..., :chips] * matched
    spectra *= ramp(-late / chips, chips)
    bins = np.abs(np.fft.fft(spectra, norm="forward", out=spectra)).argmax(axis=2)

    sweeps = rolled(windows, bins * phases)
    sweeps *= upchirp.conj()
    sweeps *= ramp(-late / width, width, bins / 2 - sweep_cycles(late, chips))
    gains, slope, bend = np.moveaxis(sweeps @ levers, 2, 0)
    angle = np.arctan2(
        _STRAIGHTENING * (slope * gains.conj()).imag, np.abs((bend * gains.conj()).real)
    )
    gains = gains * phasor(sweep_cycles(bins, chips) - offset[:, None] * sampled / chips)
    gains *= baseband.scale[:, None] / (1 - jumps * (after + before) / chips)
    return Symbols(bins, gains, angle / _STRAIGHTENING)


def coupling(bins: np.ndarray, chips: int) -> np.ndarray:
    """How much a carrier passes for timing: fully in an unbroken sweep, and on average not."""
    share = bins / chips
    return 1 - 6 * share * (1 - share)


def lateness_variance(chirp: Chirp) -> float:
    """That of `Symbols.lateness` at an SNR of 1."""
    _, slope, bend = _references(chirp.chips, 1)[-1].real.T
    return float(slope @ slope / bend.sum() ** 2 / 2 / (1 - sum(_unsettled(chirp)) / chirp.chips))


def _unsettled(chirp: Chirp) -> tuple[int, int]:
    """The chips after and before a jump whose phase follows the message, and would bias timing."""
    after = max(round(_SETTLING_S * chirp.bandwidth_hz), _RINGING_CHIPS)
    return min(after, chirp.chips // 8), min(_RINGING_CHIPS, chirp.chips // 16)


@cache
def _references(chips: int, phases: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The upchirp moved up to start at 0 Hz, its matched filter, and weights along a sweep.

    The weights give a peak's height, slope and bend, and spare timing the edges of the band.
    """
    time = np.arange(chips * phases) / phases
    upchirp, frequency = phasor(sweep_cycles(time, chips) + time / 2), sweep_frequency(len(time))
    lever = frequency * fade(frequency, 0.42, 0.52)
    levers = np.stack([np.ones(len(time)), lever, 2 * np.pi * lever * frequency], axis=1)
    matched = np.fft.fft(upchirp, norm="forward")[:chips].conj()
    return upchirp, matched, (levers / len(time)).astype(np.complex64)
