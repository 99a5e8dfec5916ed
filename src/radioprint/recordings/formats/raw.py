"""Raw IQ: bare samples, whose type is in the extension and whose rate may be in the name."""

import os

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.interleaved import Extent, count_samples, interleaved
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import sample_type
from radioprint.recordings.type_check import check_type, probe, type_advice

# The number in URH's .complex16s and its like counts the bits of I and Q together.
_SUFFIXES_BY_TYPE = {
    "cu8": ("cu8", "complex16u", "data"),
    "cs8": ("cs8", "sc8", "ci8", "complex16s"),
    "cu16": ("cu16", "complex32u"),
    "cs16": ("cs16", "sc16", "ci16", "complex32s"),
    "cs32": ("cs32", "sc32", "ci32"),
    "cf32": ("cf32", "fc32", "cfile", "complex", "raw"),
    "cf64": ("cf64", "fc64"),
}
TYPE_BY_SUFFIX = {suffix: name for name, all_ in _SUFFIXES_BY_TYPE.items() for suffix in all_}
UNTYPED_SUFFIXES = ("iq", "bin", "dat")


def read_raw(file: InputFile) -> list[Recording]:
    """Read a file that has no header."""
    extent = whole_file(file)
    kind = file.options.sample_type
    if kind is None and extent.size and file.suffix not in TYPE_BY_SUFFIX:
        raise file.error(f"its name does not tell its samples' type; {type_advice(probe(extent))}")
    kind = kind or sample_type(TYPE_BY_SUFFIX.get(file.suffix, "cf32"))
    check_type(file, extent, kind)
    count_samples(file, extent.size, kind)
    return [file.recording(interleaved(extent, kind))]


def whole_file(file: InputFile) -> Extent:
    """All the bytes of `file`."""
    return Extent(file.location, 0, os.stat(file.location).st_size)  # noqa: PTH116 - Path is slow
