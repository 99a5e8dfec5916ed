"""From a live source's chunks to verdicts and alerts, under a gallery that may change."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from radioprint.gallery import Verdicts
from radioprint.gallery.clock import LiveClock
from radioprint.gallery.judge import Judge
from radioprint.gallery.store import State
from radioprint.live.alerts import Alert, Monitor
from radioprint.live.backlog import Chunk
from radioprint.live.finder import Finder
from radioprint.live.status import Status
from radioprint.recordings import Recording
from radioprint.signals import Bursts
from radioprint.table import text_column

logger = logging.getLogger(__name__)

Output = Verdicts | Alert


class Analysis:
    """Each alert comes straight after the verdicts up to the burst that settled it."""

    def __init__(
        self,
        state: State,
        stream: Recording,
        settling_s: float,
        *,
        pool: int,
        claim: str | None,
        reference: str | None,
    ) -> None:
        assert state.model is not None
        self.state, self._current = state, (state.model, state.method)
        self._stream, self._settling_s = stream, settling_s
        self._pool, self._claim, self._reference = pool, claim, reference
        self._monitor, self._status = Monitor(*self._current), Status()
        self._lock = threading.Lock()  # the page reads from another thread
        self._begin()

    def feed(self, chunk: Chunk) -> Iterator[Output]:
        """Judge the bursts that `chunk` completes."""
        yield from self._judge(self._finder.feed(chunk))

    def finish(self) -> Iterator[Output]:
        """Judge the bursts and pools that were waiting for more samples."""
        yield from self._judge(self._finder.finish())
        if len(verdicts := self._pooled_judge.finish()):
            yield verdicts

    def change_gallery(self, state: State) -> Iterator[Output]:
        """Go on under the gallery's new contents."""
        retrained = state.front_end != self.state.front_end
        if retrained:
            yield from self.finish()
        names = list(state.model.names) if state.model else []
        with self._lock:
            self.state = state
            self._status.keep_only(names)
            if state.model:
                self._current = state.model, state.method
                self._monitor.change_gallery(*self._current)
        if retrained:
            self._begin()
        logger.info("the gallery has changed, and now holds %d devices", len(names))
        identities = state.model.identities if state.model else {}
        for option, name in (("--claim", self._claim), ("--reference", self._reference)):
            if name is not None and name not in names and name not in identities:
                logger.warning("%s %s has no effect until it is enrolled again", option, name)

    def report(self) -> dict[str, Any]:
        """The devices, strangers and alerts so far."""
        with self._lock:
            return self._status.report(self.state.model, self._monitor, time.time())

    def _begin(self) -> None:
        front_end, claim = self.state.front_end, self._claim
        self._finder = Finder(front_end, self._stream, self._settling_s)
        self._clock = LiveClock(self._reference)
        # Alerts need every burst's own verdict, whatever the size of the pools that are reported.
        self._single_judge = Judge(front_end, lambda: self._current, claim=claim)
        self._pooled_judge = Judge(
            front_end, lambda: self._current, claim=claim, pool=self._pool, live=True
        )

    def _judge(self, bursts: Bursts) -> Iterator[Output]:
        if not len(bursts):
            return
        if self.state.model is None:
            bursts = replace(bursts, skipped=text_column(len(bursts), "the gallery is empty"))
        else:
            bursts = self._clock.follow(self.state.model, bursts)
        singles = self._single_judge.feed(bursts)
        with self._lock:
            findings = self._monitor.feed(singles)
            self._status.add(singles, findings)
        first = 0
        for last in sorted({*findings.alerts, len(bursts) - 1}):
            rows, first = slice(first, last + 1), last + 1
            verdicts = singles[rows] if self._pool == 1 else self._pooled_judge.feed(bursts[rows])
            if len(verdicts):
                yield verdicts
            if last in findings.alerts:
                yield findings.alerts[last]
