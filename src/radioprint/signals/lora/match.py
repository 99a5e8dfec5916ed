"""Judging how well a lock fits, and so whether a burst is LoRa at all."""

from dataclasses import dataclass
from functools import cache
from math import log

import numpy as np

from radioprint.dsp import phasor, power_of
from radioprint.signals.lora.lock import Sweeps, taper

LEAST_SYMBOLS = 4


@dataclass(frozen=True)
class Match:
    """One value a burst."""

    power: np.ndarray
    """Of the ideal waveform."""
    share: np.ndarray
    """How much of the channel's power that is."""
    is_lora: np.ndarray
    is_best: np.ndarray
    """Whether no other lock could fit much better."""


def match_of(sweeps: Sweeps) -> Match:
    """Judge a lock on each row.

    Noise may hide LoRa, but a signal with a steady envelope is not noisy. If a lock explains
    little of one, it is some other signal, or LoRa at another rate than the stated one.
    """
    weights, weight = taper(sweeps.lock.chips), sweeps.mean(sweeps.weight) + 1e-30
    heard = power_of(sweeps.ratio)
    total = sweeps.mean(heard @ weights) / weight + 1e-30
    kurtosis = sweeps.mean(np.square(heard) @ weights) / weight / total / total
    steady = np.sqrt((2 - kurtosis).clip(0))  # the share of the power that is not noise
    signal = power_of(sweeps.mean(sweeps.gains))
    share = signal / total

    fitting = (steady < 0.75) | (share > 0.75 * steady)
    neighbours = (sweeps.present[:, 1:] & sweeps.present[:, :-1]).sum(axis=1)
    lasting = neighbours >= LEAST_SYMBOLS - 1
    is_lora = fitting & lasting & _over_noise(sweeps, signal, total) & _sweeps_alike(sweeps, share)
    is_best = sweeps.present.all(axis=1) & (share > 0.96 * np.maximum(steady, 0.7))
    return Match(signal, share, is_lora, is_lora & is_best)


def _over_noise(sweeps: Sweeps, signal: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Noise peaks at log(chips) where the symbols are free, and higher if a search picks a few.

    Short or narrow signals fill only some bins, so the bins near the peak have a say too.
    """
    chips, count = sweeps.lock.chips, np.maximum(sweeps.present.sum(axis=1), 1)
    nearby = sweeps.mean(power_of(sweeps.ratio @ _nearby_bins(chips)).mean(axis=2))
    floor = np.maximum(total, 0.8 * nearby) / chips
    return signal > floor * (2 + np.where(sweeps.lock.repeats, 0, log(chips)) + 50 / count)


@cache
def _nearby_bins(chips: int) -> np.ndarray:
    """Tones of unit energy, a few bins to either side of a sweep's own."""
    bins = np.r_[-10:-2, 3:11]
    weights = taper(chips) / np.linalg.norm(taper(chips))
    return phasor(np.outer(np.arange(chips), bins) / chips) * weights[:, None]


def _sweeps_alike(sweeps: Sweeps, share: np.ndarray) -> np.ndarray:
    """A wider LoRa of the same slope fills now one half of a sweep and now the other."""
    tilts = sweeps.tilts().real
    scatter = sweeps.mean(np.square(tilts - sweeps.mean(tilts)[:, None]))
    return scatter < 4 + 80 / (share * sweeps.lock.chips + 1)
