"""The timing of a two-level signal, from the moments at which it changes level."""

from bisect import bisect, bisect_left
from dataclasses import dataclass

import numpy as np

from radioprint.dsp import fast_length, least_squares, power_of
from radioprint.signals.generic.fit import Estimate
from radioprint.signals.generic.numerics import peak_frequency

_STEPS_A_SYMBOL = 8
_ALIKE = 1.25  # runs within this ratio are of one kind; protocols keep theirs 1.5 or more apart


@dataclass(frozen=True)
class Clock:
    """A grid of symbols on which the edges lie; all in samples."""

    period: Estimate
    edges: np.ndarray
    """Each edge, moved onto the grid unless it lies far from it, as after a pause."""


def crossings(values: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The fractional times at which `values` change sign, and which of those are rises.

    Noise that wavers within `margin` of zero makes no further edges.
    """
    high = values > 0
    (before,) = (high[1:] != high[:-1]).nonzero()
    if not len(before):
        return np.empty(0), np.empty(0, bool)
    after = before + 1
    times, rising = before + values[before] / (values[before] - values[after]), high[after]
    clear = np.logical_or.reduceat(np.abs(values) > margin, after)[:-1]
    if clear.all():
        return times, rising
    (bounds,) = np.concatenate([[True], clear, [True]]).nonzero()
    firsts, counts = bounds[:-1], bounds[1:] - bounds[:-1]
    crossed = counts % 2 == 1
    return (np.add.reduceat(times, firsts) / counts)[crossed], rising[firsts][crossed]


def shortest_kind(widths: np.ndarray) -> np.ndarray:
    """The widths of the shortest kind that is no accident. Any message has some of those."""
    ordered, enough = sorted(widths.tolist()), max(2, len(widths) / 16)

    def end(first: int) -> int:
        return bisect(ordered, _ALIKE * ordered[first] + 0.5)

    first = next((each for each in range(len(ordered)) if end(each) - each >= enough), 0)
    for _ in range(2):  # from the low tail of the kind to its middle
        middle = (first + end(first)) // 2
        first = bisect_left(ordered, ordered[middle] / _ALIKE**0.5)
    return np.array(ordered[bisect_left(ordered, ordered[middle] / _ALIKE - 0.5) : end(middle)])


def mean_of(first: Estimate, second: Estimate) -> Estimate:
    """Half way between two independent estimates."""
    return Estimate((first.value + second.value) / 2, (first.variance + second.variance) / 4)


def find_clock(times: np.ndarray, rising: np.ndarray, rough: float) -> Clock | None:
    """The grid, of about `rough` samples, on which the edges lie; or None if they lie on none."""
    period = _strongest_period(times, rising, rough)
    turns = np.exp(2j * np.pi / period * times)
    rises, falls = turns[rising].sum(), turns[~rising].sum()
    if abs(rises) + abs(falls) < 0.6 * len(times):
        return None
    # Rises and falls may lie apart, but by less than half a symbol.
    lag = np.angle(falls * rises.conj()) * ~rising + np.angle(rises)
    place = times / period - lag / (2 * np.pi)
    terms = np.array([np.rint(place), np.ones(len(times)), 0.5 - rising])
    weight = np.where(np.abs(place - terms[0]) < 0.3, 1.0, 1e-6)
    fitted = least_squares(terms, times, weight)
    misses = times - fitted @ terms
    variance = (misses**2 @ weight) / weight.sum() ** 2 / (terms[0].var() + 1e-9)
    if abs(fitted[0] / period - 1) > 0.1:
        return None
    return Clock(
        Estimate(fitted[0], variance), np.where(weight == 1, fitted[:2] @ terms[:2], times)
    )


def _strongest_period(times: np.ndarray, rising: np.ndarray, rough: float) -> float:
    step = rough / _STEPS_A_SYMBOL
    slots = np.rint((times - times[0]) / step).astype(np.intp)
    size = 2 * fast_length(int(slots[-1]) + 8)
    trains = np.bincount(slots + size * rising, minlength=2 * size).reshape(2, size)
    spectrum = power_of(np.fft.rfft(trains, axis=1)).sum(axis=0)
    low, high = int(0.7 * size / _STEPS_A_SYMBOL), int(1.35 * size / _STEPS_A_SYMBOL) + 1
    best = low + int(spectrum[low : high + 1].argmax())
    return step * size / (peak_frequency(spectrum, best) * len(spectrum))
