"""Feeds whose input arrives as it is made: samples, or the lines of a log."""

import math
import threading
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from radioprint.errors import InputError
from radioprint.live.backlog import Chunk
from radioprint.live.feeds.claiming import GappedClaims
from radioprint.live.feeds.feed import Feed
from radioprint.live.feeds.finder import Finder
from radioprint.live.feeds.held import HeldSamples
from radioprint.live.feeds.survey import Survey
from radioprint.live.reader import StreamReader
from radioprint.live.sources import POLL_S, Streamable, open_stream
from radioprint.recordings import Recording, facts_in, require_type, sample_type, type_by_name
from radioprint.signals import (
    Bursts,
    FrontEnd,
    Reading,
    Tuning,
    front_end_class,
    nothing_found,
    tuning_of,
)
from radioprint.signals.log import LogStream
from radioprint.units import parse_frequency, parse_hertz

_USUAL_STALL_S = 5.0
_ONLY_CHANNEL_HZ = {"adsb": 1090e6}
_PROBED_BYTES = 1 << 15


class _Streaming(Feed):
    """Takes chunks from a `StreamReader`."""

    def __init__(self, reader: StreamReader, rate_hz: float | None, frequency_hz: float | None):
        self.name, self._reader = reader.name, reader
        self._tuning = {"sample_rate_hz": rate_hz, "frequency_hz": frequency_hz}

    def start(self) -> None:
        self._reader.start()

    def close(self) -> None:
        self._reader.stop()

    def batches(self, stopping: threading.Event) -> Iterator[Bursts | None]:
        backlog = self._reader.backlog
        while not backlog.exhausted:
            if stopping.is_set():
                backlog.close()
            self._reader.check_silence()
            yield self._take(backlog.take(POLL_S))
        self.failure = self._reader.failure
        self._reader.end()
        yield self._finish()

    def health(self) -> dict[str, Any]:
        backlog = {"backlog_s": round(self._reader.backlog_s, 3)}
        return {"name": self.name, **self._tuning, **asdict(self._reader.health), **backlog}

    @abstractmethod
    def _take(self, chunk: Chunk | None) -> Bursts | None:
        """The bursts that the next chunk, or a quiet moment, completes."""

    @abstractmethod
    def _finish(self) -> Bursts | None:
        """The bursts that were waiting for more input."""


class SampleFeed(_Streaming):
    """IQ samples from a receiver."""

    def __init__(
        self,
        source: Streamable,
        reading: Reading,
        front_end: FrontEnd | None,
        gain_db: float | None,
        stall_s: float | None,
        with_samples: bool,
    ) -> None:
        name = PurePath(source).name if isinstance(source, str) and "://" not in source else ""
        tuning = _tuning(source, name, reading, front_end)
        by_name = type_by_name(name)
        dtype = reading.dtype or (by_name.name if by_name else None)
        stream = open_stream(source, tuning, dtype=dtype, gain_db=gain_db)
        self._type = sample_type(stream.sample_type)
        self._type.decode(b"")  # raises for a type that is not I and Q
        rate_hz, size = tuning.sample_rate_hz, self._type.bytes_per_sample
        reader = StreamReader(stream, size, rate_hz, stall_s or _USUAL_STALL_S)
        super().__init__(reader, rate_hz, tuning.frequency_hz)
        nothing = np.empty(0, np.complex64)
        self._stream = Recording(nothing, stream.name, self._type.name, **asdict(tuning))
        self._reading, self._taken, self._with_samples = reading, tuning, with_samples
        self._opening = bytearray() if stream.is_type_stated else None
        self._air_time = -math.inf
        self.front_end = front_end
        self._finder = self._new_finder(front_end) if front_end else None
        self._survey = Survey(self._stream, reading, HeldSamples(self._decode))
        self._claims: GappedClaims | None = None

    def start(self) -> None:
        if self._reading.claims is not None:
            self._claims = GappedClaims(self._reading.claims, self._taken, self._decode)
        super().start()

    def close(self) -> None:
        super().close()
        if self._claims:
            self._claims.close()

    def check(self, front_end: FrontEnd) -> None:
        if front_end.reads_logs:
            raise InputError("the gallery is now one of logs")
        tuning_of(self._stream, front_end)

    def change(self, front_end: FrontEnd) -> Bursts | None:
        former, self.front_end, self._finder = self._finder, front_end, self._new_finder(front_end)
        if former is None:
            return None
        return self._claims.drain(former.finish()) if self._claims else former.finish()

    def now(self) -> float:
        return max(super().now(), self._air_time)

    def extent(self) -> str:
        return f"{self._reader.health.samples} samples"

    def why_nothing(self) -> str | None:
        if not self._reader.health.samples:
            return f"{self.name}: no samples arrived"
        return nothing_found([self._stream], self.front_end) if self.front_end else None

    def _decode(self, data: bytes | memoryview) -> np.ndarray:
        return self._reading.corrected(self._type.decode(data))

    def _new_finder(self, front_end: FrontEnd) -> Finder:
        held = HeldSamples(self._decode) if self._with_samples else None
        return Finder(front_end, self._stream, self._reader.source.settling_s, self._decode, held)

    def _take(self, chunk: Chunk | None) -> Bursts | None:
        if chunk:
            self._air_time = chunk.epoch + chunk.stop / self._taken.sample_rate_hz
            self._probe(chunk.data)
            if self._claims:
                self._claims.hear_chunk(chunk)
        if self._finder is None:
            return self._claimed(self._begin(self._survey.feed(chunk)))
        return self._claimed(self._finder.feed(chunk) if chunk else None)

    def _finish(self) -> Bursts | None:
        if self._opening:
            require_type(bytes(self._opening), self._type, self.name)
        found = [] if self._finder else [self._begin(self._survey.finish())]
        if self._finder is None:
            return None
        last = Bursts.join([*filter(None, found), self._finder.finish()])
        return self._claims.finish(last) if self._claims else last

    def _claimed(self, bursts: Bursts | None) -> Bursts | None:
        if self._claims and self.front_end:
            return self._claims.claim(bursts or self.front_end.unusable(0))
        return bursts

    def _begin(self, front_end: FrontEnd | None) -> Bursts | None:
        if front_end is None:
            return None
        self.change(front_end)
        assert self._finder
        return Bursts.join([self._finder.feed(chunk) for chunk in self._survey.release()])

    def _probe(self, data: bytes | memoryview) -> None:
        """Check the type once, on the first bytes that are not zero: a long watch risks no more."""
        if self._opening is None:
            return
        if not self._opening:
            silence = len(data) - len(bytes(data).lstrip(b"\0"))
            data = data[silence - silence % self._type.bytes_per_sample :]
        self._opening += data[:_PROBED_BYTES]
        if len(self._opening) >= _PROBED_BYTES:
            opening, self._opening = bytes(self._opening), None
            require_type(opening, self._type, self.name)


class LogFeed(_Streaming):
    """Another receiver's measurements. Silence is normal, so it stalls only if `stall_s` says."""

    front_end: FrontEnd

    def __init__(
        self,
        source: Streamable,
        reading: Reading,
        front_end: FrontEnd | None,
        stall_s: float | None,
    ) -> None:
        if reading.claims is not None:
            raise InputError("a log states its own identities; leave out --claims")
        frequency_hz = parse_frequency(reading.frequency)
        self.front_end = front_end or front_end_class(reading.signal or "log")(1.0, frequency_hz)
        stream = open_stream(source, Tuning(1.0), dtype="text")
        reader = StreamReader(stream, 1, math.inf, stall_s or math.inf, unit="lines")
        super().__init__(reader, None, self.front_end.frequency_hz)
        self._log = LogStream(self.name, self.front_end)

    def check(self, front_end: FrontEnd) -> None:
        if not front_end.reads_logs:
            raise InputError("the gallery is no longer one of logs")

    def change(self, front_end: FrontEnd) -> None:
        self.front_end = front_end  # every log has the same one feature

    def extent(self) -> str:
        return f"{self._reader.health.samples} bytes of log"

    def why_nothing(self) -> str:
        return f"{self.name}: no usable rows arrived"

    def _take(self, chunk: Chunk | None) -> Bursts:
        return self._log.feed(bytes(chunk.data) if chunk else b"")

    def _finish(self) -> Bursts | None:
        return self._log.finish() if self._reader.health.samples else None


def _tuning(source: Streamable, name: str, reading: Reading, front_end: FrontEnd | None) -> Tuning:
    """By the options, else a pipe's name, else the gallery, else the signal's only channel."""
    facts = facts_in(name)
    stated = Recording(
        np.empty(0, np.complex64),
        file=source if isinstance(source, str) else "stream",
        sample_rate_hz=parse_hertz(reading.rate, "--rate") or facts.sample_rate_hz,
        frequency_hz=parse_frequency(reading.frequency) or facts.frequency_hz,
    )
    if front_end:
        tuning = tuning_of(stated, front_end)
    elif stated.sample_rate_hz:
        tuning = Tuning(stated.sample_rate_hz, stated.frequency_hz)
    else:
        raise InputError("a new gallery needs the sample rate; pass it, such as --rate 1M")
    signal = front_end.name if front_end else reading.signal or ""
    return replace(tuning, frequency_hz=tuning.frequency_hz or _ONLY_CHANNEL_HZ.get(signal))
