"""Undoing a swap of I and Q, which mirrors the spectrum."""

from dataclasses import dataclass, replace

import numpy as np

from radioprint.recordings.recording import Annotation, Recording, Samples


def swapped(iq: np.ndarray) -> np.ndarray:
    """The same complex64 samples with I and Q exchanged."""
    exchanged = np.empty(iq.shape, np.complex64)
    exchanged.real, exchanged.imag = iq.imag, iq.real
    return exchanged


def with_iq_swapped(recording: Recording) -> Recording:
    """The recording with I and Q exchanged. One that has been through here is left as it is."""
    if isinstance(recording.samples, _Swapped) or recording.is_log:
        return recording
    annotations = tuple(map(_mirrored, recording.annotations))
    return replace(recording, samples=_Swapped(recording.samples), annotations=annotations)


@dataclass(frozen=True)
class _Swapped:
    stored: Samples

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    def __getitem__(self, index: slice, /) -> np.ndarray:
        return swapped(self.stored[index])


def _mirrored(annotation: Annotation) -> Annotation:
    band_hz = annotation.band_hz
    return replace(annotation, band_hz=(-band_hz[1], -band_hz[0])) if band_hz else annotation
