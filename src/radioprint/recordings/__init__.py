"""Files, arrays and logs in, `Recording` objects out."""

from radioprint.recordings.reading import Source, read
from radioprint.recordings.recording import Annotation, Recording, Samples
from radioprint.recordings.swapping import swapped, with_iq_swapped

__all__ = ["Annotation", "Recording", "Samples", "Source", "read", "swapped", "with_iq_swapped"]
