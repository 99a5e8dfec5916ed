"""Locking on a packet by its preamble and the downchirps that follow.

A carrier that is high and a window that is late both raise an upchirp's peak, but they move a
downchirp's peak opposite ways. The two peaks together tell them apart.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from radioprint.dsp import power_of
from radioprint.signals.lora.baseband import Baseband
from radioprint.signals.lora.chirp import SYNC_SYMBOLS, centred, dechirp, pick, running_sum
from radioprint.signals.lora.lock import SYMBOLS, Lock

CLOCK_ERROR = 40e-6
"""A likely difference between the clocks of a radio and a receiver."""
_PEAK_VARIANCE = 0.04**2
"""Of the slope that four weak upchirps show."""
_LEAST_UPCHIRPS = 4
LEAST_PACKET_SYMBOLS = _LEAST_UPCHIRPS + SYNC_SYMBOLS + 2


@dataclass(frozen=True)
class Preambles:
    """The likeliest preamble of each row."""

    lock: Lock
    """On the last upchirps before the sync word."""
    found: np.ndarray
    """Whether downchirps do follow; where not, the lock means nothing."""


def find_preambles(baseband: Baseband, chips: int) -> Preambles:
    """Lock on rows longer than `LEAST_PACKET_SYMBOLS`, with offsets under a quarter band."""
    count = baseband.length // chips + 2
    grid = _grid_on_upchirps(baseband, chips)
    windows = baseband.symbols(grid, count, chips)
    first, found = _find_delimiter(power_of(dechirp(windows)), power_of(dechirp(windows.conj())))
    rows = np.arange(len(baseband))[:, None]
    ups = windows[rows, first[:, None] - SYNC_SYMBOLS + np.arange(-_LEAST_UPCHIRPS, 0)]
    downs = windows[rows, first[:, None] + np.arange(2)]

    fraction = _turn_per_symbol(dechirp(ups))
    spectra = dechirp(ups, fraction)
    up_peak = centred(_peak(spectra), chips)
    down_peak = centred(-_peak(dechirp(downs.conj(), -fraction)), chips)
    # Long symbols slip by a chip between the upchirps and the downchirps, five symbols on.
    slip = centred(_peak(spectra[:, 2:]) - _peak(spectra[:, :2]), chips).clip(-1, 1) / 2
    slip = trusted_slope(slip, _PEAK_VARIANCE, chips)
    whole = np.rint((up_peak + down_peak + 5 * slip) / 2)
    sync_start = grid + (first - SYNC_SYMBOLS) * chips - (up_peak - whole)
    places = np.arange(-SYMBOLS, 0)
    starts = sync_start[:, None] + chips * places - slip[:, None] * (places + 2.5)
    return Preambles(Lock(chips, starts, np.zeros(starts.shape, int), whole + fraction), found)


def trusted_slope(slope: np.ndarray, variance: np.ndarray | float, chips: int) -> np.ndarray:
    """The part of a measured slip, in chips a symbol, that a clock explains better than noise."""
    likely = (CLOCK_ERROR * chips) ** 2
    return slope * likely / (likely + variance)


def _grid_on_upchirps(baseband: Baseband, chips: int) -> np.ndarray:
    """A start, just before each row's own, for windows in which the preamble peaks in bin 0."""
    windows = baseband.symbols(np.zeros(len(baseband)), baseband.length // chips, chips)
    strength = np.abs(dechirp(windows))
    strength /= strength.mean(axis=2, keepdims=True) + 1e-30
    lasting = running_sum(np.sqrt(strength), _LEAST_UPCHIRPS + 2)
    best = lasting.max(axis=2)
    # The first long run, since data can repeat too.
    first = (best >= 0.85 * best.max(axis=1, keepdims=True)).argmax(axis=1)
    return -lasting[np.arange(len(first)), first].argmax(axis=1).astype(float)


def _find_delimiter(up: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of two windows of downchirps that come a sync word after a run of upchirps."""
    lead = _LEAST_UPCHIRPS + SYNC_SYMBOLS
    before = running_sum(up[..., [-1, 0, 1]].max(axis=2), _LEAST_UPCHIRPS) / _LEAST_UPCHIRPS
    pairs = running_sum(down, 2)[:, lead:] / 2
    peaks = pairs.max(axis=2)
    before = before[:, : peaks.shape[1]]
    best = (before * peaks).argmax(axis=1)
    peak, floor = pick(peaks, best), pick(pairs.mean(axis=2), best)
    found = (peak > 0.15 * pick(before, best)) & (peak > (log(up.shape[2]) / 2 + 3) * floor)
    return best + lead, found


def _turn_per_symbol(spectra: np.ndarray) -> np.ndarray:
    """The part of the carrier offset that is less than a bin, from the upchirps' peaks."""
    peaks = spectra[..., [-1, 0, 1]]
    return np.angle((peaks[:, 1:] * peaks[:, :-1].conj()).sum(axis=(1, 2))) / (2 * np.pi)


def _peak(spectra: np.ndarray) -> np.ndarray:
    """Where each row's spectra peak, to a fraction of a bin."""
    total = power_of(spectra).sum(axis=1)
    top = total.argmax(axis=1)
    below, middle, above = (np.sqrt(pick(total, top + step)) for step in (-1, 0, 1))
    side = np.maximum(below, above)
    return top + np.sign(above - below) * side / (middle + side + 1e-30)
