"""Fitting decoded frames: timing, pulse responses and gain, each in turn until they agree."""

import math

import numpy as np

from radioprint.dsp.clipping import is_clipped
from radioprint.dsp.compiled import compiled
from radioprint.signals.adsb.carrier import cut_out, find_carrier, sample_chips, spin
from radioprint.signals.adsb.demodulator import pulse_chip
from radioprint.signals.adsb.least_squares import compare, design, solve
from radioprint.signals.adsb.mode_s import (
    LONG_BITS,
    LONG_CHIPS,
    PREAMBLE_CHIPS,
    PREAMBLE_PULSES,
    SHORT_BITS,
)

FIT = np.dtype(
    [
        ("start", np.float64),  # in samples
        ("turn", np.float64),  # of the carrier, in radians a sample
        ("power", np.float64),  # of a pulse
        ("misfit", np.float64),  # the power that the fit leaves, within the model's band
        ("coherent", np.bool_),
        ("clipped", np.bool_),
        ("gains", np.complex64, LONG_CHIPS // 2),  # one a microsecond, with `turn` taken out
    ],
    align=True,
)

_LEAD = 2
"""Silent chips that are fitted on either side of a frame."""
_SMOOTHING_US = 8
_MOST_PASSES = 5
"""A run of merged pulses first looks like a change of gain; each pass undoes more of that."""
_LONGEST_STEP_CHIPS = 0.3
_SETTLED_POINTS = 0.03


@compiled
def fit_frames(
    iq: np.ndarray,
    rows: np.ndarray,
    frames: np.ndarray,
    chip: float,
    bank: np.ndarray,
    probes: np.ndarray,
    reach: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A `FIT` and a response of unit gain for each frame, which lies in its row of `iq`.

    `chip` is in samples; `bank`, `probes` and `reach` come from the pulse model.
    """
    fits = np.zeros(len(frames), FIT)
    responses = np.zeros((len(frames), probes.shape[1], probes.shape[2]), np.complex128)
    for index in range(len(frames)):
        frame, fit = frames[index], fits[index]
        on = _chips_to_fit(frame.bits[: frame.count], reach)
        spare = math.ceil(2 * chip) + bank.shape[1]
        origin = math.floor(frame.start - _LEAD * chip) - spare
        cut = cut_out(iq[rows[index]], origin, math.ceil(len(on) * chip) + 2 * spare, frame.dc)
        fit.clipped = is_clipped(iq[rows[index]][max(origin, 0) : origin + len(cut)])
        fit.start = frame.start - _LEAD * chip - origin
        fit.turn, fit.coherent = find_carrier(cut, fit.start, chip, on)
        spin(cut, -fit.turn)
        span = _within_cut(frame, iq.shape[1], chip, len(on))
        _fit_pulses(cut, on, span, chip, bank, probes, reach, fit, responses[index])
        fit.start += origin + _LEAD * chip
    return fits, responses


@compiled
def _chips_to_fit(bits: np.ndarray, reach: int) -> np.ndarray:
    """1 where a chip is on. A frame that was cut short ends before unread bits can reach it."""
    on = np.zeros(PREAMBLE_CHIPS + 2 * len(bits) + 2 * _LEAD, np.float32)
    for pulse in range(len(PREAMBLE_PULSES) + len(bits)):
        on[_LEAD + pulse_chip(bits, pulse)] = 1
    is_whole = len(bits) == SHORT_BITS or len(bits) == LONG_BITS
    return on if is_whole else on[: len(on) - _LEAD - 2 * (reach // 2)]


@compiled
def _within_cut(frame: np.record, samples: int, chip: float, chips: int) -> tuple[int, int]:
    """Which of `chips` to fit: not a first or last pulse whose edge the cut has lost."""
    end = frame.start + (PREAMBLE_CHIPS + 2 * frame.count) * chip
    first = _LEAD + 2 if frame.start < chip / 4 else 0
    return first, chips - _LEAD - 2 if end > samples - 1 - chip / 4 else chips


@compiled
def _fit_pulses(
    cut: np.ndarray,
    on: np.ndarray,
    span: tuple[int, int],
    chip: float,
    bank: np.ndarray,
    probes: np.ndarray,
    reach: int,
    fit: np.record,
    response: np.ndarray,
) -> None:
    lags, points = response.shape
    grid, dc_turn = np.empty((points, len(on)), np.complex64), -fit.turn * chip
    sample_chips(cut, fit.start, chip, bank, grid)
    gain = _first_gain(grid, on, 2 * _SMOOTHING_US if fit.coherent else 1)
    for done in range(1, _MOST_PASSES + 1):
        trains, starts = design(on, gain, lags, reach, dc_turn)
        weights = solve(grid, trains, starts, span, dc_turn)
        cross, energy, fit.misfit = compare(grid, trains, starts, span, weights)
        level, late_chips = _probe(probes, weights)
        fit.start += late_chips * chip
        is_aligned = done > 1 and abs(late_chips) * points < _SETTLED_POINTS
        # At two points a chip, noise hides what further passes would gain.
        if done == _MOST_PASSES or (is_aligned and points == 2):
            break
        sample_chips(cut, fit.start, chip, bank, grid)
        _correct_gain(gain, cross, energy)

    for lag in range(lags):
        for point in range(points):
            response[lag, point] = weights[lag, point] / level
    for slot in range(_LEAD // 2, len(cross) - _LEAD // 2):
        near = gain[2 * slot + (on[2 * slot] == 0)] * level
        correction = cross[slot] * (1 / energy[slot]) if energy[slot] > 0 else 1 + 0j
        fit.gains[slot - _LEAD // 2] = near * correction
        fit.power += (near.real**2 + near.imag**2) / (len(cross) - _LEAD)


@compiled
def _probe(probes: np.ndarray, weights: np.ndarray) -> tuple[complex, float]:
    """A response's gain, and how many chips late it is."""
    level, delay = 1e-30 + 0j, 0j
    for lag in range(probes.shape[1]):
        for point in range(probes.shape[2]):
            level += probes[0, lag, point] * weights[lag, point]
            delay += probes[1, lag, point] * weights[lag, point]
    return level, min(max((delay / level).real, -_LONGEST_STEP_CHIPS), _LONGEST_STEP_CHIPS)


@compiled
def _first_gain(grid: np.ndarray, on: np.ndarray, reach: int) -> np.ndarray:
    """For each chip, the unit phasor of the pulses within `reach` chips of it."""
    pulses = np.zeros(len(on), np.complex128)
    for point in range(len(grid)):
        for place in range(len(on)):
            pulses[place] += grid[point, place] * on[place]
    gain = _moving_sum(pulses, reach)
    for place in range(len(on)):
        gain[place] *= 1 / math.sqrt(gain[place].real ** 2 + gain[place].imag ** 2 + 1e-200)
    return gain


@compiled
def _correct_gain(gain: np.ndarray, cross: np.ndarray, energy: np.ndarray) -> None:
    heard, fitted = _moving_sum(cross, _SMOOTHING_US), _moving_sum(energy, _SMOOTHING_US)
    for place in range(len(gain)):
        gain[place] *= heard[place // 2] * (1 / max(fitted[place // 2], 1e-200))


@compiled
def _moving_sum(values: np.ndarray, reach: int) -> np.ndarray:
    sums, total = np.empty(len(values), values.dtype), values[0] * 0
    for place in range(-reach, len(values)):
        if place + reach < len(values):
            total += values[place + reach]
        if place > reach:
            total -= values[place - reach - 1]
        if place >= 0:
            sums[place] = total
    return sums
