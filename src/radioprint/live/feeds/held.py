"""A stream's latest samples, kept in their own compact type."""

from collections import deque
from collections.abc import Callable

import numpy as np

from radioprint.live.backlog import Chunk

Decode = Callable[[bytes | memoryview], np.ndarray]


class HeldSamples:
    """`Samples` that are indexed as the stream is. What a gap lost reads as zeros."""

    def __init__(self, decode: Decode) -> None:
        self.chunks: deque[Chunk] = deque()
        self._decode = decode

    @property
    def first(self) -> int:
        """The oldest sample that is held."""
        return self.chunks[0].start if self.chunks else 0

    @property
    def shape(self) -> tuple[int, ...]:
        """Counting the samples that have been let go."""
        return (self.chunks[-1].stop if self.chunks else 0,)

    def __getitem__(self, index: slice, /) -> np.ndarray:
        first, stop, _ = index.indices(self.shape[0])
        iq = np.zeros(max(stop - first, 0), np.complex64)
        for chunk in reversed(self.chunks):
            if chunk.stop <= first:
                break
            if (begin := max(first, chunk.start)) < (end := min(stop, chunk.stop)):
                size = len(chunk.data) // (chunk.stop - chunk.start)
                data = chunk.data[(begin - chunk.start) * size : (end - chunk.start) * size]
                iq[begin - first : end - first] = self._decode(data)
        return iq

    def let_go(self, before: int) -> None:
        """Drop the chunks that end by this sample."""
        while len(self.chunks) > 1 and self.chunks[0].stop <= before:
            self.chunks.popleft()
