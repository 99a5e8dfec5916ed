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
    step, ties = np.float32(0), 0
    for part in range(min(2, len(values))):
        low = high = values[part]
        for index in range(len(iq)):
            low, high = min(low, values[2 * index + part]), max(high, values[2 * index + part])
        for rail in (low, high):
            on_rail = _count_near(values, part, rail, np.float32(0))
            if on_rail == 1 or low == high:
                continue
            step = step or _least_step(values)
            below = _count_near(values, part, rail, np.float32(2.5) * step) - on_rail
            if on_rail > below and abs(rail) > _FEWEST_STEPS * step:
                ties += on_rail - 1
    return ties >= _FEWEST_TIES


@compiled
def _count_near(values: np.ndarray, part: int, level: np.float32, within: np.float32) -> int:
    count = 0
    for index in range(len(values)):
        count += (abs(values[index] - level) <= within) & (index & 1 == part)
    return count


@compiled
def _least_step(values: np.ndarray) -> np.float32:
    least = np.float32(1e30)
    for index in range(len(values) - 2):
        change = abs(values[index + 2] - values[index])
        if 0 < change < least:
            least = change
    return least
