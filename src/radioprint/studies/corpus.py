"""Labelled bursts in memory, in each of the forms that a method may want."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording, natural_order
from radioprint.signals import Bursts, FrontEnd, Reading, nothing_found, tuning_of
from radioprint.studies.examples import Examples
from radioprint.table import Table, object_column, rows_by_value

logger = logging.getLogger(__name__)

SEGMENT = 256
"""The samples that the open-set paper's methods get."""
_LONGEST_INPUT = 16384


@dataclass(frozen=True, eq=False)
class Corpus(Table):
    """One row a burst."""

    device: np.ndarray
    capture: np.ndarray
    day: np.ndarray
    receiver: np.ndarray
    time: np.ndarray
    recording: np.ndarray
    cut: np.ndarray
    """The whole burst."""
    iq: np.ndarray
    """Its first 256 samples at unit RMS, (bursts, 2, 256)."""
    features: np.ndarray
    """NaN where not measured."""
    residual: np.ndarray
    usable: np.ndarray
    """Whether the front end could measure it."""

    def rows_by_device(self) -> dict[str, np.ndarray]:
        """Each device's rows, the devices in name order."""
        rows = {self.device[own[0]]: own for own in rows_by_value(self.device) if len(own)}
        return {device: rows[device] for device in sorted(rows, key=natural_order)}

    def thinned(self, most: int) -> Self:
        """At most so many bursts of each device, evenly spread."""
        kept = [evenly(rows, most) for rows in self.rows_by_device().values()]
        return self[np.sort(np.concatenate(kept))]

    def examples(self, labels: np.ndarray | None, front_end: FrontEnd) -> Examples:
        """Copies, so that one method cannot change what the next one sees."""
        return Examples(
            labels=None if labels is None else labels.copy(),
            iq=self.iq.copy(),
            samples=object_column([cut.copy() for cut in self.cut]),
            features=self.features.copy(),
            feature_names=tuple(feature.name for feature in front_end.features),
            days=self.day.copy(),
            receivers=self.receiver.copy(),
        )

    def usual_length(self) -> int:
        """The samples that hold nearly every burst whole, within what a network can take."""
        return min(int(np.quantile([len(cut) for cut in self.cut], 0.95)), _LONGEST_INPUT)

    def recordings(self, labels: np.ndarray | None, front_end: FrontEnd) -> list[Recording]:
        """The cuts as burst arrays that need no file, in order; `labels` become their names."""
        times = [None if np.isnan(time) else time for time in self.time.tolist()]
        keys = zip(self.recording, self.capture, times, map(len, self.cut), strict=True)
        recordings, first = [], 0
        for (source, capture, time, _), run in groupby(keys):
            rows = slice(first, first := first + len(list(run)))
            cuts = np.stack(list(self.cut[rows]))
            if len(cuts) == 1:  # A longer lone row would be searched, not taken as one burst.
                cuts = cuts[:, : front_end.longest_cut(tuning_of(source, front_end))]
            recording = Recording(
                cuts,
                sample_rate_hz=source.sample_rate_hz,
                frequency_hz=source.frequency_hz,
                start_time=time,
                capture=capture,
                receiver=source.receiver,
                per_row={}
                if labels is None
                else {"label": labels[rows].astype(str).astype(object)},
            )
            recordings.append(recording)
        return recordings


def parts_of(source: Any, reading: Reading) -> dict[str, Any]:
    """A study's input by name: each of several paths, or else all of it. Empty for no input."""
    items = source if isinstance(source, list | tuple) else [source]
    described = any(each is not None for each in (reading.labels, reading.days, reading.receivers))
    if all(isinstance(item, str | os.PathLike) for item in items) and not (described and items[1:]):
        return {str(item): item for item in items}
    return {"input": source}


def title_of(parts: Mapping[str, Any]) -> str:
    """What a report calls them together."""
    return " + ".join(Path(name).absolute().name for name in parts)


def gather(
    parts: Mapping[str, Sequence[Recording]],
    front_end: FrontEnd,
    most_a_capture: int | None,
    reading: Reading | None = None,
    most_devices: int | None = None,
) -> Corpus:
    """The labelled bursts of the devices heard most, by time; else by day, part and name."""
    pieces, heard = [], Counter[str]()
    for number, (name, recordings) in enumerate(parts.items(), 1):
        batches = _labelled(
            name, recordings, front_end, most_a_capture, reading or Reading(), heard
        )
        pieces += [_as_corpus(bursts, f"part {number}") for bursts in batches]
    corpus = Corpus.join(pieces)
    if most_devices and len(heard) > most_devices:
        frequent = dict(heard.most_common(most_devices))
        corpus = corpus[np.array([device in frequent for device in corpus.device])]
    if np.isfinite(corpus.time).all():
        return corpus[corpus.time.argsort(kind="stable")]
    rank = {day: rank for rank, day in enumerate(sorted(set(corpus.day), key=natural_order))}
    return corpus[np.argsort([rank[day] for day in corpus.day], kind="stable")]


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def iq_planes(cuts: Sequence[np.ndarray] | np.ndarray, length: int) -> np.ndarray:
    """Each cut trimmed or padded to `length`, at unit RMS: float32 (cuts, 2, length)."""
    planes = np.zeros((len(cuts), 2, length), np.float32)
    for row, cut in zip(planes, cuts, strict=True):
        row[:, : len(cut)] = cut[:length].real, cut[:length].imag
    planes[~np.isfinite(planes)] = 0
    power = np.einsum("bpn,bpn->b", planes, planes, dtype=float) / length
    planes /= np.sqrt(np.where(power > 0, power, 1))[:, None, None]
    return planes


def _labelled(
    name: str,
    recordings: Sequence[Recording],
    front_end: FrontEnd,
    most: int | None,
    reading: Reading,
    heard: Counter[str],
) -> Iterator[Bursts]:
    """Up to `most` of each capture, while `heard` counts them all."""
    seen: Counter[tuple[str, str]] = Counter()
    unlabelled = 0
    for bursts in reading.bursts(recordings, front_end, with_samples=True, note_if_empty=False):
        kept = bursts.origin.label.astype(bool)
        heard.update(bursts.origin.label[kept])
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
            f"{name}: nothing says which device sent these bursts; give labelled arrays or SigMF, "
            "or a folder with one sub-folder for each device"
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
        receiver=origin.receiver,
        time=origin.time,
        recording=origin.recording,
        cut=origin.samples,
        iq=iq_planes(openings, SEGMENT),
        features=np.where(bursts.usable[:, None], bursts.features, np.nan),
        residual=np.where(bursts.usable[:, None], bursts.residual.reshape(len(bursts), -1), np.nan),
        usable=bursts.usable,
    )


def _opening(recording: Recording, start: int, cut: np.ndarray) -> np.ndarray:
    """The cut of a burst found by searching opens with a margin, so go back to the recording."""
    if len(recording.samples.shape) == 2:
        return cut[:SEGMENT]
    first = int(start) - recording.first_index
    return recording.samples[first : first + min(SEGMENT, len(cut))]
