"""`watch`: a live source, a gallery, and the places where the results go."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from radioprint.extras import needing_extra
from radioprint.gallery import Gallery
from radioprint.gallery.settings import given
from radioprint.gallery.store import State
from radioprint.live.alerts import Alert
from radioprint.live.analysis import Analysis, Output
from radioprint.live.reader import StreamReader
from radioprint.live.reloading import Reloader
from radioprint.live.sources import SampleStream, Stream, open_stream
from radioprint.live.sources.stream import POLL_S
from radioprint.live.status import iso_time
from radioprint.recordings import Recording
from radioprint.recordings.sample_types import sample_type
from radioprint.signals import FrontEnd, nothing_found, tuning_of
from radioprint.threads import one_blas_thread
from radioprint.units import Hertz, parse_hertz

if TYPE_CHECKING:
    from radioprint.live.mqtt import Publisher

logger = logging.getLogger(__name__)

_STATE_INTERVAL_S = 10.0


def watch(
    gallery: Gallery | str | os.PathLike[str],
    source: Stream,
    *,
    rate: Hertz | None = None,
    frequency: Hertz | None = None,
    dtype: str | None = None,
    gain: float | None = None,
    stall: float = 5.0,
    signal: str | None = None,
    sf: int | None = None,
    bandwidth: Hertz | None = None,
    pool: int = 1,
    claim: str | None = None,
    reference: str | None = None,
    score: str | None = None,
    false_reject: float | None = None,
    mqtt: str | None = None,
    serve: int | str | None = None,
    until: threading.Event | None = None,
) -> "Watch":
    """Begin watching `source`; iterate over the result for its `Verdicts` and each `Alert`.

    `source` is ``-``, ``rtl_tcp://HOST:PORT``, ``zmq://HOST:PORT``, an open binary file or
    complex arrays. A network source is reconnected after `stall` seconds without samples. Setting
    `until` stops the watch. The other options are the command line's.
    """
    gallery = Gallery(gallery.path if isinstance(gallery, Gallery) else gallery)
    gallery.judge(pool=pool, claim=claim, reference=reference)  # raises for a bad option
    stream, sender = _open(source, gallery.front_end, rate, frequency, dtype, gain)

    def adapt(latest: Gallery) -> State:
        front_end = latest.reading_as(signal, sf, bandwidth)
        tuning_of(stream, front_end)  # raises if the stream is too slow for it
        method = latest.state.method.changed(given(score=score, false_reject=false_reject))
        return replace(latest.state, front_end=front_end, method=method)

    reloader = Reloader(gallery, adapt)
    analysis = Analysis(
        reloader.state, stream, sender.settling_s, pool=pool, claim=claim, reference=reference
    )
    sample_bytes = sample_type(stream.sample_type).bytes_per_sample
    intake = StreamReader(
        sender, sample_bytes, tuning_of(stream, gallery.front_end).sample_rate_hz, stall
    )
    return Watch(stream, intake, reloader, analysis, mqtt=mqtt, serve=serve, until=until)


def _open(
    source: Stream,
    front_end: FrontEnd,
    rate: Hertz | None,
    frequency: Hertz | None,
    dtype: str | None,
    gain_db: float | None,
) -> tuple[Recording, SampleStream]:
    """The source, and an empty recording that says how its samples are taken."""
    stated = Recording(
        np.empty(0, np.complex64),
        file=source if isinstance(source, str) else "stream",
        sample_rate_hz=parse_hertz(rate, "--rate"),
        frequency_hz=parse_hertz(frequency, "--frequency"),
    )
    tuning = tuning_of(stated, front_end)
    sender = open_stream(source, tuning, dtype=dtype, gain_db=gain_db)
    samples = sample_type(sender.sample_type)
    samples.decode(b"")  # raises for a type that is not I and Q
    return replace(stated, file=sender.name, sample_type=samples.name, **asdict(tuning)), sender


class Watch:
    """A running watch, as `watch` returns it. It ends with its input, or on `stop` or `close`."""

    def __init__(
        self,
        stream: Recording,
        intake: StreamReader,
        reloader: Reloader,
        analysis: Analysis,
        *,
        mqtt: str | None,
        serve: int | str | None,
        until: threading.Event | None,
    ) -> None:
        self.url: str | None = None
        """Where the live page is, if it is served."""
        self._stream, self._intake = stream, intake
        self._reloader, self._analysis = reloader, analysis
        self._publisher: Publisher | None = None
        self._state_due = 0.0
        self._stopping = until or threading.Event()
        with ExitStack() as running:
            if serve is not None:
                self._serve(serve, running)
            if mqtt is not None:
                self._publish_to(mqtt, running)
            for worker in (self._reloader, intake):
                worker.start()
                running.callback(worker.stop)
            running.callback(self._note_totals)
            self._running = running.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Output]:
        with self, one_blas_thread():
            for output in self._outputs():
                if self._publisher and isinstance(output, Alert):
                    self._publisher.publish_alert(output.row())
                elif self._publisher and not isinstance(output, Alert):
                    self._publisher.publish_verdicts(output.rows())
                yield output
        if self._intake.failure:
            raise self._intake.failure

    def stop(self) -> None:
        """End once what has arrived is judged. Safe from any thread, and in a signal handler."""
        self._stopping.set()

    def close(self) -> None:
        """Let go of the source, the broker and the port now."""
        self._running.close()

    def status(self) -> dict[str, Any]:
        """What the live page shows, as plain values."""
        return {
            "time": iso_time(time.time()),
            "gallery": {
                "file": self._reloader.gallery.path.name,
                "signal": self._analysis.state.front_end.name,
            },
            "source": self._health(),
            "mqtt": self._publisher.status() if self._publisher else None,
        } | self._analysis.report()

    def _outputs(self) -> Iterator[Output]:
        backlog = self._intake.backlog
        while not backlog.exhausted:
            if self._stopping.is_set():
                backlog.close()
            chunk = backlog.take(POLL_S)
            self._intake.check_silence()
            if (state := self._reloader.state) is not self._analysis.state:
                yield from self._analysis.change_gallery(state)
            if chunk is not None:
                yield from self._analysis.feed(chunk)
            if self._publisher and time.monotonic() >= self._state_due:
                self._state_due = time.monotonic() + _STATE_INTERVAL_S
                self._publisher.publish_state(self._health())
        yield from self._analysis.finish()

    def _health(self) -> dict[str, Any]:
        stream = self._stream
        return {
            "name": stream.file,
            "sample_rate_hz": stream.sample_rate_hz,
            "frequency_hz": stream.frequency_hz,
            **asdict(self._intake.health),
            "backlog_s": round(self._intake.backlog_s, 3),
        }

    def _serve(self, place: int | str, running: ExitStack) -> None:
        with needing_extra("serve", "--serve"):
            from radioprint.live.server import PageServer
        server = PageServer(place, self.status)
        server.start()
        running.callback(server.close)
        self.url = server.url
        logger.info("the live page is at %s", self.url)

    def _publish_to(self, url: str, running: ExitStack) -> None:
        with needing_extra("mqtt", "--mqtt"):
            from radioprint.live.mqtt import Publisher
        self._publisher = Publisher(url)
        self._publisher.start()
        running.callback(self._publisher.close)

    def _note_totals(self) -> None:
        stream, health = self._stream, self._intake.health
        counts = self._analysis.report()["bursts"]
        if bursts := ", ".join(f"{count} {kind}" for kind, count in counts.items() if count):
            logger.info("bursts in %d samples: %s", health.samples, bursts)
        elif health.samples:
            logger.info("%s", nothing_found([stream], self._analysis.state.front_end))
        elif not self._intake.failure:
            logger.info("%s: no samples arrived", stream.file)
        if health.dropped_samples:
            logger.warning("%s: %d samples dropped in all", stream.file, health.dropped_samples)
