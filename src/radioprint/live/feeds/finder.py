"""From a stream's chunks to measured bursts."""

from collections import deque
from dataclasses import replace

import numpy as np

from radioprint.live.backlog import Chunk
from radioprint.live.feeds.held import Decode, HeldSamples
from radioprint.live.feeds.mirror import MirrorCheck
from radioprint.recordings import Recording
from radioprint.signals import (
    Bursts,
    ClippingWatch,
    FrontEnd,
    Run,
    Scanner,
    Stretch,
    cut_out,
    located,
    tuning_of,
)
from radioprint.table import object_column

_MOST_HELD = 1 << 24
_MOST_EPOCHS = 64


class Finder:
    """Searches each unbroken stretch on its own, so that no burst is pieced together over a gap.

    `stream` says how the samples are taken, and holds none itself. With `held`, bursts come with
    their samples.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        stream: Recording,
        settling_s: float,
        decode: Decode,
        held: HeldSamples | None,
    ) -> None:
        self._front_end, self._stream, self._decode, self._held = front_end, stream, decode, held
        self._tuning = tuning_of(stream, front_end)
        self._settling = round(settling_s * self._tuning.sample_rate_hz)
        self._scanner = Scanner(front_end, self._tuning)
        search = front_end.search(self._tuning)
        longest = min(front_end.longest_cut(self._tuning), _MOST_HELD)
        self._reach = longest + search.before + search.block + search.after
        self._clipping = ClippingWatch()
        self._latest: Chunk | None = None
        self._stretch_start = self._settled_from = 0
        self._epochs: deque[tuple[int, float]] = deque(maxlen=_MOST_EPOCHS)
        self._latest_time = -np.inf
        self._mirror = MirrorCheck(stream.file, front_end, self._tuning)

    def feed(self, chunk: Chunk) -> Bursts:
        """Return the bursts that `chunk` completes."""
        found = []
        if self._latest is None or not chunk.follows(self._latest):
            found.append(self.finish())
            self._stretch_start = chunk.start
        if self._latest is None or chunk.connection != self._latest.connection:
            self._settled_from = chunk.start + self._settling
        if self._latest is None or chunk.epoch != self._latest.epoch:
            self._epochs.append((chunk.start, chunk.epoch))
        self._latest = chunk
        if self._held:
            self._held.let_go(chunk.start - self._reach)
            self._held.chunks.append(chunk)
        iq = self._decode(chunk.data)
        self._clipping.check(iq, self._stream.file)
        bursts = self._scanner.feed(iq)
        self._mirror.hear(iq, bursts)
        return Bursts.join([*found, self._located(bursts)])

    def finish(self) -> Bursts:
        """End the stretch, and return the bursts that were waiting for more of it."""
        bursts = self._located(self._scanner.finish())
        self._scanner = Scanner(self._front_end, self._tuning)
        return bursts

    def _located(self, bursts: Bursts) -> Bursts:
        if not len(bursts):
            return bursts
        bursts = bursts.shifted(self._stretch_start)
        bursts = bursts[bursts.start >= self._settled_from]
        rate_hz = self._tuning.sample_rate_hz
        run = Run(self._stream, rate_hz, self._stream.file, [None] * len(bursts))
        return located(bursts, [run], self._cuts(bursts)).with_origin(time=self._times(bursts))

    def _cuts(self, bursts: Bursts) -> np.ndarray | None:
        if not self._held:
            return None
        first, stop = max(self._held.first, self._stretch_start), self._held.shape[0]
        stretch = Stretch(replace(self._stream, samples=self._held), first, stop)
        return object_column(cut_out(bursts, stretch, self._front_end, self._tuning))

    def _times(self, bursts: Bursts) -> np.ndarray:
        """A burst that was waiting for later samples keeps the epoch of its own."""
        starts, epochs = np.transpose(self._epochs)
        own = np.maximum(np.searchsorted(starts, bursts.start, "right") - 1, 0)
        time = epochs[own] + bursts.start / self._tuning.sample_rate_hz
        time = np.maximum.accumulate(np.append(self._latest_time, time))  # a slew may step back
        self._latest_time = time[-1]
        return time[1:]
