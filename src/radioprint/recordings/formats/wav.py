"""IQ WAV and RF64.

libsndfile reads the format and decodes the samples. The chunks are located here, because it
passes over the tuning in ``auxi`` and believes any data size: it finds no samples in an
interrupted recording, stops at a stale or wrapped size, and reads a cut file in silence.
"""

import io
import re
import struct
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import soundfile

from radioprint.recordings.formats.raw import checked_samples
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.interleaved import choose_channel, count_frames
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import SampleType, sample_type
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.stored import Extent, FileArray, Index
from radioprint.recordings.type_check import check_type

_NUMBER_TYPES = {
    "PCM_U8": ("u", 8),
    "PCM_16": ("s", 16),
    "PCM_24": ("s", 24),
    "PCM_32": ("s", 32),
    "FLOAT": ("f", 32),
    "DOUBLE": ("f", 64),
}
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_TAG_BYTES = 128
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
    data, declared = chunks[b"data"], file.options.sample_type
    tuning: dict[str, Any] = {
        "sample_rate_hz": float(header.samplerate),
        "frequency_hz": _centre_hz(chunks.get(b"auxi")),
    }
    name = f"{'c' if is_iq else 'r'}{kind}{bits}"
    if declared and declared.name != name and channels <= 2:
        return [file.recording(checked_samples(file, declared, extent=data), **tuning)]
    if bits != 24 and channels == 2:
        check_type(file, data, sample_type(name))
    frame_bytes = channels * bits // 8
    count = count_frames(file, data.size, frame_bytes, name)
    frames = FileArray.within(data, np.dtype(np.uint8), (count, frame_bytes))
    first = 2 * choose_channel(file, channels // 2 or 1)
    stored = _Decoded(frames, header.subtype, channels, first, (count, min(channels, 2)))
    recording = file.recording(
        StoredSamples(stored, SampleType(stored.dtype, is_iq), (0, 1), (count,)),
        sample_type=name,
        rails=None if kind == "f" else (-1.0, float(np.float32(1 - 2.0 ** (1 - bits)))),
        **tuning,
    )
    return [recording]


def _chunks(file: InputFile, handle: BinaryIO) -> dict[bytes, Extent]:
    """Where each chunk's body really lies."""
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
            size = _data_size(file, Extent(file.location, offset, stated))
        chunks.setdefault(name, Extent(file.location, offset, size))
        offset += size + size % 2
    if b"data" not in chunks:
        raise ValueError("no data chunk")
    return chunks


def _data_size(file: InputFile, stated: Extent) -> int:
    """The stated size, if the file ends there or goes on with a chunk or a tag; else the rest."""
    available = file.extent.size - stated.offset
    spare = available - stated.size - stated.size % 2
    if spare > 0:
        behind = Extent(file.location, file.extent.size - spare, 8).read()
        fits = int.from_bytes(behind[4:], "little") <= spare - 8
        is_tag = behind.startswith(b"ID3") or (behind.startswith(b"TAG") and spare == _TAG_BYTES)
        if is_tag or (fits and _CHUNK_NAME.match(behind)):
            return stated.size
    elif stated.size <= available:
        return stated.size
    if available:
        file.note_interrupted(f"its header states {stated.size} bytes, but it holds {available}")
    return available


def _centre_hz(auxi: Extent | None) -> float | None:
    """SDR Console keeps XML in this chunk instead, which opens with no plausible year."""
    body = auxi._replace(size=min(auxi.size, 36)).read() if auxi else b""
    if len(body) < 36:
        return None
    year, centre_hz = struct.unpack("<H30xI", body)
    return float(centre_hz) if 1970 <= year <= 2200 else None
