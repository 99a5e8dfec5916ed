"""Settling a new gallery's front end from the first bursts of a stream."""

import logging
import time
from dataclasses import replace

from radioprint.errors import InputError
from radioprint.live.backlog import Chunk
from radioprint.live.feeds.held import HeldSamples
from radioprint.recordings import Recording
from radioprint.signals import FrontEnd, Reading, front_end_class, own_options, scan, tuning_of

logger = logging.getLogger(__name__)

_WINDOW_S, _LARGEST_WINDOW = 6.0, 1 << 22
_QUIET_S = 1.0


class Survey:
    """Tries half-overlapping windows until one holds a burst, since noise would settle anything."""

    def __init__(self, stream: Recording, reading: Reading, held: HeldSamples) -> None:
        if reading.signal:  # a bad option must not wait for a burst
            own_options(front_end_class(reading.signal), reading.own, reading.signal)
        self._stream, self._reading, self._held = stream, reading, held
        self._window = min(round(_WINDOW_S * (stream.sample_rate_hz or 0)) + 2, _LARGEST_WINDOW)
        self._first = self._tried_until = 0
        self._heard_at = time.monotonic()
        self._refusal: InputError | None = None
        self._has_noted = False

    def feed(self, chunk: Chunk | None) -> FrontEnd | None:
        """Take the next chunk, or a quiet moment."""
        if chunk is None:
            return self._try_the_rest() if time.monotonic() - self._heard_at > _QUIET_S else None
        self._heard_at = time.monotonic()
        self._held.chunks.append(chunk)
        if chunk.start > self._first + self._window:  # after a long gap
            self._first = chunk.start
        while chunk.stop >= self._first + self._window:
            if front_end := self._try(self._first + self._window):
                return front_end
            self._first += self._window // 2
            self._held.let_go(self._first)
            self._note_waiting()
        return None

    def finish(self) -> FrontEnd | None:
        """A last try; raises if the signal refused the input."""
        front_end = self._try_the_rest()
        if front_end is None and self._refusal:
            raise self._refusal
        if front_end is None and self._tried_until:
            logger.info("no bursts found in %s, so nothing was learned", self._stream.file)
        return front_end

    def release(self) -> list[Chunk]:
        """The chunks that have yet to be searched."""
        chunks = list(self._held.chunks)
        self._held.chunks.clear()
        return chunks

    def _try_the_rest(self) -> FrontEnd | None:
        stop = self._held.shape[0]
        return self._try(stop) if stop > self._tried_until else None

    def _try(self, stop: int) -> FrontEnd | None:
        iq, self._tried_until, self._refusal = self._held[self._first : stop], stop, None
        try:
            front_end = self._reading.new_front_end([replace(self._stream, samples=iq)])
            bursts = scan(iq, front_end, tuning_of(self._stream, front_end))
        except InputError as error:
            self._refusal = error
            return None
        return front_end if bursts.usable.any() else None

    def _note_waiting(self) -> None:
        if not self._has_noted:
            cause = f" ({self._refusal})" if self._refusal else ""
            logger.info("waiting for a first burst to begin the gallery with%s", cause)
        self._has_noted = True
