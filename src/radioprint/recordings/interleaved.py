"""Bare interleaved samples within a file: the body of raw IQ and SigMF alike."""

import logging

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.sample_types import SampleType
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.stored import Extent, FileArray
from radioprint.text import printable

logger = logging.getLogger(__name__)


def count_frames(file: InputFile, size: int, frame_bytes: int, type_name: str) -> int:
    """The whole frames in `size` bytes. A frame is one sample of every channel."""
    count, spare = divmod(size, frame_bytes)
    if count <= 0:
        raise file.empty()
    if spare:
        file.note_interrupted(f"it ends in mid-sample, unless its type is not {type_name}")
    return count


def interleaved(
    extent: Extent, kind: SampleType, channels: int = 1, channel: int = 0
) -> StoredSamples:
    """One channel of the samples in `extent`."""
    width, size = kind.component.itemsize, kind.bytes_per_sample
    count = extent.size // (size * channels)
    stored = FileArray(
        extent.location,
        extent.offset + channel * size,
        kind.component,
        (count, size // width),
        (size * channels, width),
    )
    return StoredSamples(stored, kind, (0, 1), (count,))


def choose_channel(file: InputFile, channels: int) -> int:
    """The channel that ``--key`` names, else the first. All hold the same bursts."""
    key = file.options.key
    if channels == 1:
        return 0
    if key is None:
        shown = printable(file.shown)
        logger.warning("%s has %d channels: reading channel 0; --key chooses", shown, channels)
        return 0
    if key not in map(str, range(channels)):
        raise file.error(f"it has no channel {key!r}; give --key a number from 0 to {channels - 1}")
    return int(key)
