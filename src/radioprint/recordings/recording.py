"""What every reader returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from radioprint.text import device_name


class Samples(Protocol):
    """Complex samples that stay on disk until sliced. A complex64 array is one too."""

    @property
    def shape(self) -> tuple[int, ...]:
        """``(samples,)`` for a stretch of time, ``(bursts, samples)`` for one burst a row."""

    def __getitem__(self, index: slice, /) -> np.ndarray:
        """Read along the first axis, as complex64 with integer full scale at 1."""


@dataclass(frozen=True)
class LogFile:
    """The `Samples` of a log of another receiver's measurements: there are none."""

    location: str
    shape = (0,)

    def __getitem__(self, index: slice, /) -> np.ndarray:
        return np.empty(0, np.complex64)


@dataclass(frozen=True, slots=True)
class Annotation:
    """A stretch of a recording that its metadata marks as one burst."""

    start: int
    """Counted from the start of its `Recording`."""
    length: int
    label: str | None = None
    band_hz: tuple[float, float] | None = None
    """Lower and upper edge, relative to the recording's centre."""
    time: float | None = None
    """UTC seconds, where the silence between bursts was cut out."""

    def __post_init__(self) -> None:
        _spell(self, "label")


@dataclass(frozen=True, eq=False)
class Recording:
    """Samples taken at one rate and tuning, with whatever their source says about them."""

    samples: Samples
    file: str = "array"
    sample_type: str = "cf32"
    sample_rate_hz: float | None = None
    frequency_hz: float | None = None
    start_time: float | None = None
    """UTC seconds since 1970."""
    first_index: int = 0
    """Where sample or row 0 lies in the file, when a file holds several recordings."""
    annotations: tuple[Annotation, ...] = ()
    label: str | None = None
    """The transmitter, where the source itself names it."""
    folder_label: str | None = None
    """The sub-folder that holds it, when a folder of one sub-folder per device was read."""
    capture: str | None = None
    """Names the capture, where that is not simply the file, its day and its receiver."""
    day: str | None = None
    receiver: str | None = None
    rails: tuple[float, float] | None = None
    """The least and greatest I or Q that an integer sample type can hold, as `samples` gives it."""
    per_row: Mapping[str, np.ndarray] = field(default_factory=dict)
    """`label`, `day` or `receiver`, where it differs among the rows of a burst array."""

    def __post_init__(self) -> None:
        _spell(self, "label", "folder_label", "day", "receiver")

    @property
    def is_log(self) -> bool:
        """Whether it holds measurements in place of samples."""
        return isinstance(self.samples, LogFile)

    @property
    def sample_count(self) -> int:
        """All its samples, in every row."""
        return math.prod(self.samples.shape)


def _spell(owner: object, *fields: str) -> None:
    """Names that differ only in Unicode form or in the space around them are one name."""
    for name in fields:
        if (value := getattr(owner, name)) is not None:
            object.__setattr__(owner, name, device_name(value) or None)
