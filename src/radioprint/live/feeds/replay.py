"""Recordings and logs, at full speed under their own times."""

import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from radioprint.errors import InputError
from radioprint.live.feeds.feed import Feed
from radioprint.live.reader import Health
from radioprint.recordings import Recording
from radioprint.signals import Bursts, FrontEnd, Reading, tuning_of


class Replay(Feed):
    """Reads as `identify` does, but takes dated recordings in the order of their times."""

    front_end: FrontEnd

    def __init__(
        self,
        source: str | Recording,
        reading: Reading,
        front_end: FrontEnd | None,
        with_samples: bool,
        dated: bool,
    ) -> None:
        """If `dated`, a recording that has no time of its own is dated as a stream would be."""
        self.name = source if isinstance(source, str) else source.file
        self._recordings = reading.recordings(source)
        if all(each.start_time is not None for each in self._recordings):
            self._recordings.sort(key=lambda each: each.start_time or 0.0)
        self.front_end = front_end or reading.new_front_end(self._recordings)
        self._tuning = tuning_of(self._recordings[0], self.front_end)
        if dated:
            self._recordings = list(self._dated())
        self._reading, self._with_samples = reading, with_samples
        self._health = Health("receiving")
        self._latest: float | None = None

    def batches(self, stopping: threading.Event) -> Iterator[Bursts | None]:
        try:
            for bursts in self._reading.bursts(
                self._recordings, self.front_end, with_samples=self._with_samples
            ):
                if np.isfinite(latest := bursts.origin.time[-1]):
                    self._latest = float(latest)
                yield bursts
                if stopping.is_set():
                    return
            self._health.samples = sum(each.sample_count for each in self._recordings)
        finally:
            self._health.state = "ended"

    def check(self, front_end: FrontEnd) -> None:
        if front_end != self.front_end:
            raise InputError("the gallery was retrained during the replay")

    def health(self) -> dict[str, Any]:
        rate_hz = None if self.front_end.reads_logs else self._tuning.sample_rate_hz
        tuning = {"sample_rate_hz": rate_hz, "frequency_hz": self._tuning.frequency_hz}
        return {"name": self.name, **tuning, **asdict(self._health), "backlog_s": 0.0}

    def now(self) -> float:
        return super().now() if self._latest is None else self._latest

    def extent(self) -> str:
        return self.name

    def why_nothing(self) -> None:
        """The reader has said it."""

    def _dated(self) -> Iterator[Recording]:
        clock = time.time()
        for each in self._recordings:
            yield replace(each, start_time=clock) if each.start_time is None else each
            clock += each.sample_count / tuning_of(each, self.front_end).sample_rate_hz
