"""Where bursts came from: the columns of `Bursts.origin`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import PurePath

import numpy as np

from radioprint.recordings import Recording
from radioprint.signals.bursts import Bursts, Origin
from radioprint.table import object_column


@dataclass(frozen=True)
class Run:
    """What some consecutive bursts share."""

    recording: Recording
    sample_rate_hz: float
    capture: str
    labels: Sequence[str | None]
    """One a burst, from the annotations."""
    times: Sequence[float | None] = ()
    """Likewise, if any: they beat the times that counting samples gives."""


def capture_of(recording: Recording, *, single_burst: bool) -> str:
    """A file of many bursts, or the folder of files that hold one each; by day and receiver."""
    if recording.capture:
        return recording.capture
    is_own = recording.file == Recording.file or not single_burst
    place = recording.file if is_own else str(PurePath(recording.file).parent)
    return ":".join(filter(None, [place, recording.day, recording.receiver]))


def located(bursts: Bursts, sources: Sequence[Run], samples: np.ndarray | None = None) -> Bursts:
    """Fill in `origin`, and count `start` from the head of the file instead of the recording."""
    counts = [len(source.labels) for source in sources]
    recordings = [source.recording for source in sources]

    def spread(values: Sequence[object], dtype: type = object) -> np.ndarray:
        return np.repeat(object_column(values).astype(dtype), counts)

    labels = object_column(
        [
            label or source.recording.label or source.recording.folder_label
            for source in sources
            for label in source.labels
        ]
    )
    # The rows of a burst array do not tell how far apart they were.
    timed = spread([len(each.samples.shape) == 1 for each in recordings], bool)
    elapsed_s = timed * bursts.start / spread([each.sample_rate_hz for each in sources], float)
    start_time = [np.nan if each.start_time is None else each.start_time for each in recordings]
    time = spread(start_time, float) + elapsed_s
    if any(any(source.times) for source in sources):
        stated = [t for each in sources for t in each.times or [None] * len(each.labels)]
        marked = np.array(stated, float)
        elapsed_s = np.where(np.isnan(marked - time), elapsed_s, elapsed_s + marked - time)
        time = np.where(np.isnan(marked), time, marked)
    origin = Origin(
        recording=spread(recordings),
        file=spread([each.file for each in recordings]),
        capture=spread([source.capture for source in sources]),
        label=np.where(labels.astype(bool), labels, bursts.claimed),
        time=time,
        elapsed_s=np.where(timed, elapsed_s, np.nan),
        receiver=spread([each.receiver for each in recordings]),
        samples=np.full(len(bursts), None) if samples is None else samples,
        digest=np.zeros(len(bursts), np.uint64),
    )
    start = bursts.start + spread([each.first_index for each in recordings], np.int64)
    for recording, count, stop in zip(recordings, counts, accumulate(counts), strict=True):
        if recording.per_row.keys() - {"label"}:
            rows = slice(stop - count, stop)
            own = _of_rows(recording, bursts.start[rows])
            origin.recording[rows] = object_column(own)
            origin.capture[rows] = [capture_of(each, single_burst=False) for each in own]
            origin.receiver[rows] = [each.receiver for each in own]
    return replace(bursts, start=start, located=origin)


def _of_rows(recording: Recording, rows: np.ndarray) -> list[Recording]:
    """For each row, the recording with that row's day and receiver."""
    days, receivers = (
        recording.per_row[fact][rows] if fact in recording.per_row else [shared] * len(rows)
        for fact, shared in (("day", recording.day), ("receiver", recording.receiver))
    )
    keys = list(zip(days, receivers, strict=True))
    alike = {
        key: replace(recording, day=key[0], receiver=key[1], capture=None) for key in set(keys)
    }
    return [alike[key] for key in keys]
