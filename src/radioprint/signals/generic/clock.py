"""The symbol clock of a two-level signal, from the times at which it changes level."""

from dataclasses import dataclass

import numpy as np

from radioprint.signals.energy import power_of
from radioprint.signals.generic.numerics import (
    fast_length,
    least_squares,
    peak_frequency,
    quantile,
)

_FEWEST_EDGES = 6
_STEPS_A_SYMBOL = 8


@dataclass(frozen=True)
class Clock:
    """Symbols change at ``origin + k * period``; all in samples."""

    period: float
    origin: float
    stretch: float
    """How much longer than its symbols a high run lasts."""


def crossings(values: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The fractional times at which `values` change sign, and which of those are rises.

    Noise that wavers within `margin` of zero makes no further edges.
    """
    high = values > 0
    before = np.flatnonzero(high[1:] != high[:-1])
    times = before + values[before] / (values[before] - values[before + 1])
    clear_so_far = np.cumsum(np.abs(values) > margin)[before]
    firsts = np.flatnonzero(np.diff(clear_so_far, prepend=-1))
    counts = np.diff(firsts, append=len(times))
    crossed = counts % 2 == 1
    return (np.add.reduceat(times, firsts) / counts)[crossed], high[before + 1][firsts][crossed]


def shortest_run(times: np.ndarray) -> float:
    """The usual length of the shortest kind of run between two or more edges."""
    runs = np.diff(times)
    short = quantile(runs, 0.25)
    return float(runs[(runs >= 0.7 * short) & (runs <= 1.4 * short)].mean())


def find_clock(times: np.ndarray, rising: np.ndarray) -> Clock | None:
    """The grid on which the edges lie, or None if they lie on none."""
    if len(times) < _FEWEST_EDGES or (rough := shortest_run(times)) < 1.5:
        return None
    period = _strongest_period(times, rising, rough)
    turns = np.exp(2j * np.pi * times / period)
    lines = np.array([turns[rising].sum(), turns[~rising].sum()])
    if np.abs(lines).sum() < 0.55 * len(times):
        return None
    # Rises and falls may lie apart, but by less than half a symbol.
    lag = np.angle(lines[1] * lines[0].conj()) * ~rising + np.angle(lines[0])
    place = times / period - lag / (2 * np.pi)
    terms = np.array([np.rint(place), np.ones(len(times)), 0.5 - rising])
    on_grid = np.where(np.abs(place - terms[0]) < 0.3, 1.0, 1e-6)
    fitted, origin, stretch = least_squares(terms, times, on_grid)
    return Clock(fitted, origin, stretch) if abs(fitted / period - 1) < 0.1 else None


def _strongest_period(times: np.ndarray, rising: np.ndarray, rough: float) -> float:
    step = rough / _STEPS_A_SYMBOL
    slots = np.rint((times - times[0]) / step).astype(np.intp)
    size = fast_length(2 * int(slots[-1]) + 16)
    trains = np.bincount(slots + size * rising, minlength=2 * size).reshape(2, size)
    spectrum = power_of(np.fft.rfft(trains, axis=1)).sum(axis=0)
    low, high = int(0.68 * size / _STEPS_A_SYMBOL), int(1.3 * size / _STEPS_A_SYMBOL) + 1
    best = low + int(spectrum[low : high + 1].argmax())
    return step * size / (peak_frequency(spectrum, best) * len(spectrum))
