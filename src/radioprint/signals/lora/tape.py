"""The recent samples of a continuous source."""

import numpy as np


class Tape:
    """Keeps at least the last `memory` samples. Positions count from the start of the source."""

    def __init__(self, memory: int) -> None:
        self.stop = 0
        self._memory, self._origin = memory, 0
        self._buffer = np.empty(2 * memory, np.complex64)

    def append(self, iq: np.ndarray) -> None:
        """Take the next samples, no more than `memory` at once."""
        held = self.stop - self._origin
        if held + len(iq) > len(self._buffer):
            self._buffer[: self._memory] = self._buffer[held - self._memory : held]
            self._origin, held = self.stop - self._memory, self._memory
        self._buffer[held : held + len(iq)] = iq
        self.stop += len(iq)

    def cuts(self, firsts: np.ndarray, length: int) -> np.ndarray:
        """A row of `length` samples from each of `firsts` on, with zeros off either end."""
        held, firsts = self._buffer[: self.stop - self._origin], firsts - self._origin
        if firsts.min() >= 0 and firsts.max() + length <= len(held):
            return np.ndarray(
                (len(held) - length + 1, length), held.dtype, held, strides=held.strides * 2
            )[firsts]
        cuts = np.zeros((len(firsts), length), np.complex64)
        for cut, first in zip(cuts, firsts.tolist(), strict=True):
            part = held[max(first, 0) : max(first + length, 0)]
            cut[max(-first, 0) :][: len(part)] = part
        return cuts
