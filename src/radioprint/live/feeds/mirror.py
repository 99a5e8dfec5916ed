"""Noticing that a stream's I and Q are swapped."""

import numpy as np

from radioprint.recordings import swapped
from radioprint.signals import Bursts, FrontEnd, Scanner, Tuning, warn_of_swap

_MOST_SAMPLES = 1 << 27  # searching twice costs twice as much
_LEAST_BURSTS = 3


class MirrorCheck:
    """Until a first usable burst is found, searches the mirror image too."""

    def __init__(self, name: str, front_end: FrontEnd, tuning: Tuning) -> None:
        self._name = name
        self._scanner: Scanner | None = Scanner(front_end, tuning)
        self._samples = self._mirrored = 0

    def hear(self, iq: np.ndarray, found: Bursts) -> None:
        """Take the next samples, and the bursts that they completed."""
        if self._scanner is None or found.usable.any() or self._samples > _MOST_SAMPLES:
            self._scanner = None
            return
        self._samples += len(iq)
        self._mirrored += int(self._scanner.feed(swapped(iq)).usable.sum())
        if self._mirrored >= _LEAST_BURSTS:
            warn_of_swap(self._name)
            self._scanner = None
