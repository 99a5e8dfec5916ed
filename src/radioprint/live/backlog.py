"""The bounded queue between the thread that receives samples and the one that measures them."""

import threading
from collections import deque
from dataclasses import dataclass, replace

_BOOKKEEPING_BYTES = 256  # what a chunk costs besides its samples
_MERGED_SAMPLES = 1 << 18  # spreads a batch's fixed cost, yet stays near the processor's cache


@dataclass(frozen=True, slots=True)
class Chunk:
    """Whole samples, still in the source's own type."""

    data: bytes | memoryview
    start: int
    """Samples since the watch began, the dropped ones included."""
    stop: int
    connection: int
    """Counts the times that the source was lost before these samples."""
    epoch: float
    """The UTC time that sample 0 would have had, counting back from these samples."""

    def follows(self, earlier: "Chunk") -> bool:
        """Whether nothing is missing between `earlier` and this chunk."""
        return (self.connection, self.start) == (earlier.connection, earlier.stop)

    def extends(self, earlier: "Chunk") -> bool:
        """Whether the two can be made one."""
        return self.follows(earlier) and self.epoch == earlier.epoch


class Backlog:
    """Holds about `capacity_bytes` at most. When it is full the sender waits, or samples go."""

    def __init__(self, capacity_bytes: int) -> None:
        self._capacity_bytes = capacity_bytes
        self._chunks: deque[Chunk] = deque()
        self._changed = threading.Condition()
        self._bytes = 0
        self.samples = 0
        self.closed = False

    def put(self, chunk: Chunk, patience_s: float | None) -> int:
        """Queue `chunk`, and return the number of samples that were dropped for it.

        Waits `patience_s` for room, or for ever with None. After that the older half goes at
        once, which leaves one gap in the stream instead of many.
        """
        with self._changed:
            has_room = self._changed.wait_for(self._has_room, patience_s)
            held = self.samples
            while not has_room and self._bytes > self._capacity_bytes // 2:
                self._pop()
            dropped = held - self.samples
            if not self.closed:
                self._chunks.append(chunk)
                self._count(chunk, +1)
            self._changed.notify_all()
        return dropped

    def take(self, timeout_s: float) -> Chunk | None:
        """The oldest run of consecutive chunks as one, or None if nothing comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._chunks or self.closed, timeout_s)
            if not self._chunks:
                return None
            run = [self._pop()]
            limit = run[0].start + _MERGED_SAMPLES
            while self._chunks and run[-1].stop < limit and self._chunks[0].extends(run[-1]):
                run.append(self._pop())
            self._changed.notify_all()
        return replace(run[-1], data=b"".join(chunk.data for chunk in run), start=run[0].start)

    @property
    def exhausted(self) -> bool:
        """Whether it is closed and everything has been taken."""
        with self._changed:
            return self.closed and not self._chunks

    def close(self) -> None:
        """Accept nothing more; what is queued can still be taken."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _has_room(self) -> bool:
        return self._bytes < self._capacity_bytes or self.closed

    def _pop(self) -> Chunk:
        chunk = self._chunks.popleft()
        self._count(chunk, -1)
        return chunk

    def _count(self, chunk: Chunk, sign: int) -> None:
        self._bytes += sign * (len(chunk.data) + _BOOKKEEPING_BYTES)
        self.samples += sign * (chunk.stop - chunk.start)
