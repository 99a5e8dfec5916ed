"""Files and arrays in, `Recording` objects out."""

from radioprint.recordings.reading import Source, read
from radioprint.recordings.recording import Annotation, Recording, Samples

__all__ = ["Annotation", "Recording", "Samples", "Source", "read"]
