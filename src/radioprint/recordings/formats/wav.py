"""IQ WAV and RF64.

The chunks are walked here because audio libraries pass over the tuning in ``auxi``, and stop
short in the interrupted and oversized files that SDR programs leave.
"""

import struct
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.interleaved import choose_channel, count_samples, interleaved
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import SampleType
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.stored import Extent, Index, Stored

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_THREE_BYTES = np.dtype([("low", "<u2"), ("high", "i1")])
_COMPONENTS: dict[tuple[int, int], np.dtype] = {
    (_PCM, 8): np.dtype("u1"),
    (_PCM, 16): np.dtype("<i2"),
    (_PCM, 24): _THREE_BYTES,
    (_PCM, 32): np.dtype("<i4"),
    (_FLOAT, 32): np.dtype("<f4"),
    (_FLOAT, 64): np.dtype("<f8"),
}
_SIZE_NEVER_WRITTEN = (0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF)
_MOST_CHUNKS = 1000


@dataclass(frozen=True)
class _Widened:
    """24-bit components as the top three bytes of 32-bit ones."""

    source: Stored
    shape: tuple[int, ...]
    dtype = np.dtype("<i4")

    def __getitem__(self, index: Index, /) -> np.ndarray:
        parts = self.source[index]
        return parts["high"].astype(self.dtype) << 24 | parts["low"].astype(self.dtype) << 8


def read_wav(file: InputFile) -> list[Recording]:
    """Read left as I and right as Q; a single channel is a real-valued recording."""
    with file.parsed_as("a WAV file"), file.path.open("rb") as handle:
        chunks, data = _chunks(file, handle)
        kind, streams, rate_hz = _layout(file, chunks[b"fmt "])
    frame = kind.bytes_per_sample * streams
    if data.size < 0:
        data = data._replace(size=(file.extent.size - data.offset) // frame * frame)
    if data.size % frame:
        raise file.error("truncated in mid-sample; copy or save it again")
    count_samples(file, data.size, kind, streams)
    samples = interleaved(data, kind, streams, choose_channel(file, streams))
    frequency_hz = _centre_hz(chunks.get(b"auxi", b""))
    recording = file.recording(_numeric(samples), sample_rate_hz=rate_hz, frequency_hz=frequency_hz)
    if kind.component == _THREE_BYTES:
        name = recording.sample_type.replace("32", "24")
        recording = replace(recording, sample_type=name, rails=(-1.0, 1 - 2.0**-23))
    return [recording]


def _chunks(file: InputFile, handle: BinaryIO) -> tuple[dict[bytes, bytes], Extent]:
    """The opening of each small chunk, and the data, whose size is -1 if it runs to the end."""
    magic, _, form = struct.unpack("<4sI4s", handle.read(12))
    if magic not in (b"RIFF", b"RF64", b"BW64") or form != b"WAVE":
        raise file.error("it has no WAV header; if it is raw IQ, name it for its type, as in .cs16")
    chunks: dict[bytes, bytes] = {}
    data = None
    while len(head := handle.read(8)) == 8 and len(chunks) < _MOST_CHUNKS:
        (name, size), offset = struct.unpack("<4sI", head), handle.tell()
        if name == b"data" and data is None:
            size = _data_size(file, size, file.extent.size - offset, chunks.get(b"ds64"))
            data = Extent(file.location, offset, size)
            if size < 0:
                break
        else:  # a repeated name is filed by its place, so that it too counts towards the limit
            chunks[b"%d" % offset if name in chunks else name] = handle.read(min(size, 64))
        handle.seek(offset + size + size % 2)
    if data is None or b"fmt " not in chunks:
        raise ValueError("no fmt or no data chunk")
    return chunks, data


def _data_size(file: InputFile, stated: int, available: int, ds64: bytes | None) -> int:
    if ds64 and stated == 0xFFFFFFFF:
        (stated,) = struct.unpack_from("<Q", ds64, 8)
    has_wrapped = available - stated >= 1 << 32
    if has_wrapped or not stated or (stated > available and stated in _SIZE_NEVER_WRITTEN):
        return -1
    if stated > available:
        raise file.error(f"truncated: it holds {available} of {stated} bytes; copy it again")
    return stated


def _layout(file: InputFile, fmt: bytes) -> tuple[SampleType, int, float]:
    """The sample type, the number of IQ streams and the rate."""
    tag, channels, rate_hz, _, _, bits = struct.unpack_from("<HHIIHH", fmt)
    if tag == _EXTENSIBLE:
        (tag,) = struct.unpack_from("<H", fmt, 24)
    component = _COMPONENTS.get((tag, -(-bits // 8) * 8))
    if component is None or not (channels == 1 or (channels and channels % 2 == 0)):
        raise file.error(
            f"{channels} channels of {bits}-bit format {tag} are not IQ; "
            "save it as two channels of PCM or float"
        )
    return SampleType(component, channels > 1, byte_zero=128), max(channels // 2, 1), float(rate_hz)


def _numeric(samples: StoredSamples) -> StoredSamples:
    if samples.sample_type.component != _THREE_BYTES:
        return samples
    stored = _Widened(samples.stored, samples.stored.shape)
    kind = SampleType(stored.dtype, samples.sample_type.is_complex)
    return replace(samples, stored=stored, sample_type=kind)


def _centre_hz(auxi: bytes) -> float | None:
    """SDR Console keeps XML in this chunk instead, which opens with no plausible year."""
    if len(auxi) < 36:
        return None
    year, centre_hz = struct.unpack_from("<H30xI", auxi)
    return float(centre_hz) if 1970 <= year <= 2200 else None
