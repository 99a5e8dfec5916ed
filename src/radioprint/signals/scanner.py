"""Feeding a search from samples that arrive in pieces of any size."""

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd, Tuning


class Scanner:
    """Finds the bursts of one continuous source in flat memory, the same for any chunk size."""

    def __init__(self, front_end: FrontEnd, tuning: Tuning) -> None:
        self._front_end = front_end
        self._search = front_end.search(tuning)
        self._pieces: list[np.ndarray] = []
        self._held_from = 0
        self._received = 0
        self._searched = 0

    def feed(self, iq: np.ndarray) -> Bursts:
        """Take the next finite complex64 samples; return the bursts that are now complete."""
        self._pieces.append(iq)
        self._received += len(iq)
        return self._search_until(self._received - self._search.after - self._search.block + 1)

    def finish(self) -> Bursts:
        """Return the bursts that were waiting for samples that will not come."""
        return self._search_until(self._received)

    def _search_until(self, limit: int) -> Bursts:
        found = [self._front_end.unusable(0)]
        if self._searched >= limit:
            return found[0]
        search = self._search
        held = np.concatenate(self._pieces)
        while self._searched < limit:
            begin = max(self._searched - search.before, 0)
            stop = min(self._searched + search.block, self._received)
            view = held[begin - self._held_from : stop + search.after - self._held_from]
            found.append(search.find(view, self._searched - begin, stop - begin).shifted(begin))
            self._searched = stop
        keep_from = max(self._searched - search.before, 0)
        self._pieces = [held[keep_from - self._held_from :]]
        self._held_from = keep_from
        return Bursts.join(found)
