"""`watch`: a source, a gallery, and the sinks that take the results."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from radioprint.api import Gallery
from radioprint.errors import InputError
from radioprint.live.advice import commands
from radioprint.live.analysis import Analysis
from radioprint.live.feeds import Feed, Watchable, open_feed
from radioprint.live.outputs import Outputs
from radioprint.live.quantities import parse_duration
from radioprint.live.reloading import Reloader
from radioprint.live.sinks import Batch, Output, Sink
from radioprint.live.sources import POLL_S
from radioprint.live.status import Status
from radioprint.signals import Reading
from radioprint.text import encodable, iso_time
from radioprint.threads import one_blas_thread

logger = logging.getLogger(__name__)


def watch(
    gallery: Gallery | str | os.PathLike[str],
    source: Watchable,
    *,
    gain: float | None = None,
    stall: float | None = None,
    pool: int = 1,
    claim: str | None = None,
    reference: str | None = None,
    score: str | None = None,
    false_reject: float | None = None,
    false_accept: float | None = None,
    learn: bool = False,
    expire: float | str | None = None,
    stay: bool = False,
    sinks: Sequence[Sink] = (),
    until: threading.Event | None = None,
    **options: Any,
) -> "Watch":
    """Begin watching `source`; iterate over the result for its `Verdicts` and each `Alert`.

    `sinks` are further outputs of your own, and setting `until` stops the watch. The other
    options are the command line's: those of the input, and ``history``, ``evidence``, ``beast``,
    ``mqtt``, ``notify`` and ``serve`` with their own.
    """
    if expire is not None and not learn:
        raise InputError("--expire applies to learned devices; add --learn")
    asked = {each.name for each in fields(Outputs)} & options.keys()
    outputs = Outputs(**{k: v for k in asked if (v := options.pop(k)) is not None})
    if stay and outputs.serve is None:
        raise InputError("--stay keeps the page up; add --serve PORT")
    reading = Reading.of(**options)
    path = Path(gallery.path if isinstance(gallery, Gallery) else gallery)
    reloader = Reloader(path, reading, may_be_absent=learn)
    front_end = reloader.contents.front_end if reloader.contents else None
    feed = open_feed(
        source,
        reading,
        front_end,
        gain_db=gain,
        stall_s=stall,
        with_samples=bool(outputs.evidence),
        dated=learn,
    )
    analysis = Analysis(
        feed,
        reloader,
        learn=learn,
        expiry_s=None if expire is None else parse_duration(expire, "--expire"),
        pool=pool,
        claim=claim,
        reference=reference,
        score=score,
        false_reject=false_reject,
        false_accept=false_accept,
    )
    outputs.check(path, feed.front_end.name if feed.front_end else reading.signal)
    return Watch(feed, reloader, analysis, outputs, sinks, until or threading.Event(), stay)


class Watch:
    """A running watch, as `watch` returns it. It ends with its input, or on `stop` or `close`."""

    def __init__(
        self,
        feed: Feed,
        reloader: Reloader,
        analysis: Analysis,
        outputs: Outputs,
        own_sinks: Sequence[Sink],
        stopping: threading.Event,
        stay: bool,
    ) -> None:
        self._feed, self._reloader, self._analysis = feed, reloader, analysis
        self._stopping, self._stay = stopping, stay
        self._status, self._recorder = Status(), outputs.recorder()
        self._named_sinks = outputs.sinks(self._recorder)
        self._sinks = [*self._named_sinks.values(), self._status, *own_sinks]
        self._names: dict[str, str] | None = None
        page = outputs.page(self.status, self._carrier)
        with ExitStack() as running:
            for sink in self._sinks:
                sink.start()
                running.callback(sink.close)
            self._recall()
            if page:
                page.start()
                running.callback(page.close)
            for worker in (reloader, feed):
                worker.start()
                running.callback(worker.close)
            running.callback(self._note_totals)
            self._running = running.pop_all()
        self.url = page.url if page else None
        """Where the live page is, if it is served."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Output]:
        with self, one_blas_thread():
            try:
                for batch in self._analysis.batches(self._stopping):
                    self._distribute(batch)
                    yield from batch.outputs if batch else ()
            except InputError as error:
                self._feed.failure = error
            if self._feed.failure:
                raise self._feed.failure
            if self._stay and not self._stopping.is_set():
                logger.info("the input has ended; the page stays up until Ctrl-C")
                while not self._stopping.wait(POLL_S):
                    self._distribute(None)

    def stop(self) -> None:
        """End once what has arrived has its verdicts. Safe from any thread or signal handler."""
        self._stopping.set()

    def close(self) -> None:
        """Let go of the source and close the sinks now."""
        self._running.close()

    def status(self) -> dict[str, Any]:
        """What the live page shows, as plain values."""
        now, front_end, gallery = self._feed.now(), self._feed.front_end, self._reloader
        alerts = [
            alert | {"commands": commands(alert, gallery.path, self._recorder.path)}
            for alert in self._recorder.alerts()
        ]
        return {
            "time": iso_time(time.time()),
            "air_time": iso_time(now),
            "gallery": {
                "file": encodable(gallery.path.name),
                "signal": front_end and front_end.name,
                "problem": gallery.problem,
            },
            "source": self._feed.health(),
            **dict.fromkeys(("evidence", "beast", "mqtt", "notify")),
            **{name: sink.status() for name, sink in self._named_sinks.items()},
            **self._status.overview(alerts, *self._analysis.concerns(), now),
        }

    def _recall(self) -> None:
        snapshots, totals = self._recorder.recall()
        self._analysis.restore(snapshots)
        self._recorder.snapshots = self._analysis.snapshots
        self._status.recall(totals)
        self._distribute(None)

    def _distribute(self, batch: Batch | None) -> None:
        if self._analysis.names is not self._names:
            self._names = self._analysis.names
            for sink in self._sinks:
                sink.change_devices(self._names)
        health = self._feed.health()
        for sink in self._sinks:
            if batch:
                sink.write(batch)
            sink.tick(health)

    def _carrier(self, device_id: str, seconds: float) -> object:
        return self._recorder.carrier(device_id, self._feed.now() - seconds)

    def _note_totals(self) -> None:
        feed, status = self._feed, self._status
        if bursts := _listed({**status.bursts, "spoofed": status.spoofed_bursts}):
            alerts = _listed(status.alert_counts) or "none"
            logger.info("bursts in %s: %s; alerts: %s", feed.extent(), bursts, alerts)
        elif not feed.failure and (cause := feed.why_nothing()):
            logger.info("%s", cause)
        if dropped := feed.health()["dropped_samples"]:
            logger.warning("%s: %d samples dropped in all", feed.name, dropped)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
