"""GNU Radio's File Meta Sink: segments, with their headers between them or in a ``.hdr`` file.

A header is a serialised dictionary of plain values, and a second one with the stream's tags.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.interleaved import interleaved
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import SampleType
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.stored import Extent
from radioprint.recordings.type_check import check_type
from radioprint.recordings.unpacking import check_members
from radioprint.recordings.views import Joined

_HEADER_BYTES = 149
_MOST_TAG_BYTES = 1 << 16
_OPENING = re.compile(rb"[\x07\x09]\x07\x02\x00.[a-z_]{4}.*\x02\x00\x07rx_rate", re.DOTALL)
_VALUES = {0x03: ">i", 0x04: ">d", 0x0B: ">Q", 0x0C: ">5xQxd", 0x0D: ">q"}
_COMPONENTS = {0: "i1", 1: "<i2", 2: "<i4", 5: "<f4", 6: "<f8"}
_YEAR_2001 = 1e9  # a radio that was not told the date counts from when it was switched on


class _Segment(NamedTuple):
    extent: Extent
    kind: SampleType
    rate_hz: float
    frequency_hz: float | None
    time: float


def has_meta_headers(file: InputFile) -> bool:
    """Whether the sink wrote this file."""
    location = _detached(file) or file.location
    return bool(_OPENING.match(Extent(location, 0, _HEADER_BYTES).read()))


def read_meta_sink(file: InputFile) -> list[Recording]:
    """One recording for each run of segments without a gap or a change of tuning."""
    runs: list[list[_Segment]] = []
    with file.parsed_as("a recording of GNU Radio's File Meta Sink"):
        for count, segment in enumerate(_segments(file)):
            check_members(file, count)
            if runs and _follows(runs[-1][-1], segment):
                runs[-1].append(segment)
            elif segment.extent.size >= segment.kind.bytes_per_sample:
                runs.append([segment])
    if not runs:
        raise file.empty()
    check_type(file, runs[0][0].extent, runs[0][0].kind)
    recordings, first_index = [], 0
    for run in runs:
        _, kind, rate_hz, frequency_hz, time = run[0]
        stored = Joined.of([interleaved(each.extent, kind).stored for each in run])
        recording = file.recording(
            StoredSamples(stored, kind, (0, 1), stored.shape[:1]),
            sample_rate_hz=rate_hz if 1 < rate_hz < np.inf else None,  # 1 is the block's default
            frequency_hz=frequency_hz,
            start_time=time if _YEAR_2001 < time < 10 * _YEAR_2001 else None,
            first_index=first_index,
        )
        recordings.append(recording)
        first_index += stored.shape[0]
    return recordings


def _detached(file: InputFile) -> str | None:
    location = f"{file.location}.hdr"
    return location if os.path.isfile(location) else None  # noqa: PTH113 - Path is slow


def _segments(file: InputFile) -> Iterator[_Segment]:
    is_inline = not _detached(file)
    headers = file if is_inline else file.companion(f"{file.name}.hdr")
    header_at, data_at, end, frequency_hz = 0, 0, file.extent.size, None
    while data_at < end:
        header = Extent(headers.location, header_at, _HEADER_BYTES).read()
        if len(header) < _HEADER_BYTES:
            file.note_interrupted("it ends where a header should be")
            return
        (header_bytes,), (size,) = _value(header, "strt"), _value(header, "bytes")
        if not _HEADER_BYTES <= header_bytes <= _MOST_TAG_BYTES:
            raise ValueError(f"a header of {header_bytes} bytes")
        tags = Extent(headers.location, header_at, header_bytes).read()
        frequency_hz = next(iter(_value(tags, "rx_freq")), frequency_hz)
        data_at += header_bytes * is_inline
        header_at += header_bytes + size * is_inline
        is_last = not _OPENING.match(Extent(headers.location, header_at, _HEADER_BYTES).read())
        if is_last and (
            not size or data_at + size > end or (data_at + size < end and not is_inline)
        ):
            size = max(end - data_at, 0)  # the size is written when the segment is complete
            if size:
                file.note_interrupted("its last header was never completed")
        extent = Extent(file.location, data_at, min(size, end - data_at))
        (rate_hz,), time = _value(header, "rx_rate"), sum(_value(header, "rx_time"))
        yield _Segment(extent, _sample_type(file, header), rate_hz, frequency_hz, time)
        data_at += size


def _sample_type(file: InputFile, header: bytes) -> SampleType:
    is_complex = _key("cplx") + b"\0" in header
    (code,) = _value(header, "type")
    return file.options.sample_type or SampleType(np.dtype(_COMPONENTS[code]), is_complex)


def _key(name: str) -> bytes:
    return struct.pack(">BH", 2, len(name)) + name.encode()


def _value(dictionary: bytes, name: str) -> tuple[Any, ...]:
    """The numbers under a key; none if it is absent."""
    _, _, rest = dictionary.partition(_key(name))
    return struct.unpack_from(_VALUES[rest[0]], rest, 1) if rest and rest[0] in _VALUES else ()


def _follows(earlier: _Segment, later: _Segment) -> bool:
    samples = earlier.extent.size / earlier.kind.bytes_per_sample
    gap_s = later.time - earlier.time - samples / (earlier.rate_hz or 1)
    return earlier[1:4] == later[1:4] and abs(gap_s) < 1e-5
