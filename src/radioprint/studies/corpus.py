"""Labelled bursts in memory, in each of the forms that a method may want."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Self

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.recordings.file_names import natural_order
from radioprint.signals import (
    Bursts,
    FrontEnd,
    Tuning,
    measure_cuts,
    nothing_found,
    read_bursts,
    tuning_of,
)
from radioprint.signals.raw import SEGMENT, Raw
from radioprint.table import object_column, rows_by_value

logger = logging.getLogger(__name__)

_AS_RECORDED = Raw(1.0, None, rate_stated=False), Tuning(1.0)


@dataclass(frozen=True)
class Corpus:
    """One row a burst."""

    device: np.ndarray
    capture: np.ndarray
    day: np.ndarray
    time: np.ndarray
    recording: np.ndarray
    cut: np.ndarray
    """The whole burst."""
    iq: np.ndarray
    """Its first 256 samples at unit RMS, (bursts, 2, 256)."""
    features: np.ndarray
    residual: np.ndarray
    usable: np.ndarray
    """Whether the front end could measure it."""

    def __len__(self) -> int:
        return len(self.device)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put one or more end to end."""
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*map(np.concatenate, columns))

    def rows_by_device(self) -> dict[str, np.ndarray]:
        """Each device's rows, the devices in name order."""
        rows = {self.device[own[0]]: own for own in rows_by_value(self.device) if len(own)}
        return {device: rows[device] for device in sorted(rows, key=natural_order)}

    def thinned(self, most: int) -> Self:
        """At most so many bursts of each device, evenly spread."""
        kept = [evenly(rows, most) for rows in self.rows_by_device().values()]
        return self[np.sort(np.concatenate(kept))]

    def recordings(self, labels: Sequence[str | None], front_end: FrontEnd) -> list[Recording]:
        """The cuts as burst arrays that need no file, in order and under other labels."""
        keys = zip(self.recording, self.capture, map(len, self.cut), labels, strict=True)
        recordings, first = [], 0
        for (source, capture, _, label), run in groupby(keys):
            rows = slice(first, first := first + len(list(run)))
            cuts = np.stack(list(self.cut[rows]))
            if len(cuts) == 1:  # A longer lone row would be searched, not taken as one burst.
                cuts = cuts[:, : front_end.longest_cut(tuning_of(source, front_end))]
            recording = Recording(
                cuts,
                sample_rate_hz=source.sample_rate_hz,
                frequency_hz=source.frequency_hz,
                start_time=None if np.isnan(time := self.time[rows.start]) else float(time),
                label=label,
                capture=capture,
                receiver=source.receiver,
            )
            recordings.append(recording)
        return recordings


def gather(
    parts: Mapping[str, Sequence[Recording]], front_end: FrontEnd, most_a_capture: int | None
) -> Corpus:
    """Read every labelled burst, and sort them by time; else by day, part and name."""
    pieces = []
    for number, (name, recordings) in enumerate(parts.items(), 1):
        batches = _labelled(name, recordings, front_end, most_a_capture)
        pieces += [_as_corpus(bursts, f"part {number}") for bursts in batches]
    corpus = Corpus.join(pieces)
    if np.isfinite(corpus.time).all():
        return corpus[corpus.time.argsort(kind="stable")]
    rank = {day: rank for rank, day in enumerate(sorted(set(corpus.day), key=natural_order))}
    return corpus[np.argsort([rank[day] for day in corpus.day], kind="stable")]


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def _labelled(
    name: str, recordings: Sequence[Recording], front_end: FrontEnd, most: int | None
) -> Iterator[Bursts]:
    seen: Counter[tuple[str, str]] = Counter()
    unlabelled = 0
    for bursts in read_bursts(recordings, front_end, with_samples=True, note_if_empty=False):
        kept = bursts.origin.label.astype(bool)
        unlabelled += int((~kept).sum())
        for row in np.flatnonzero(kept):
            seen[key := (bursts.origin.label[row], bursts.origin.capture[row])] += 1
            kept[row] = most is None or seen[key] <= most
        if kept.any():
            yield bursts[kept]
    if not seen and not unlabelled:
        raise InputError(nothing_found(recordings, front_end))
    if not seen:
        raise InputError(
            f"{name}: nothing says which device sent these bursts; give labelled SigMF, or a "
            "folder with one sub-folder for each device"
        )
    if unlabelled:
        logger.warning("%s: passed over %d bursts with no label", name, unlabelled)


def _as_corpus(bursts: Bursts, part: str) -> Corpus:
    origin = bursts.origin
    openings = list(map(_opening, origin.recording, bursts.start, origin.samples))
    dates = origin.time.astype("datetime64[s]").astype("datetime64[D]").astype(str)
    days = [
        recording.day or (part if date == "NaT" else date)
        for recording, date in zip(origin.recording, dates.tolist(), strict=True)
    ]
    return Corpus(
        device=origin.label,
        capture=origin.capture,
        day=object_column(days),
        time=origin.time,
        recording=origin.recording,
        cut=origin.samples,
        iq=measure_cuts(openings, *_AS_RECORDED).residual,
        features=bursts.features,
        residual=bursts.residual.reshape(len(bursts), -1),
        usable=bursts.usable,
    )


def _opening(recording: Recording, start: int, cut: np.ndarray) -> np.ndarray:
    """The cut of a burst found by searching opens with a margin, so go back to the recording."""
    if len(recording.samples.shape) == 2:
        return cut[:SEGMENT]
    first = int(start) - recording.first_index
    return recording.samples[first : first + min(SEGMENT, len(cut))]
