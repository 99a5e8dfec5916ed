"""Feeding a search from samples that arrive in pieces of any size."""

from dataclasses import replace

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.pipeline.screening import DAMAGE_GAP, NOT_FINITE, blank_damage, join_damage


class Scanner:
    """Finds the bursts of one continuous source in flat memory, the same for any chunk size.

    A stretch of NaN or infinite samples comes back as one skipped burst, which stands in for any
    burst that it touches.
    """

    def __init__(self, front_end: FrontEnd, tuning: Tuning) -> None:
        self._front_end = front_end
        self._search = front_end.search(tuning)
        self._pieces: list[np.ndarray] = []
        self._held_from = 0
        self._received = 0
        self._searched = 0
        self._damage = self._past_damage = np.empty((0, 2), np.int64)

    def feed(self, iq: np.ndarray) -> Bursts:
        """Take the next complex64 samples; return the bursts that are now complete."""
        iq, damage = blank_damage(iq)
        if len(damage):
            self._damage = join_damage(np.concatenate([self._damage, damage + self._received]))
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
        damaged = len(self._damage) or len(self._past_damage)
        return self._with_damage(Bursts.join(found)) if damaged else Bursts.join(found)

    def _with_damage(self, found: Bursts) -> Bursts:
        starts, stops = np.concatenate([self._past_damage, self._damage]).T
        next_damage = np.append(starts, np.inf)[np.searchsorted(stops, found.start, "right")]
        touched = next_damage < found.start + found.length
        starts, stops = self._damage.T
        # A stretch is reported once it cannot grow, and before any burst that follows it.
        settled = (stops + DAMAGE_GAP <= self._searched) | (self._searched == self._received)
        settled |= stops <= found.start[~touched].max(initial=-1)
        # A long burst may be reported only when it ends, so recent damage is kept in mind.
        self._past_damage = np.concatenate([self._past_damage, self._damage[settled]])[-64:]
        self._damage = self._damage[~settled]
        gaps = self._front_end.unusable(int(settled.sum()), NOT_FINITE)
        gaps = replace(gaps, start=starts[settled], length=(stops - starts)[settled])
        return Bursts.merge([found[~touched], gaps])


def scan(iq: np.ndarray, front_end: FrontEnd, tuning: Tuning) -> Bursts:
    """Find the bursts in samples that are all at hand."""
    scanner = Scanner(front_end, tuning)
    return Bursts.join([scanner.feed(iq), scanner.finish()])
