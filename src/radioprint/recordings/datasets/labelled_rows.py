"""Data sets that keep the bursts of all devices in one array, beside a label for each row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from radioprint.recordings.containers import Member
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import LOADED_BYTES
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import StoredSamples, samples_of
from radioprint.recordings.stored import Stored, whole
from radioprint.recordings.unpacking import check_members
from radioprint.table import rows_by_value


@dataclass(frozen=True)
class _ChosenRows:
    samples: StoredSamples
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows), *self.samples.shape[1:])

    def __getitem__(self, index: slice, /) -> np.ndarray:
        rows = self.rows[index]
        if not len(rows):
            return self.samples[:0]
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        return np.concatenate([self.samples[run[0] : run[-1] + 1] for run in runs])


def by_device(
    file: InputFile, bursts: Stored, labels: Member, name: Callable[[int], str], **metadata: Any
) -> list[Recording]:
    """One recording for each label, in the order of their first rows; `name` spells a label."""
    samples = samples_of(bursts, file.shown)
    if samples.shape[:-1] != (labels.size,) or 8 * labels.size > LOADED_BYTES:
        raise file.error(
            f"{labels.size} labels for samples of shape {samples.shape}; copy it again"
        )
    numbers = whole(labels.open()).ravel()
    if numbers.dtype.kind == "c" or not np.isfinite(numbers).all() or np.any(numbers % 1):
        raise file.error("its labels are not whole numbers; copy it again")
    devices = rows_by_value(numbers)
    check_members(file, len(devices) - 1)
    return [
        file.recording(
            _ChosenRows(samples, rows),
            sample_type=samples.sample_type.name,
            first_index=int(rows[0]),
            file_rows=rows,
            label=name(int(numbers[rows[0]])),
            capture=file.shown,
            **metadata,
        )
        for rows in sorted(devices, key=lambda rows: rows[0])
    ]
