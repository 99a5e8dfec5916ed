"""Telling whether one burst hit a converter's rails."""

import numpy as np

from radioprint.dsp.compiled import compiled

_FEWEST_STEPS = 100
"""The rails of the coarsest converter, of 8 bits, lie 127 steps from zero."""
_FEWEST_TIES = 3


@compiled
def is_clipped(iq: np.ndarray) -> bool:
    """Whether contiguous complex64 samples pile up on their highest or lowest I or Q, at any scale.

    A faint burst in few bits has equal peaks too, but not so many steps from zero.
    """
    values = iq.view(np.float32)
    ties, reach = 0, np.float32(0)
    for part in range(min(2, len(values))):
        low = high = values[part]
        for index in range(len(iq)):
            low, high = min(low, values[2 * index + part]), max(high, values[2 * index + part])
        for rail in (low, high):
            equal = -1
            for index in range(len(iq)):
                equal += values[2 * index + part] == rail
            if equal and low < high:
                ties, reach = ties + equal, max(reach, abs(rail))
    if ties < _FEWEST_TIES:
        return False
    for index in range(2, len(values)):
        if 0 < _FEWEST_STEPS * abs(values[index] - values[index - 2]) < reach:
            return True
    return False
