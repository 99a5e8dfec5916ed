"""``--claims`` for a live stream."""

import time
from pathlib import Path

import numpy as np

from radioprint.errors import InputError
from radioprint.signals.bursts import Bursts
from radioprint.signals.claims import rtl_433
from radioprint.signals.claims.log import EARLIEST_DATE, ClaimLog
from radioprint.signals.claims.matching import claiming, matched
from radioprint.signals.front_end import Tuning

_LOG_DELAY_S = 2.0  # how long another program may take to log a burst
_REMEMBERED_S = 60.0


class StreamClaims:
    """Holds each burst back until rtl_433 or a growing log has had its say. Close it after use."""

    def __init__(self, source: str | Path, tuning: Tuning) -> None:
        if source == "labels":
            raise InputError("a stream has no labels; use --claims rtl_433, or the path of a log")
        self._rate_hz = tuning.sample_rate_hz
        self._source = (
            rtl_433.Rtl433(tuning) if source == rtl_433.NAME else ClaimLog(source, growing=True)
        )
        self._held: list[tuple[float, Bursts]] = []

    def hear(self, iq: np.ndarray) -> None:
        """Take the next samples of the stream."""
        if isinstance(self._source, rtl_433.Rtl433):
            self._source.hear(iq)

    def claim(self, bursts: Bursts) -> Bursts:
        """Take located bursts, or none; return those, in order, whose identities are now settled.

        Their `start` counts the samples heard.
        """
        if len(bursts):
            self._held.append((time.monotonic(), bursts))
        ready = 0
        while ready < len(self._held) and self._is_settled(*self._held[ready]):
            ready += 1
        return self._release(ready) if ready else bursts[:0]

    def finish(self, bursts: Bursts) -> Bursts:
        """Take the stream's last bursts, or none; return all that are still held."""
        self._held.append((time.monotonic(), bursts))
        if isinstance(self._source, rtl_433.Rtl433):
            self._source.finish()
        return self._release(len(self._held))

    def close(self) -> None:
        """Stop rtl_433, if it runs."""
        if isinstance(self._source, rtl_433.Rtl433):
            self._source.close()

    def _is_settled(self, since: float, bursts: Bursts) -> bool:
        if isinstance(self._source, rtl_433.Rtl433):
            end_s = (bursts.start + bursts.length).max() / self._rate_hz
            if end_s <= self._source.answered_s:
                return True
        # A stream that stalls must not keep its last bursts to itself.
        return time.monotonic() - since > _LOG_DELAY_S

    def _release(self, count: int) -> Bursts:
        bursts = Bursts.join([each for _, each in self._held[:count]])
        del self._held[:count]
        if not len(bursts):
            return bursts
        self._source.read_on()
        claims = self._source.claims
        dated = bool(claims) and claims[-1].time > EARLIEST_DATE
        starts = bursts.origin.time if dated else bursts.start / self._rate_hz
        found = matched(claims, starts, starts + bursts.length / self._rate_hz)
        claims[:] = [each for each in claims if not each.time < starts.min() - _REMEMBERED_S]
        return claiming(bursts, found)
