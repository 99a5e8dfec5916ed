"""From a feed's bursts to verdicts and alerts, under a gallery that may change."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from radioprint.errors import RadioprintError
from radioprint.gallery import Contents
from radioprint.identification import Alert, Identifier, Learner, Step
from radioprint.live.feeds import Feed
from radioprint.live.reloading import Reloader
from radioprint.live.sinks import Batch
from radioprint.signals import Bursts

logger = logging.getLogger(__name__)

_LEARNING_BURSTS = 64
"""What is learned takes effect within so many bursts, however large the feed's batches."""


class Analysis:
    """Runs the identifier, and the learner if one is asked for. `options` are the identifier's."""

    def __init__(
        self, feed: Feed, reloader: Reloader, *, learn: bool, expiry_s: float | None, **options: Any
    ) -> None:
        self.names: dict[str, str] = {}
        """By device ID; replaced, never changed."""
        self._feed, self._reloader = feed, reloader
        self._learn, self._expiry_s, self._options = learn, expiry_s, options
        self._contents: Contents | None = None
        self._identifier: Identifier | None = None
        self._learner: Learner | None = None
        self._recalled: Mapping[str, bytes] = {}
        self._lock = threading.Lock()  # the page reads from another thread
        reloader.check = feed.check
        self._begin()

    def batches(self, stopping: threading.Event) -> Iterator[Batch | None]:
        """Until the feed ends, with None in quiet moments."""
        for bursts in self._feed.batches(stopping):
            self._begin()
            yield from self._identify(bursts) if bursts else [None]
            yield from self._follow_gallery()
        yield from self._finish(self._learner.finish() if self._learner else [])
        if self._learner:
            yield from self._follow_learning()
            yield None

    def concerns(self) -> tuple[list[dict[str, Any]], list[str]]:
        """The strangers and impostors that were reported, and the devices that are drifting."""
        with self._lock:
            if self._identifier is None:
                return [], []
            return self._identifier.strangers(), list(self._identifier.drifting)

    def snapshots(self) -> dict[str, bytes]:
        """The state that a later watch needs to go on from here."""
        return {name: part.snapshot() for name, part in self._parts().items()}

    def restore(self, snapshots: Mapping[str, bytes]) -> None:
        """Go on from an earlier watch's `snapshots`."""
        self._recalled = snapshots
        for name, part in self._parts().items():
            try:
                if name in snapshots:
                    part.restore(snapshots[name])
            except (RadioprintError, ValueError) as error:
                logger.warning("the history's %s cannot be used (%s); starting afresh", name, error)

    def _parts(self) -> dict[str, Identifier | Learner]:
        parts = {"tracks": self._identifier, "learning": self._learner}
        return {name: part for name, part in parts.items() if part is not None}

    def _begin(self) -> None:
        """As soon as there is a front end, which a stream with no gallery has yet to settle."""
        if self._identifier or (front_end := self._feed.front_end) is None:
            return
        contents = self._reloader.contents or Contents.empty(front_end)
        with self._lock:
            self._identifier = Identifier(contents, alerts=True, **self._options)
            if self._learn:
                self._learner = Learner(self._reloader.path, front_end, self._expiry_s)
            self.restore(self._recalled)
        self._take(contents)

    def _identify(self, bursts: Bursts) -> Iterator[Batch]:
        assert self._identifier
        size = _LEARNING_BURSTS if self._learner else len(bursts)
        for first in range(0, len(bursts), size):
            part = bursts[first : first + size] if size < len(bursts) else bursts
            with self._lock:
                step = self._identifier.feed(part)
            yield self._batch(part, step, self._learner.feed(part, step) if self._learner else [])
            if self._learner:
                yield from self._follow_learning()

    def _finish(self, learned: Sequence[Alert] = ()) -> Iterator[Batch]:
        if self._identifier and self._contents:
            with self._lock:
                step = self._identifier.finish()
            yield self._batch(self._contents.front_end.unusable(0), step, learned)

    def _batch(self, bursts: Bursts, step: Step, learned: Sequence[Alert]) -> Batch:
        return Batch(bursts, step.singles, [*step.outputs, *learned], self._feed.now())

    def _follow_learning(self) -> Iterator[Batch]:
        """Within a feed's batch, whose other bursts only the same front end can take."""
        self._reloader.catch_up()
        latest, former = self._reloader.contents, self._contents
        if latest and former and latest.front_end == former.front_end:
            yield from self._change_to(latest)

    def _follow_gallery(self) -> Iterator[Batch]:
        latest = self._reloader.contents
        if latest is None or latest is self._contents:
            return
        is_retrained = latest.front_end != self._feed.front_end
        if is_retrained and (last := self._feed.change(latest.front_end)):
            yield from self._identify(last)
        self._begin()
        yield from self._change_to(latest)
        if not self._learner:
            logger.info("the gallery has changed, and now holds %d devices", len(self.names))

    def _change_to(self, latest: Contents) -> Iterator[Batch]:
        former = self._contents
        if not (self._identifier and former) or latest is former:
            return
        if latest.signature != former.signature:
            yield from self._finish()  # an open pool cannot mix two kinds of vector
        with self._lock:
            self._identifier.change_gallery(latest)
        if self._learner and latest.front_end != former.front_end:
            self._learner = Learner(self._reloader.path, latest.front_end, self._expiry_s)
        self._take(latest)

    def _take(self, contents: Contents) -> None:
        self._contents, model = contents, contents.model
        self.names = dict(zip(model.ids, model.names, strict=True)) if model else {}
