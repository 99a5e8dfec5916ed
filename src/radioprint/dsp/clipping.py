"""Telling whether one burst hit a converter's rails."""

import numpy as np

from radioprint.dsp.compiled import compiled

_FEWEST_STEPS = 100
"""The rails of the coarsest converter, of 8 bits, lie 127 steps from zero."""
_FEWEST_TIES = 3


@compiled
def is_clipped(iq: np.ndarray) -> bool:
    """Whether contiguous complex64 samples pile up on their highest or lowest I or Q, at any scale.

    A burst in few bits has equal peaks too, but near zero, or with more samples just below them.
    """
    values = iq.view(np.float32)
    in_phase, quadrature = values[0::2], values[1::2]
    i_rails, q_rails = _extremes(in_phase), _extremes(quadrature)
    if i_rails[0][1] + i_rails[1][1] + q_rails[0][1] + q_rails[1][1] < _FEWEST_TIES:
        return False
    step, ties = _least_step(values), 0
    for part, rails in ((in_phase, i_rails), (quadrature, q_rails)):
        for rail, tied in rails:
            if tied and abs(rail) > _FEWEST_STEPS * step and rails[0][0] < rails[1][0]:
                below = -tied - 1
                for value in part:
                    below += abs(value - rail) < 2.5 * step
                ties += tied * (tied >= below)
    return ties >= _FEWEST_TIES


@compiled
def _extremes(values: np.ndarray) -> tuple[tuple[float, int], tuple[float, int]]:
    """The lowest and the highest value, each with how often it comes again."""
    low, high, lows, highs = 1e38, -1e38, 0, 0
    for index in range(len(values)):
        value = values[index]
        if value <= low:
            low, lows = value, (lows + 1) * (value == low)
        if value >= high:
            high, highs = value, (highs + 1) * (value == high)
    return (low, lows), (high, highs)


@compiled
def _least_step(values: np.ndarray) -> np.float32:
    least = np.float32(1e30)
    for index in range(len(values) - 2):
        change = abs(values[index + 2] - values[index])
        least = min(least, change if change > 0 else np.float32(1e30))
    return least
