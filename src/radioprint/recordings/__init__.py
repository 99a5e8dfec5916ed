"""Files, arrays and logs in, `Recording` objects out."""

from radioprint.recordings.file_names import facts_in, natural_order
from radioprint.recordings.formats.raw import type_by_name
from radioprint.recordings.reading import Source, read
from radioprint.recordings.recording import Annotation, LogFile, Recording, Samples
from radioprint.recordings.sample_types import SampleType, sample_type
from radioprint.recordings.sigmf_writer import SigmfWriter, write_sigmf
from radioprint.recordings.swapping import swapped, with_iq_swapped
from radioprint.recordings.type_check import require_type

__all__ = [
    "Annotation",
    "LogFile",
    "Recording",
    "SampleType",
    "Samples",
    "SigmfWriter",
    "Source",
    "facts_in",
    "natural_order",
    "read",
    "require_type",
    "sample_type",
    "swapped",
    "type_by_name",
    "with_iq_swapped",
    "write_sigmf",
]
