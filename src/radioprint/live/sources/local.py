"""Samples from this machine: a pipe, an open binary file, or a program's own arrays."""

import os
import sys
from collections.abc import Generator, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from radioprint.errors import InputError
from radioprint.live.sources.stream import Delivery, SampleStream

_READ_BYTES = 1 << 20


class Pipe(SampleStream):
    """Raw samples from an open binary file, which is never searched or closed."""

    is_network = False

    def __init__(self, file: IO[bytes], sample_type: str, name: str = "stream") -> None:
        self.name, self.sample_type = name, sample_type
        # A buffered file's `read` would wait for a full count, and hold verdicts back meanwhile.
        self._read = getattr(file, "read1", file.read)

    def deliveries(self) -> Generator[Delivery, None, None]:
        while data := self._read(_READ_BYTES):
            yield Delivery(data)


class NamedPipe(SampleStream):
    """Raw samples from a named pipe or a device, until its writer closes it."""

    is_network = False

    def __init__(self, path: str, sample_type: str) -> None:
        self.name, self.sample_type = path, sample_type

    def deliveries(self) -> Generator[Delivery, None, None]:
        with Path(self.name).open("rb", buffering=0) as file:  # waits for a writer
            _widen(file.fileno())
            yield from Pipe(file, self.sample_type).deliveries()


class Arrays(SampleStream):
    """Complex samples in arrays of any length, such as an SDR driver's buffers."""

    name, sample_type = "array", "cf32"
    is_network = is_type_stated = False

    def __init__(self, arrays: Iterable[np.ndarray]) -> None:
        self._arrays = arrays

    def deliveries(self) -> Generator[Delivery, None, None]:
        step = _READ_BYTES // np.dtype(np.complex64).itemsize
        for iq in self._arrays:
            if np.ndim(iq) != 1 or not np.iscomplexobj(iq):
                raise InputError("watch takes 1-D complex arrays; give cut bursts to identify")
            for first in range(0, len(iq), step):
                yield Delivery(np.asarray(iq[first : first + step], "<c8").tobytes())


def standard_input() -> IO[bytes]:
    """Standard input without Python's buffer, whose lock a waiting thread would hold at exit."""
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("nothing is piped into standard input; try rtl_sdr ... - | radioprint ...")
    descriptor = sys.stdin.fileno()
    _widen(descriptor)
    return open(descriptor, "rb", buffering=0, closefd=False)


def _widen(descriptor: int) -> None:
    with suppress(ImportError, AttributeError, OSError):  # only Linux pipes can be widened
        import fcntl

        os.set_blocking(descriptor, True)
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _READ_BYTES)
