"""Least squares of a frame's pulse responses, laid out as `pulse_model` describes.

`grid` is (points, chips). A row of the design is ``trains[start : start + chips]`` for each of
`starts`: one for each lag, and last the receiver's DC.
"""

import cmath

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.signals.adsb.carrier import inner, spin

_RIDGE = 1e-3


@compiled
def design(
    on: np.ndarray, gain: np.ndarray, lags: int, reach: int, dc_turn: float
) -> tuple[np.ndarray, np.ndarray]:
    """Trains of single and merged pulses at their gains, a tone of `dc_turn` a chip; and starts."""
    singles, width = 2 * reach + 1, len(on) + 2 * reach
    trains, starts = np.zeros(2 * width + len(on), np.complex64), np.empty(lags + 1, np.int64)
    single, merged, tone = trains[reach:], trains[width + reach :], trains[2 * width :]
    for place in range(1, len(on)):
        single[place] = gain[place] * on[place]
        merged[place] = single[place] * on[place - 1]
    for place in range(len(on)):
        tone[place] = 1
    spin(tone, dc_turn)
    for lag in range(lags):
        merged_lag = lag - singles - (lags - singles) // 2
        starts[lag] = 2 * reach - lag if lag < singles else width + reach - merged_lag
    starts[lags] = 2 * width
    return trains, starts


@compiled
def _normal_equations(
    grid: np.ndarray, trains: np.ndarray, starts: np.ndarray, span: tuple[int, int]
) -> np.ndarray:
    """(rows, rows + points): the upper half of the Gram matrix, then each point's projections."""
    size, points, (first, stop) = len(starts), len(grid), span
    system = np.empty((size, size + points), np.complex128)
    for row in range(size):
        ours = starts[row]
        train = trains[ours + first : ours + stop]
        for other in range(row, size):
            theirs = starts[other]
            if row and starts[row - 1] == ours + 1 and starts[other - 1] == theirs + 1:
                # One lag later, the same two trains differ only at the ends of the span.
                gained = trains[ours + first].conjugate() * trains[theirs + first]
                lost = trains[ours + stop].conjugate() * trains[theirs + stop]
                system[row, other] = system[row - 1, other - 1] + gained - lost
            else:
                system[row, other] = inner(train, trains[theirs + first : theirs + stop])
        for point in range(points):
            system[row, size + point] = inner(train, grid[point, first:stop])
    for row in range(size):
        system[row, row] += _RIDGE
    return system


@compiled
def solve(
    grid: np.ndarray, trains: np.ndarray, starts: np.ndarray, span: tuple[int, int], dc_turn: float
) -> np.ndarray:
    """The weights (lags + 1, points) of the design's rows, fitted to a span of the chips.

    All points share the normal equations, and one value of the DC.
    """
    size, points, system = len(starts), len(grid), _normal_equations(grid, trains, starts, span)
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
    grid: np.ndarray,
    trains: np.ndarray,
    starts: np.ndarray,
    span: tuple[int, int],
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """For each pair of chips, heard times fitted and fitted squared; and the misfit's power."""
    (points, chips), (first, stop) = grid.shape, span
    crosses, energies = np.zeros(chips, np.complex64), np.zeros(chips, np.float32)
    fitted, tone = np.empty(stop - first, np.complex64), trains[starts[-1] + first :]
    cross, energy, misfit = crosses[first:], energies[first:], np.float32(0)
    for point in range(points):
        for place in range(len(fitted)):
            fitted[place] = 0
        for lag in range(len(starts) - 1):
            weight, train = np.complex64(weights[lag, point]), trains[starts[lag] + first :]
            for place in range(len(fitted)):
                fitted[place] += weight * train[place]
        dc, samples = np.complex64(weights[-1, point]), grid[point, first:]
        for place in range(len(fitted)):
            heard, sent = samples[place] - dc * tone[place], fitted[place]
            cross[place] += heard * sent.conjugate()
            energy[place] += sent.real * sent.real + sent.imag * sent.imag
            left = heard - sent
            misfit += left.real * left.real + left.imag * left.imag
    paired_cross, paired_energy = np.empty(chips // 2, np.complex128), np.empty(chips // 2)
    for pair in range(chips // 2):
        paired_cross[pair] = crosses[2 * pair] + crosses[2 * pair + 1]
        paired_energy[pair] = energies[2 * pair] + energies[2 * pair + 1]
    return paired_cross, paired_energy, misfit / (points * (stop - first - len(starts)))
