"""Files and arrays in, `Recording` objects out."""

from radioprint.recordings.recording import Annotation, Recording, Samples

__all__ = ["Annotation", "Recording", "Samples"]
