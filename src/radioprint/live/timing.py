"""When a stream's samples were taken."""

_LAG_S = 2.0
"""A receiver that falls further behind the clock has paused or lost samples."""
_LAG_WHILE_BUSY_S = 600.0
"""While samples are queueing, the lag is more likely ours than the receiver's."""
_WINDOW_S = 60.0
_REAL_TIME = 0.02
"""A stream that keeps this close to real time for a window comes from a receiver."""
_SLEW = 1e-3  # more than any crystal's error


class SampleClock:
    """Counts time in samples from the first arrival, so that chunks and speed do not matter.

    A receiver is kept near this machine's clock: its pauses are stepped over, and its crystal's
    error is slewed away. A replay that runs ahead of the clock is left alone.
    """

    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self._epoch: float | None = None
        self._window = (0.0, 0.0)

    def epoch(self, samples: int, arrival_time: float, *, busy: bool) -> float:
        """The UTC time of sample 0, given that the stream reached `samples` at `arrival_time`."""
        air_s = samples / self._rate_hz
        by_arrival = arrival_time - air_s
        if self._epoch is None or by_arrival - self._epoch > (
            _LAG_WHILE_BUSY_S if busy else _LAG_S
        ):
            self._epoch, self._window = by_arrival, (arrival_time, air_s)
        elif abs(waited_s := arrival_time - self._window[0]) >= _WINDOW_S:
            if abs((air_s - self._window[1]) / waited_s - 1) < _REAL_TIME:
                most_s = _SLEW * waited_s
                self._epoch += min(max(by_arrival - self._epoch, -most_s), most_s)
            self._window = (arrival_time, air_s)
        return self._epoch
