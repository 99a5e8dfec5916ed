"""Receiving samples in the background: reconnecting, and counting what goes missing."""

import logging
import math
import threading
import time
from contextlib import closing
from dataclasses import dataclass

from radioprint.errors import InputError
from radioprint.live.backlog import Backlog, Chunk
from radioprint.live.sources import Delivery, SampleStream
from radioprint.live.timing import SampleClock

logger = logging.getLogger(__name__)

_LOCAL_BACKLOG_BYTES, _NETWORK_BACKLOG_BYTES = 8 << 20, 48 << 20
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 8.0
_DROP_NOTE_INTERVAL_S = 10.0
_LARGEST_GAP_S = 3600.0  # a larger jump is a sender that started anew


@dataclass
class Health:
    """How the source is doing."""

    state: str = "connecting"
    """``connecting``, ``receiving``, ``stalled``, ``reconnecting`` or ``ended``."""
    problem: str | None = None
    """Why the source is stalled or being reconnected."""
    samples: int = 0
    dropped_samples: int = 0
    reconnects: int = 0


class StreamReader:
    """Fills `backlog` from `source` until the input ends or the backlog is closed."""

    def __init__(
        self,
        source: SampleStream,
        sample_bytes: int,
        sample_rate_hz: float,
        stall_s: float,
        unit: str = "samples",
    ) -> None:
        self.source, self.name = source, source.name
        self.backlog = Backlog(
            _NETWORK_BACKLOG_BYTES if source.is_network else _LOCAL_BACKLOG_BYTES
        )
        self.health = Health()
        self.failure: Exception | None = None
        """What ended the input, if it did not simply end."""
        self._sample_bytes, self._sample_rate_hz = sample_bytes, sample_rate_hz
        self._stall_s, self._unit = stall_s, unit
        self._position = self._connection = 0
        self._partial_sample = b""
        self._expected_offset: int | None = None
        self._clock = SampleClock(sample_rate_hz)
        self._waiting_since = math.inf
        self._on_air_until = 0.0
        self._drop_noted_at = -math.inf
        self._stopping = threading.Event()
        # A daemon, because nothing can interrupt a read of standard input.
        self._thread = threading.Thread(target=self._run, name="radioprint-reader", daemon=True)

    @property
    def backlog_s(self) -> float:
        """How much air time is waiting to be measured."""
        return self.backlog.samples / self._sample_rate_hz

    def start(self) -> None:
        """Begin receiving."""
        self._thread.start()

    def end(self) -> None:
        """Receive no more; what is queued can still be taken."""
        self._stopping.set()
        self._waiting_since = math.inf
        self.health.state = "ended"
        self.health.problem = str(self.failure) if self.failure else None
        self.backlog.close()

    def stop(self) -> None:
        """`end`, and let go of a network source."""
        self.end()
        if self.source.is_network and self._thread.is_alive():
            self._thread.join(timeout=1.0)

    def check_silence(self) -> None:
        """Report a local source that has fallen silent, which its blocked thread cannot do."""
        silent = time.monotonic() - self._waiting_since > self._stall_s
        if silent and not self.source.is_network and not self.health.problem:
            self.health.problem = f"no {self._unit} for {self._stall_s:g} s"
            self.health.state = "stalled"
            logger.warning("%s: %s; is its sender still running?", self.name, self.health.problem)

    def _run(self) -> None:
        try:
            if self.source.is_network:
                self._stay_connected()
            else:
                self._receive()
        except Exception as error:
            self.failure = error
        finally:
            self.end()

    def _stay_connected(self) -> None:
        pause_s = _FIRST_PAUSE_S
        while not self._stopping.is_set():
            began, position = time.monotonic(), self._position
            problem = self._connect_once()
            if self._stopping.is_set():
                return
            self._note_loss(problem)
            # A server that sends a little and hangs up, again and again, earns no fresh start.
            if self._position > position and time.monotonic() - began > pause_s:
                pause_s = _FIRST_PAUSE_S
            self._stopping.wait(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _connect_once(self) -> str:
        """Receive for as long as one connection lasts, and say what ended it."""
        try:
            self._receive()
        except InputError as error:
            if not self.health.samples:
                raise  # the wrong address, rather than a server in trouble
            return str(error)
        except OSError as error:
            return error.strerror or str(error)
        return "the connection was closed"

    def _receive(self) -> None:
        self._waiting_since = time.monotonic()
        with closing(self.source.deliveries()) as deliveries:
            for delivery in deliveries:
                if self._stopping.is_set():
                    return
                if delivery.data:
                    self._waiting_since = math.inf  # a wait for room is not the sender's silence
                    self._note_arrival()
                    self._queue(self._whole_samples(delivery))
                    self._waiting_since = time.monotonic()
                elif time.monotonic() - self._waiting_since > self._stall_s:
                    raise TimeoutError(f"no samples for {self._stall_s:g} s")

    def _whole_samples(self, delivery: Delivery) -> bytes | memoryview:
        data, offset = delivery
        if offset is not None:
            data = data[self._follow_offset(offset, len(data)) :]
        if self._partial_sample:
            data = self._partial_sample + data
        whole = len(data) - len(data) % self._sample_bytes
        self._partial_sample = bytes(data[whole:])
        return data[:whole]

    def _follow_offset(self, offset: int, size: int) -> int:
        """Count what is missing before `offset`; return the bytes that end a broken sample."""
        expected, self._expected_offset = self._expected_offset, offset + size
        if offset == expected:
            return 0
        self._partial_sample, broken = b"", -offset % self._sample_bytes
        largest = _LARGEST_GAP_S * self._sample_rate_hz * self._sample_bytes
        if expected is not None and 0 < offset - expected < largest:
            lost = (offset + broken) // self._sample_bytes - expected // self._sample_bytes
            self._position += lost
            self._note_drop(lost, "they were lost before they arrived")
        elif expected is not None:
            self._connection += 1
        return broken

    def _queue(self, data: bytes | memoryview) -> None:
        samples = len(data) // self._sample_bytes
        start, self._position = self._position, self._position + samples
        epoch = self._clock.epoch(self._position, time.time(), busy=self.backlog.samples > 0)
        chunk = Chunk(data, start, self._position, self._connection, epoch)
        self.health.samples += samples
        if dropped := self.backlog.put(chunk, self._patience_s(samples)):
            self._note_drop(dropped, "they come faster than they are measured and written")

    def _patience_s(self, samples: int) -> float | None:
        """How long to wait for room. A replay can wait as far as it runs ahead; a radio cannot."""
        if not self.source.is_network:
            return None
        now = time.monotonic()
        if not self.backlog.samples:
            self._on_air_until = now
        self._on_air_until += samples / self._sample_rate_hz
        return max(self._on_air_until - now, 0.0) if self.source.can_wait else 0.0

    def _note_arrival(self) -> None:
        if self.health.state == "reconnecting":
            self.health.reconnects += 1
            logger.info("%s: reconnected", self.name)
        elif self.health.state == "stalled":
            logger.info("%s: %s are arriving again", self.name, self._unit)
        self.health.state, self.health.problem = "receiving", None

    def _note_loss(self, problem: str) -> None:
        if problem != self.health.problem:
            logger.warning("%s: %s; reconnecting", self.name, problem)
        if self.health.state == "receiving":
            self.health.state = "reconnecting"
            self._connection += 1
            self._partial_sample, self._expected_offset = b"", None
            self._queue(b"")  # releases the bursts that were waiting for later samples
        self.health.problem = problem

    def _note_drop(self, samples: int, cause: str) -> None:
        self.health.dropped_samples += samples
        if time.monotonic() - self._drop_noted_at >= _DROP_NOTE_INTERVAL_S:
            self._drop_noted_at = time.monotonic()
            total = self.health.dropped_samples
            logger.warning("%s: %d samples dropped so far; %s", self.name, total, cause)
