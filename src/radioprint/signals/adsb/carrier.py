"""A frame's carrier offset, and its samples on a grid that is aligned with its chips."""

import cmath
import math

import numpy as np
from numba import njit

_LAGS_CHIPS = (2, 8, 32)
_LEAST_COHERENCE = 0.55


@njit(cache=True, nogil=True, fastmath=True)
def inner(first: np.ndarray, second: np.ndarray) -> complex:
    """The sum of ``conj(first) * second``, for complex64."""
    real = imag = np.float32(0)
    for index in range(len(first)):
        a, b = first[index], second[index]
        real += a.real * b.real + a.imag * b.imag
        imag += a.real * b.imag - a.imag * b.real
    return complex(real, imag)


@njit(cache=True, nogil=True, fastmath=True)
def find_carrier(iq: np.ndarray, start: float, chip: float, on: np.ndarray) -> tuple[float, bool]:
    """The carrier in radians a sample, and whether its phase holds from pulse to pulse.

    Neighbouring samples give a rough value, which ever longer lags refine if the phase holds.
    """
    pulses, size = np.zeros(len(iq), np.complex64), np.zeros(len(iq), np.complex64)
    for index in range(max(math.ceil(start), 0), min(int(start + len(on) * chip), len(iq))):
        sample = iq[index] * on[int((index - start) / chip)]
        pulses[index], size[index] = sample, math.sqrt(sample.real**2 + sample.imag**2)
    near = max(int(chip / 4), 1)
    rough = turn = cmath.phase(inner(pulses[:-near], pulses[near:])) / near
    for lag_chips in _LAGS_CHIPS:
        lag = round(lag_chips * chip)
        product = inner(pulses[:-lag], pulses[lag:])
        if lag_chips == 8 and abs(product) < _LEAST_COHERENCE * inner(size[:-lag], size[lag:]).real:
            return rough, False
        turn += cmath.phase(product * cmath.exp(-1j * turn * lag)) / lag
    return turn, True


@njit(cache=True, nogil=True, fastmath=True)
def spin(values: np.ndarray, turn: float) -> None:
    """Turn each value `turn` radians further than the one before."""
    step, phasor = cmath.exp(1j * turn), 1 + 0j
    for index in range(len(values)):
        values[index] *= phasor
        phasor *= step


@njit(cache=True, nogil=True, fastmath=True)
def sample_chips(
    iq: np.ndarray, start: float, chip: float, bank: np.ndarray, grid: np.ndarray
) -> None:
    """Fill `grid` (points, chips) with low-passed values, the first chip starting at `start`."""
    points, (phases, taps) = len(grid), bank.shape
    for point in range(points):
        for place in range(grid.shape[1]):
            time = start + (place + (point + 0.5) / points) * chip
            whole = int(time)
            weights, near = bank[int((time - whole) * phases)], iq[whole + 1 - taps // 2 :]
            real = imag = np.float32(0)
            for tap in range(taps):
                real += weights[tap] * near[tap].real
                imag += weights[tap] * near[tap].imag
            grid[point, place] = complex(real, imag)
