"""From a live source's chunks to measured bursts."""

import numpy as np

from radioprint.live.backlog import Chunk
from radioprint.recordings import Recording
from radioprint.recordings.sample_types import sample_type
from radioprint.signals import Bursts, ClippingWatch, FrontEnd, Run, Scanner, located, tuning_of


class Finder:
    """Searches each unbroken stretch on its own, so that no burst is pieced together over a gap.

    `stream` says how the samples are taken, and holds none itself.
    """

    def __init__(self, front_end: FrontEnd, stream: Recording, settling_s: float) -> None:
        self.front_end = front_end
        self._stream = stream
        self._tuning = tuning_of(stream, front_end)
        self._sample_type = sample_type(stream.sample_type)
        self._settling = round(settling_s * self._tuning.sample_rate_hz)
        self._scanner = Scanner(front_end, self._tuning)
        self._clipping = ClippingWatch()
        self._latest: Chunk | None = None
        self._stretch_start = self._settled_from = 0
        self._latest_time = 0.0

    def feed(self, chunk: Chunk) -> Bursts:
        """Return the bursts that `chunk` completes."""
        found = []
        if self._latest is None or not chunk.follows(self._latest):
            found.append(self.finish())
            self._stretch_start = chunk.start
        if self._latest is None or chunk.connection != self._latest.connection:
            self._settled_from = chunk.start + self._settling
        self._latest = chunk
        iq = self._sample_type.decode(chunk.data)
        self._clipping.check(iq, self._stream.file)
        return Bursts.join([*found, self._located(self._scanner.feed(iq))])

    def finish(self) -> Bursts:
        """End the stretch, and return the bursts that were waiting for more of it."""
        bursts = self._located(self._scanner.finish())
        self._scanner = Scanner(self.front_end, self._tuning)
        return bursts

    def _located(self, bursts: Bursts) -> Bursts:
        if self._latest is None or not len(bursts):
            return bursts
        bursts = bursts.shifted(self._stretch_start)
        bursts = bursts[bursts.start >= self._settled_from]
        rate_hz = self._tuning.sample_rate_hz
        source = Run(self._stream, rate_hz, self._stream.file, [None] * len(bursts))
        bursts = located(bursts, [source])
        time = self._latest.epoch + bursts.start / rate_hz
        # A replay outruns the clock, which would otherwise seem to go backwards.
        time = np.maximum(time, self._latest_time)
        self._latest_time = time.max(initial=self._latest_time)
        return bursts.with_origin(time=time)
