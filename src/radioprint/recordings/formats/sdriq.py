"""SDRangel's ``.sdriq``: a header of 32 bytes, then 16-bit samples, or 24-bit ones in 32."""

import struct
import zlib

import numpy as np

from radioprint.recordings.formats.raw import checked_samples
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import SampleType
from radioprint.recordings.stored import Extent

_HEADER = struct.Struct("<IQQI4xI")
_TYPES = {16: SampleType(np.dtype("<i2")), 24: SampleType(np.dtype("<i4"), bits=24)}
_LEAST_MILLISECONDS = 1e11  # earlier versions count the time in seconds


def read_sdriq(file: InputFile) -> list[Recording]:
    """Read the samples with the header's rate, frequency and time."""
    with file.parsed_as("an SDRangel recording"):
        header = Extent(file.location, 0, _HEADER.size).read()
        rate_hz, frequency_hz, time, bits, checksum = _HEADER.unpack(header)
    body = Extent(file.location, _HEADER.size, file.extent.size - _HEADER.size)
    kind = file.options.sample_type
    if zlib.crc32(header[:-4]) != checksum or bits not in _TYPES:
        if kind is None:
            raise file.error(
                "it is SDRangel's format, but its header is damaged or of an early version; "
                "give --dtype cs16 or cs32, and --rate"
            )
        return [file.recording(checked_samples(file, kind, extent=body))]
    recording = file.recording(
        checked_samples(file, kind or _TYPES[bits], extent=body),
        sample_rate_hz=float(rate_hz),
        frequency_hz=float(frequency_hz),
        start_time=time / (1e3 if time > _LEAST_MILLISECONDS else 1) or None,
    )
    return [recording]
