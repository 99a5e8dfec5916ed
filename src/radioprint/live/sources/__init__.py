"""Where live samples come from."""

from collections.abc import Iterable
from io import IOBase
from typing import IO, cast

import numpy as np

from radioprint.errors import InputError
from radioprint.extras import needing_extra
from radioprint.live.address import parse_address
from radioprint.live.sources.local import Arrays, NamedPipe, Pipe, standard_input
from radioprint.live.sources.rtl_tcp import RtlTcp
from radioprint.live.sources.stream import POLL_S, Delivery, SampleStream
from radioprint.signals import Tuning

__all__ = ["POLL_S", "Delivery", "SampleStream", "Streamable", "open_stream"]

Streamable = str | IO[bytes] | np.ndarray | Iterable[np.ndarray]
"""``-``, a network address, a named pipe, an open binary file, or complex arrays."""


def open_stream(
    source: Streamable, tuning: Tuning, *, dtype: str | None = None, gain_db: float | None = None
) -> SampleStream:
    """Check the settings and describe the stream; nothing is connected or read yet."""
    if isinstance(source, IOBase):
        return Pipe(cast(IO[bytes], source), _stated(dtype, "a stream"))
    if isinstance(source, Iterable) and not isinstance(source, str):
        return Arrays([source] if isinstance(source, np.ndarray) else source)  # type: ignore[arg-type]
    scheme, is_address, place = str(source).partition("://")
    if scheme == "rtl_tcp" and is_address:
        if dtype not in (None, RtlTcp.sample_type):
            raise InputError(f"{source}: rtl_tcp always sends cu8; leave out --dtype")
        return RtlTcp(parse_address(place, "rtl_tcp://HOST:PORT"), tuning, gain_db)
    if scheme == "zmq" and is_address:
        with needing_extra("zmq", "a zmq:// source"):
            from radioprint.live.sources.gnuradio import GnuRadio
        return GnuRadio(parse_address(place, "zmq://HOST:PORT"), dtype or "cf32")
    if source == "-":
        return Pipe(standard_input(), _stated(dtype, "standard input"), name="-")
    if isinstance(source, str) and not is_address:
        return NamedPipe(source, _stated(dtype, source))
    raise InputError(
        f"cannot watch {source}; give -, a path, rtl_tcp://HOST:PORT or zmq://HOST:PORT"
    )


def _stated(dtype: str | None, what: str) -> str:
    if dtype is None:
        raise InputError(
            f"{what} does not tell its sample type; pass --dtype: cu8 for rtl_sdr, "
            "cs8 for hackrf_transfer, cs16 for UHD or cf32 for GNU Radio"
        )
    return dtype
