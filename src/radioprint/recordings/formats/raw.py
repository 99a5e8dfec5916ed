"""Raw IQ: bare samples, whose type is in the extension and whose rate may be in the name."""

from radioprint.recordings.formats.log import read_log
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.interleaved import count_samples, interleaved
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import SampleType, sample_type
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.type_check import check_type, is_text, probe, type_advice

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


def type_by_name(name: str) -> SampleType | None:
    """The sample type that a file's extension stands for."""
    known = TYPE_BY_SUFFIX.get(name.rpartition(".")[2].lower()) if "." in name else None
    return sample_type(known) if known else None


def read_raw(file: InputFile) -> list[Recording]:
    """Read a file that has no header."""
    kind = file.options.sample_type or type_by_name(file.name)
    if kind is None and file.extent.size:
        data = probe(file.extent)
        if file.suffix not in UNTYPED_SUFFIXES and is_text(data):
            return read_log(file)
        raise file.error(f"its name does not tell the type of its samples; {type_advice(data)}")
    return [file.recording(checked_samples(file, kind or sample_type("cf32")))]


def checked_samples(file: InputFile, kind: SampleType, expected: int = 0) -> StoredSamples:
    """All of `file` as samples, unless they are of another type or fewer than `expected`."""
    extent = file.extent
    check_type(file, extent, kind)
    count = count_samples(file, extent.size, kind)
    if count < expected:
        raise file.error(f"truncated: it holds {count} of {expected} samples; copy it again")
    return interleaved(extent, kind)
