"""A frame's carrier offset, and its samples on a grid that is aligned with its chips."""

import cmath
import math

import numpy as np

from radioprint.dsp.compiled import compiled

_LEAST_COHERENCE = 0.55


@compiled
def cut_out(iq: np.ndarray, origin: int, length: int, dc: complex) -> np.ndarray:
    """Samples less the DC, with silence where there are none."""
    cut = np.zeros(length, np.complex64)
    for index in range(max(-origin, 0), min(length, len(iq) - origin)):
        cut[index] = iq[origin + index] - dc
    return cut


@compiled
def inner(first: np.ndarray, second: np.ndarray) -> complex:
    """The sum of ``conj(first) * second``, for complex64."""
    real = imag = np.float32(0)
    for index in range(len(first)):
        a, b = first[index], second[index]
        real += a.real * b.real + a.imag * b.imag
        imag += a.real * b.imag - a.imag * b.real
    return complex(real, imag)


@compiled
def find_carrier(iq: np.ndarray, start: float, chip: float, on: np.ndarray) -> tuple[float, bool]:
    """The carrier in radians a sample, and whether its phase holds from pulse to pulse.

    Lags within a pulse give a rough value, which ever longer lags refine if the phase holds.
    """
    pulses, size = np.zeros(len(iq), np.complex64), np.zeros(len(iq), np.complex64)
    for index in range(int(start) + 1, int(start + len(on) * chip)):
        sample = iq[index] * on[int((index - start) / chip)]
        pulses[index], size[index] = sample, math.sqrt(sample.real**2 + sample.imag**2)
    rough = _refine(pulses, _refine(pulses, 0.0, 1), max(int(chip / 2), 1))
    lag = round(8 * chip)
    agreement = abs(inner(pulses[:-lag], pulses[lag:]))
    if agreement < _LEAST_COHERENCE * inner(size[:-lag], size[lag:]).real:
        return rough, False
    turn = rough
    for chips in (2, 8, 32):
        turn = _refine(pulses, turn, round(chips * chip))
    return turn, True


@compiled
def _refine(pulses: np.ndarray, turn: float, lag: int) -> float:
    product = inner(pulses[:-lag], pulses[lag:]) * cmath.exp(-1j * turn * lag)
    return turn + math.atan2(product.imag, product.real) / lag


@compiled
def spin(values: np.ndarray, turn: float) -> None:
    """Turn each value `turn` radians further than the one before."""
    step, phasor = cmath.exp(1j * turn), 1 + 0j
    for index in range(len(values)):
        values[index] *= phasor
        phasor *= step


@compiled
def in_phase(cut: np.ndarray, start: float, chip: float, chips: int) -> np.ndarray:
    """An envelope that keeps its sign: the part of `cut` along the carrier. Spins `cut`."""
    turn, _ = find_carrier(cut, start, chip, np.ones(chips, np.float32))
    spin(cut, -turn)
    total = 1e-30 + 0j
    for index in range(int(start), int(start + chips * chip)):
        total += cut[index]
    envelope, turned_back = np.empty(len(cut), np.float32), total.conjugate() * (1 / abs(total))
    for index in range(len(cut)):
        envelope[index] = (cut[index] * turned_back).real
    return envelope


@compiled
def sample_chips(
    iq: np.ndarray, start: float, chip: float, bank: np.ndarray, grid: np.ndarray
) -> None:
    """Fill `grid` (points, chips) with low-passed values; the first chip begins at `start`."""
    points, (phases, taps) = len(grid), bank.shape
    for point in range(points):
        for place in range(grid.shape[1]):
            time = start + (place + (point + 0.5) / points) * chip
            first, phase = np.uint64(time + 1 - taps // 2), np.uint64((time - int(time)) * phases)
            real = imag = np.float32(0)
            for tap in range(np.uint64(taps)):
                real += bank[phase, tap] * iq[first + tap].real
                imag += bank[phase, tap] * iq[first + tap].imag
            grid[point, place] = complex(real, imag)
