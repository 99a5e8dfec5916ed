"""Least squares of a frame's pulse responses, laid out as `pulse_model` describes.

`grid` is (points, chips). `design` is (lags + 1, chips), and its last row is the receiver's DC.
"""

import cmath

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.signals.adsb.carrier import inner, spin

_RIDGE = 1e-3


@compiled
def design_matrix(
    on: np.ndarray, gain: np.ndarray, lags: int, reach: int, dc_turn: float
) -> np.ndarray:
    """Each lag's train of pulses at their gains, and a tone that turns `dc_turn` a chip."""
    design = np.zeros((lags + 1, len(on)), np.complex64)
    singles = 2 * reach + 1
    merges = lags - singles
    for place in range(1, len(on)):
        if on[place]:
            for lag in range(max(reach - place, 0), min(singles, len(on) + reach - place)):
                design[lag, place + lag - reach] = gain[place]
        if on[place] and on[place - 1]:
            for lag in range(min(merges, len(on) + merges // 2 - place)):
                design[singles + lag, place + lag - merges // 2] = gain[place]
    for place in range(len(on)):
        design[lags, place] = 1
    spin(design[lags], dc_turn)
    return design


@compiled
def solve(
    grid: np.ndarray, design: np.ndarray, span: tuple[int, int], dc_turn: float
) -> np.ndarray:
    """The weights (lags + 1, points) of the design's rows, fitted to a span of the chips.

    All points share the normal equations, and one value of the DC.
    """
    size, points, (first, stop) = len(design), len(grid), span
    system = np.empty((size, size + points), np.complex128)
    for row in range(size):
        train = design[row, first:stop]
        for other in range(row, size):
            system[row, other] = inner(train, design[other, first:stop])
        for point in range(points):
            system[row, size + point] = inner(train, grid[point, first:stop])
        system[row, row] += _RIDGE
    for pivot in range(size - 1):
        for row in range(pivot + 1, size):
            factor = system[pivot, row].conjugate() * (1 / system[pivot, pivot].real)
            for other in range(row, size + points):
                system[row, other] -= factor * system[pivot, other]

    dc, step = 0j, cmath.exp(1j * dc_turn / points)
    for point in range(points - 1, -1, -1):
        dc = dc * step.conjugate() + system[-1, size + point]
    dc *= 1 / (points * system[-1, size - 1].real)
    weights = np.empty((size, points), np.complex128)
    for point in range(points):
        weights[-1, point], dc = dc, dc * step
        for row in range(size - 2, -1, -1):
            rest = system[row, size + point]
            for other in range(row + 1, size):
                rest -= system[row, other] * weights[other, point]
            weights[row, point] = rest * (1 / system[row, row].real)
    return weights


@compiled
def compare(
    grid: np.ndarray, design: np.ndarray, span: tuple[int, int], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """For each pair of chips, heard times fitted and fitted squared; and the misfit's power."""
    (points, chips), (first, stop) = grid.shape, span
    cross, energy = np.zeros(chips // 2, np.complex128), np.zeros(chips // 2)
    misfit = 0.0
    for point in range(points):
        fitted = np.zeros(chips, np.complex64)
        for lag in range(len(design) - 1):
            weight = np.complex64(weights[lag, point])
            for place in range(chips):
                fitted[place] += weight * design[lag, place]
        for place in range(first, stop):
            heard, sent = grid[point, place] - weights[-1, point] * design[-1, place], fitted[place]
            cross[place // 2] += heard * sent.conjugate()
            energy[place // 2] += sent.real**2 + sent.imag**2
            misfit += (heard - sent).real ** 2 + (heard - sent).imag ** 2
    return cross, energy, misfit / (points * (stop - first - len(design)))
