"""``--claims`` for a stream that may have gaps."""

import time

import numpy as np

from radioprint.live.backlog import Chunk
from radioprint.live.feeds.held import Decode
from radioprint.live.sources import POLL_S
from radioprint.signals import Bursts, StreamClaims, Tuning

_SILENCE_SAMPLES = 1 << 20


class GappedClaims(StreamClaims):
    """Claims are matched by sample count, so it hears each gap as silence."""

    def __init__(self, source: str, tuning: Tuning, decode: Decode) -> None:
        super().__init__(source, tuning)
        self._decode = decode
        self._samples_heard = self._bursts_held = 0

    def hear_chunk(self, chunk: Chunk) -> None:
        """Take the next chunk."""
        for first in range(self._samples_heard, chunk.start, _SILENCE_SAMPLES):
            self.hear(np.zeros(min(chunk.start - first, _SILENCE_SAMPLES), np.complex64))
        self.hear(self._decode(chunk.data))
        self._samples_heard = chunk.stop

    def claim(self, bursts: Bursts) -> Bursts:
        settled = super().claim(bursts)
        self._bursts_held += len(bursts) - len(settled)
        return settled

    def drain(self, bursts: Bursts) -> Bursts:
        """`claim`, waiting until none is held; the stream goes on."""
        settled = [self.claim(bursts)]
        while self._bursts_held:
            time.sleep(POLL_S)
            settled.append(self.claim(bursts[:0]))
        return Bursts.join(settled)
