"""From what the user names as the source to a feed of measured bursts."""

import os
from collections.abc import Iterable
from io import IOBase
from pathlib import Path
from typing import IO

import numpy as np

from radioprint.errors import InputError
from radioprint.live.feeds.feed import Feed
from radioprint.live.feeds.replay import Replay
from radioprint.live.feeds.streaming import LogFeed, SampleFeed
from radioprint.recordings import Recording
from radioprint.signals import FrontEnd, Reading, front_end_class

__all__ = ["Feed", "Watchable", "open_feed"]

Watchable = str | os.PathLike[str] | IO[bytes] | Recording | np.ndarray | Iterable[np.ndarray]
"""``-``, ``rtl_tcp://HOST:PORT``, ``zmq://HOST:PORT``, a named pipe, an open binary file or
complex arrays; or a recording, a folder or a log to replay."""


def open_feed(
    source: Watchable,
    reading: Reading,
    front_end: FrontEnd | None,
    *,
    gain_db: float | None,
    stall_s: float | None,
    with_samples: bool,
    dated: bool,
) -> Feed:
    """Check the settings; nothing is connected yet. With no `front_end`, the input settles one."""
    if stall_s is not None and not stall_s > 0:
        raise InputError(f"--stall is {stall_s:g}; give a positive number of seconds")
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    if gain_db is not None and not (isinstance(source, str) and source.startswith("rtl_tcp://")):
        raise InputError("only an rtl_tcp source takes --gain; set it where the samples are made")
    if isinstance(source, Recording) or (isinstance(source, str) and _is_stored(source)):
        return Replay(source, reading, front_end, with_samples, dated)
    signal = front_end.name if front_end else reading.signal
    if signal and front_end_class(signal).reads_logs:
        if not isinstance(source, str | IOBase) or "://" in str(source):
            raise InputError(f"the signal {signal} takes a log: give -, a named pipe or a file")
        return LogFeed(source, reading, front_end, stall_s)
    return SampleFeed(source, reading, front_end, gain_db, stall_s, with_samples)


def _is_stored(source: str) -> bool:
    if source == "-" or "://" in source:
        return False
    return not (Path(source).is_fifo() or Path(source).is_char_device())
