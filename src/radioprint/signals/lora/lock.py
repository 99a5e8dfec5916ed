"""What synchronisation knows about a burst, and the burst with all of that taken out."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import phasor
from radioprint.signals.lora.baseband import Baseband
from radioprint.signals.lora.chirp import fade, ramp, sweep_cycles, upchirp

SYMBOLS = 8
"""The symbols that are measured: a usual preamble, so that no packet's length or payload counts."""
_BEFORE_JUMP, _AFTER_JUMP = 3, 12
"""Chips round each change of symbol, where filters ring and the synthesiser settles."""
_WHOLE_SYMBOL = 0.75
"""The amplitude, relative to its fellows, below which a symbol is cut short or misread."""


@dataclass(frozen=True)
class Lock:
    """The ideal waveform that matches each row of a `Baseband`."""

    chips: int
    starts: np.ndarray
    """(rows, SYMBOLS): when each symbol begins."""
    symbols: np.ndarray
    """(rows, SYMBOLS): where on the sweep each begins."""
    offset: np.ndarray
    """(rows,): the carrier, in bins."""

    @property
    def repeats(self) -> np.ndarray:
        """Which rows hold one symbol throughout: a preamble, wherever the windows fell on it."""
        return (self.symbols == self.symbols[:, :1]).all(axis=1)

    def moved(self, bins: np.ndarray) -> Self:
        """The lock that explains the same peaks by a carrier that lies whole `bins` higher."""
        symbols = (self.symbols - bins[:, None]) % self.chips
        return replace(self, symbols=symbols, offset=self.offset + bins)


class Sweeps:
    """Symbols divided by their ideal, each turned so that it runs from the band's lower edge up.

    A perfect transmitter and a perfect lock leave one constant. Arrays are (rows, SYMBOLS, chips).
    """

    def __init__(self, baseband: Baseband, lock: Lock, at: np.ndarray | None = None) -> None:
        """Sample each symbol from its start; or in full from `at`, less than a chip away."""
        chips, self.lock = lock.chips, lock
        self.sampled = baseband.nearest(lock.starts if at is None else at)
        self.lateness = self.sampled - lock.starts
        self.heard = baseband.windows(self.sampled, chips)
        ratio = self.heard * ramp(-lock.offset / chips, chips)[:, None]
        if at is None:
            jumps = ~lock.repeats
            ratio[jumps, :, :_AFTER_JUMP] = ratio[jumps, :, -_BEFORE_JUMP:] = 0
        self.ratio = ratio = self.in_sweep_order(ratio)
        self.known = ratio != 0

        first_phase = np.where(lock.repeats[:, None], 0, sweep_cycles(lock.symbols, chips))
        first_phase = first_phase - sweep_cycles(self.lateness, chips)
        self.undo = ramp(-self.lateness / chips, chips, first_phase)
        self.undo *= upchirp(chips).conj()
        """The conjugate of the ideal waveform."""
        ratio *= self.undo
        ratio *= phasor(-lock.offset[:, None] * self.sampled / chips)[..., None]

        self.weight = self.known.astype(np.float32) @ taper(chips)
        self.gains = (ratio @ taper(chips)) / np.maximum(self.weight, taper(chips).sum() / 2)
        strength = np.abs(self.gains)
        self.present = strength > _WHOLE_SYMBOL * np.sort(strength, axis=1)[:, -3, None]

    @cached_property
    def used(self) -> np.ndarray:
        """The chips that are fit to measure."""
        return self.known & self.present[..., None]

    def in_sweep_order(self, windows: np.ndarray) -> np.ndarray:
        """Turn windows that are in order of time."""
        return rolled(windows, self.lock.symbols)

    def in_time_order(self, sweeps: np.ndarray) -> np.ndarray:
        """Turn them back."""
        return rolled(sweeps, -self.lock.symbols % self.lock.chips)

    def tilts(self) -> np.ndarray:
        """How much each sweep changes across the band: in amplitude (real) and radians."""
        frequency = sweep_frequency(self.lock.chips)
        lever = taper(self.lock.chips) * frequency
        return self.ratio @ lever / (lever @ frequency) * self.present / (self.gains + 1e-30)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean over each row's present symbols."""
        return (values * self.present).sum(axis=1) / np.maximum(self.present.sum(axis=1), 1)

    def refined(self) -> Lock:
        """The lock after one Newton step in timing, sample clock and carrier offset.

        A sweep's mean frequency is zero, so timing tilts the phase along each sweep but leaves
        its mean alone, and the carrier alone turns the mean from symbol to symbol.
        """
        early, _ = _line(self.tilts().imag / (2 * np.pi), self.present)
        starts = self.lock.starts - early.clip(-1, 1)
        return replace(self.lock, starts=starts, offset=self.offset_from(self.gains))

    def offset_from(self, gains: np.ndarray) -> np.ndarray:
        """The carrier, in bins, given the gain of each symbol under the present lock."""
        phases = np.angle(gains * self.mean(gains).conj()[:, None])
        _, turning = _line(phases / (2 * np.pi), self.present)
        return self.lock.offset + turning


@cache
def sweep_frequency(chips: int) -> np.ndarray:
    """The frequency at each chip of a sweep, in bandwidths."""
    return (np.arange(chips) / chips - 0.5).astype(np.float32)


@cache
def taper(chips: int) -> np.ndarray:
    """Weights along a sweep that leave out its ends, which show the receiver's filter."""
    return fade(sweep_frequency(chips), 0.22, 0.42)


def rolled(windows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """`numpy.roll` with a shift for each window."""
    if not shifts.any():
        return windows
    rows, count, chips = windows.shape
    turns = sliding_window_view(np.concatenate([windows, windows], axis=2), chips, axis=2)
    return turns[np.arange(rows)[:, None], np.arange(count), chips - shifts]


def _line(values: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares line through each row's present values, and its slope."""
    share = present / np.maximum(present.sum(axis=1, keepdims=True), 1)
    steps = np.arange(SYMBOLS) - (share @ np.arange(SYMBOLS))[:, None]
    slope = (share * steps * values).sum(axis=1) / ((share * steps**2).sum(axis=1) + 1e-12)
    return (share * values).sum(axis=1, keepdims=True) + slope[:, None] * steps, slope
