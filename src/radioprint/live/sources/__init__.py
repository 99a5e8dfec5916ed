"""Where live samples come from."""

from collections.abc import Iterable
from io import IOBase
from typing import IO, cast

import numpy as np

from radioprint.errors import InputError
from radioprint.extras import needing_extra
from radioprint.live.address import parse_address
from radioprint.live.sources.local import Arrays, Pipe, standard_input
from radioprint.live.sources.rtl_tcp import RtlTcp
from radioprint.live.sources.stream import Delivery, SampleStream
from radioprint.signals import Tuning

__all__ = ["Delivery", "SampleStream", "Stream", "open_stream"]

Stream = str | IO[bytes] | np.ndarray | Iterable[np.ndarray]
"""``-``, ``rtl_tcp://HOST:PORT``, ``zmq://HOST:PORT``, an open binary file, or complex arrays."""


def open_stream(
    stream: Stream, tuning: Tuning, *, dtype: str | None = None, gain_db: float | None = None
) -> SampleStream:
    """Check the settings and describe the source; nothing is connected or read yet."""
    scheme, _, place = stream.partition("://") if isinstance(stream, str) else ("", "", "")
    if scheme == "rtl_tcp":
        if dtype not in (None, RtlTcp.sample_type):
            raise InputError(f"{stream}: rtl_tcp always sends cu8; leave out --dtype")
        return RtlTcp(parse_address(place, "rtl_tcp://HOST:PORT"), tuning, gain_db)
    if gain_db is not None:
        raise InputError("only an rtl_tcp source takes --gain; set it where the samples are made")
    if scheme == "zmq":
        with needing_extra("zmq", "a zmq:// source"):
            from radioprint.live.sources.gnuradio import GnuRadio
        return GnuRadio(parse_address(place, "zmq://HOST:PORT"), dtype or "cf32")
    if isinstance(stream, IOBase):
        return Pipe(cast(IO[bytes], stream), _stated(dtype, "a stream"))
    if isinstance(stream, str) and stream == "-":
        return Pipe(standard_input(), _stated(dtype, "standard input"), name="-")
    if isinstance(stream, Iterable) and not isinstance(stream, str):
        return Arrays([stream] if isinstance(stream, np.ndarray) else stream)  # type: ignore[arg-type]
    raise InputError(
        f"cannot watch {stream}; give -, rtl_tcp://HOST:PORT or zmq://HOST:PORT, "
        "or use identify for a file"
    )


def _stated(dtype: str | None, what: str) -> str:
    if dtype is None:
        raise InputError(
            f"{what} does not tell its sample type; pass --dtype: cu8 for rtl_sdr, "
            "cs8 for hackrf_transfer, cs16 for UHD or cf32 for GNU Radio"
        )
    return dtype
