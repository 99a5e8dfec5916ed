"""Least squares of a frame's pulse responses, and of its gain from microsecond to microsecond."""

import cmath
import math

import numpy as np
from numba import njit

from radioprint.signals.adsb.carrier import find_carrier, inner, sample_chips, spin
from radioprint.signals.adsb.mode_s import PREAMBLE_CHIPS, PREAMBLE_PULSES

MARGIN = 8
"""Silent chips on either side of a frame's own."""
_SMOOTHING = 8
_PASSES = 4


@njit(cache=True, nogil=True, fastmath=True)
def fit_frames(iq, offsets, row_length, frames, chip, bank, probes, reach, fits):
    for index in range(len(frames)):
        _fit_frame(
            iq[offsets[index] : offsets[index] + row_length],
            frames[index],
            chip,
            bank,
            probes,
            reach,
            fits[index],
        )


@njit(cache=True, nogil=True, fastmath=True)
def _fit_frame(iq, frame, chip, bank, probes, reach, fit):
    chips = PREAMBLE_CHIPS + 2 * frame.count + 2 * MARGIN
    on = np.zeros(chips, np.float32)
    for pulse in PREAMBLE_PULSES:
        on[MARGIN + pulse] = 1
    for bit in range(frame.count):
        on[MARGIN + PREAMBLE_CHIPS + 2 * bit + 1 - frame.bits[bit]] = 1

    taps = bank.shape[1]
    origin = math.floor(frame.start - (MARGIN + 2) * chip) - taps
    cut = np.zeros(math.ceil((chips + 4) * chip) + 2 * taps + 2, np.complex64)
    for index in range(max(-origin, 0), min(len(cut), len(iq) - origin)):
        cut[index] = iq[origin + index] - frame.dc
    start = frame.start - origin - MARGIN * chip
    turn, coherent = find_carrier(cut, start, chip, on)
    spin(cut, -turn)

    lags, points = probes.shape[1:]
    # The chips that the samples cover, less those that unread bits would reach.
    first = max(MARGIN - 2, math.ceil((-origin - start + taps / 4) / chip))
    stop = min(chips - MARGIN + 2, int((len(iq) - origin - start - taps / 4) / chip))
    if frame.count != 56 and frame.count != 112:
        stop = min(stop, chips - MARGIN - reach)
    grid = np.empty((points, chips), np.complex64)
    trains = np.zeros((3, chips), np.complex64)
    gain = np.empty(chips, np.complex64)
    for place in range(chips):
        trains[2, place] = 1
    spin(trains[2], -turn * chip)
    merge_reach = (lags - 2 * reach - 1) // 2
    layout = np.empty((lags + 1, 2), np.int64)
    for lag in range(lags):
        layout[lag, 0] = lag > 2 * reach
        layout[lag, 1] = lag - reach if lag <= 2 * reach else lag - 2 * reach - 1 - merge_reach
    layout[lags, 0], layout[lags, 1] = 2, 0
    cross, energy = np.empty(chips // 2, np.complex128), np.empty(chips // 2)

    for sweep in range(_PASSES):
        sample_chips(cut, start, chip, bank, grid)
        if sweep == 0:
            _first_gain(grid, on, coherent, gain)
        for place in range(1, chips):
            trains[0, place] = gain[place] * on[place]
            trains[1, place] = trains[0, place] * on[place - 1]
        response, dc = _solve(grid, trains, layout, first, stop, -turn * chip / points)
        misfit = _compare(grid, trains, layout, first, stop, response, dc, cross, energy)
        level = delay = 0j
        for lag in range(lags):
            for point in range(points):
                level += probes[0, lag, point] * response[lag, point]
                delay += probes[1, lag, point] * response[lag, point]
        if level == 0:
            return
        shift = min(max((delay / level).real, -0.3), 0.3)
        if sweep == _PASSES - 1 or (sweep and abs(shift) * points < 0.03):
            break
        start += shift * chip
        _follow(cross, energy, gain)

    power = 0.0
    for slot in range(len(fit.gains)):
        place = MARGIN + 2 * slot
        if energy[place // 2] > 0:
            fit.gains[slot] = (
                gain[place + (on[place] == 0)] * cross[place // 2] / energy[place // 2]
            )
        power += abs(gain[place]) ** 2 / len(fit.gains)
    for lag in range(lags):
        for point in range(points):
            fit.response[lag, point] = response[lag, point] / level
    fit.power, fit.misfit = power * abs(level) ** 2, misfit
    fit.turn, fit.coherent, fit.start = turn, coherent, origin + start + (MARGIN + shift) * chip


@njit(cache=True, nogil=True, fastmath=True)
def _first_gain(grid, on, coherent, gain):
    """Unit phasors: of the nearby pulses if the carrier is coherent, else of each pulse alone."""
    sums = np.zeros(len(on), np.complex128)
    for point in range(len(grid)):
        for place in range(len(on)):
            sums[place] += grid[point, place] * on[place]
    reach = 2 * _SMOOTHING if coherent else 1
    total = 1e-30 + 0j
    for place in range(-reach, len(on)):
        if place + reach < len(on):
            total += sums[place + reach]
        if place > reach:
            total -= sums[place - reach - 1]
        if place >= 0:
            gain[place] = total * (1 / math.sqrt(total.real**2 + total.imag**2 + 1e-60))


@njit(cache=True, nogil=True, fastmath=True)
def _follow(cross, energy, gain):
    """Correct the gain by the moving average of what each microsecond says."""
    total, weight = 1e-30 + 0j, 1e-30
    for slot in range(-_SMOOTHING, len(cross)):
        if slot + _SMOOTHING < len(cross):
            total, weight = total + cross[slot + _SMOOTHING], weight + energy[slot + _SMOOTHING]
        if slot > _SMOOTHING:
            total, weight = (
                total - cross[slot - _SMOOTHING - 1],
                weight - energy[slot - _SMOOTHING - 1],
            )
        if slot >= 0:
            gain[2 * slot] *= total * (1 / weight)
            gain[2 * slot + 1] *= total * (1 / weight)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _column(trains, layout, lag, first, stop):
    return trains[layout[lag, 0], first - layout[lag, 1] : stop - layout[lag, 1]]


@njit(cache=True, nogil=True, fastmath=True)
def _solve(grid, trains, layout, first, stop, dc_turn):
    size, points = len(layout), len(grid)
    system = np.empty((size, size + points), np.complex128)
    for row in range(size):
        column = _column(trains, layout, row, first, stop)
        for other in range(row, size):
            system[row, other] = inner(column, _column(trains, layout, other, first, stop))
        for point in range(points):
            system[row, size + point] = inner(column, grid[point, first:stop])
        system[row, row] += 1e-3
    for pivot in range(size - 1):
        for row in range(pivot + 1, size):
            factor = system[pivot, row].conjugate() * (1 / system[pivot, pivot].real)
            for other in range(row, size + points):
                system[row, other] -= factor * system[pivot, other]
    solution = np.empty((size, points), np.complex128)
    dc = 0j
    for point in range(points):
        dc += (
            system[-1, size + point]
            * cmath.exp(-1j * dc_turn * point)
            / (points * system[-1, size - 1].real)
        )
    for point in range(points):
        solution[-1, point] = dc * cmath.exp(1j * dc_turn * point)
        for row in range(size - 2, -1, -1):
            rest = system[row, size + point]
            for other in range(row + 1, size):
                rest -= system[row, other] * solution[other, point]
            solution[row, point] = rest * (1 / system[row, row].real)
    return solution, dc


@njit(cache=True, nogil=True, fastmath=True)
def _compare(grid, trains, layout, first, stop, response, dc, cross, energy):
    for slot in range(len(cross)):
        cross[slot] = energy[slot] = 0
    misfit = 0.0
    model = np.empty(stop - first, np.complex64)
    for point in range(len(grid)):
        for index in range(len(model)):
            model[index] = 0
        for lag in range(len(layout) - 1):
            column, weight = (
                _column(trains, layout, lag, first, stop),
                np.complex64(response[lag, point]),
            )
            for index in range(len(model)):
                model[index] += weight * column[index]
        for place in range(first, stop):
            heard = grid[point, place] - response[-1, point] * trains[2, place]
            expected = model[place - first]
            cross[place // 2] += heard * expected.conjugate()
            energy[place // 2] += expected.real**2 + expected.imag**2
            misfit += (heard - expected).real ** 2 + (heard - expected).imag ** 2
    return misfit / (len(grid) * (stop - first - len(layout)))
