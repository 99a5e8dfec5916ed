"""Raw IQ: bare samples, whose type is in the extension and whose rate may be in the name."""

from radioprint.recordings.formats.gnuradio_meta import has_meta_headers, read_meta_sink
from radioprint.recordings.formats.log import read_log
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.interleaved import count_frames, interleaved
from radioprint.recordings.recording import Recording
from radioprint.recordings.sample_types import SampleType, sample_type
from radioprint.recordings.samples import StoredSamples
from radioprint.recordings.stored import Extent
from radioprint.recordings.type_check import check_type, is_text, probe, type_advice

# The number in URH's .complex16s and its like counts the bits of I and Q together.
_SUFFIXES_BY_TYPE = {
    "cu8": ("cu8", "complex16u", "data"),
    "cs8": ("cs8", "sc8", "ci8", "complex16s"),
    "cu16": ("cu16", "complex32u"),
    "cs16": ("cs16", "sc16", "ci16", "complex32s"),
    "sc16q11": ("sc16q11",),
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
    """Read a file whose name shows no header."""
    if has_meta_headers(file):
        return read_meta_sink(file)
    kind = file.options.sample_type or type_by_name(file.name)
    if kind is None and file.extent.size:
        data = probe(file.extent)
        if file.suffix not in UNTYPED_SUFFIXES and is_text(data):
            return read_log(file)
        raise file.error(f"its name does not tell the type of its samples; {type_advice(data)}")
    return [file.recording(checked_samples(file, kind or sample_type("cf32")))]


def read_text(file: InputFile) -> list[Recording]:
    """Read a file with a log's extension as one, unless ``--dtype`` says that it holds samples."""
    return read_raw(file) if file.options.sample_type else read_log(file)


def checked_samples(
    file: InputFile, kind: SampleType, expected: int = 0, extent: Extent | None = None
) -> StoredSamples:
    """All of `file`, or `extent` of it, as samples, unless they are of another type."""
    extent = extent or file.extent
    check_type(file, extent, kind)
    count = count_frames(file, extent.size, kind.bytes_per_sample, kind.name)
    if count < expected:
        file.note_interrupted(f"it holds {count} of {expected} samples")
    return interleaved(extent, kind)
