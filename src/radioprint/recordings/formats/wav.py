"""IQ WAV and RF64.

libsndfile reads the format and decodes the samples. The chunks are located here, because it
passes over the tuning in ``auxi`` and believes any data size: it finds no samples in an
interrupted recording, loses 4 GiB where the size has wrapped, and reads a cut file in silence.
"""

import io
import struct
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import soundfile

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.interleaved import choose_channel
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import SampleType
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.stored import Extent, FileArray, Index

_NUMBER_TYPES = {
    "PCM_U8": ("u", 8),
    "PCM_16": ("s", 16),
    "PCM_24": ("s", 24),
    "PCM_32": ("s", 32),
    "FLOAT": ("f", 32),
    "DOUBLE": ("f", 64),
}
_SIZE_NEVER_WRITTEN = (0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF)
_MOST_CHUNKS = 1000


@dataclass(frozen=True)
class _Decoded:
    """Some channels of the data chunk, as floats with full scale at 1."""

    frames: FileArray
    """The bytes of one frame a row."""
    subtype: str
    channels: int
    first_channel: int
    shape: tuple[int, ...]
    dtype = np.dtype(np.float32)

    def __getitem__(self, index: Index, /) -> np.ndarray:
        data = io.BytesIO(self.frames[index[0], slice(None)].data)
        layout = {"subtype": self.subtype, "channels": self.channels, "endian": "LITTLE"}
        values, _ = soundfile.read(
            data, dtype="float32", always_2d=True, format="RAW", samplerate=1, **layout
        )
        return values[:, self.first_channel : self.first_channel + self.shape[1]][:, index[1]]


def read_wav(file: InputFile) -> list[Recording]:
    """Read left as I and right as Q; a single channel is a real-valued recording."""
    with file.parsed_as("a WAV file"), file.path.open("rb") as handle:
        chunks = _chunks(file, handle)
        handle.seek(0)
        header = soundfile.info(handle)
    channels, is_iq = header.channels, header.channels % 2 == 0
    if header.subtype not in _NUMBER_TYPES or not (is_iq or channels == 1):
        raise file.error(
            f"{channels} channels of {header.subtype_info} are not IQ; "
            "save it as two channels of PCM or float"
        )
    kind, bits = _NUMBER_TYPES[header.subtype]
    frames = _frames(file, chunks[b"data"], channels * bits // 8)
    first = 2 * choose_channel(file, channels // 2 or 1)
    count = frames.shape[0]
    stored = _Decoded(frames, header.subtype, channels, first, (count, min(channels, 2)))
    recording = file.recording(
        StoredSamples(stored, SampleType(stored.dtype, is_iq), (0, 1), (count,)),
        sample_rate_hz=float(header.samplerate),
        frequency_hz=_centre_hz(chunks.get(b"auxi")),
        sample_type=f"{'c' if is_iq else 'r'}{kind}{bits}",
        rails=None if kind == "f" else (-1.0, float(np.float32(1 - 2.0 ** (1 - bits)))),
    )
    return [recording]


def _chunks(file: InputFile, handle: BinaryIO) -> dict[bytes, Extent]:
    """Where each chunk's body lies. The data's size is 0 if it runs to the end of the file."""
    magic, form, large_size = struct.unpack("<4s4x4s16xQ", handle.read(36))
    if magic not in (b"RIFF", b"RF64") or form != b"WAVE":
        raise file.error("it has no WAV header; if it is raw IQ, name it for its type, as in .cs16")
    chunks: dict[bytes, Extent] = {}
    offset, end = 12, file.extent.size
    for _ in range(_MOST_CHUNKS):
        if offset + 8 > end:
            break
        handle.seek(offset)
        name, size = struct.unpack("<4sI", handle.read(8))
        offset += 8
        if name == b"data" and name not in chunks:
            stated = large_size if magic == b"RF64" and size == 0xFFFFFFFF else size
            size = _data_size(file, stated, end - offset)
        chunks.setdefault(name, Extent(file.location, offset, size))
        if name == b"data" and not size:
            break
        offset += size + size % 2
    if b"data" not in chunks:
        raise ValueError("no data chunk")
    return chunks


def _data_size(file: InputFile, stated: int, available: int) -> int:
    has_wrapped = available - stated >= 1 << 32
    if has_wrapped or (stated > available and stated in _SIZE_NEVER_WRITTEN):
        return 0
    if stated > available:
        raise file.error(f"truncated: it holds {available} of {stated} bytes; copy it again")
    return stated


def _frames(file: InputFile, data: Extent, frame_bytes: int) -> FileArray:
    if data.size % frame_bytes:
        raise file.error("truncated in mid-sample; copy or save it again")
    count = (data.size or file.extent.size - data.offset) // frame_bytes
    if not count:
        raise file.error("it is empty, with no samples; record it again")
    shape = count, frame_bytes
    return FileArray(data.location, data.offset, np.dtype(np.uint8), shape, (frame_bytes, 1))


def _centre_hz(auxi: Extent | None) -> float | None:
    """SDR Console keeps XML in this chunk instead, which opens with no plausible year."""
    body = auxi._replace(size=min(auxi.size, 36)).read() if auxi else b""
    if len(body) < 36:
        return None
    year, centre_hz = struct.unpack("<H30xI", body)
    return float(centre_hz) if 1970 <= year <= 2200 else None
