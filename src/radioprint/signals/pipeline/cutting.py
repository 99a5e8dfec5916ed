"""Which parts of a recording are bursts already, and which must be searched."""

import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from radioprint.recordings import Annotation, Recording
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.pipeline.measuring import measure_cuts
from radioprint.signals.pipeline.scanner import scan
from radioprint.signals.pipeline.screening import blank_damage, faults

logger = logging.getLogger(__name__)

BATCH_SAMPLES = 1 << 20
BATCH_BURSTS = 2048

_MARKS_TRIED = 16
_PLAIN_ROW = 1 << 12  # a lone row of no more samples is taken for one burst without a look
_WORTH_SKIPPING = 1 << 14  # samples between two annotations that cost more than a second read


@dataclass(frozen=True)
class Cuts:
    """Pre-cut bursts of one recording, in memory."""

    recording: Recording
    iq: np.ndarray | list[np.ndarray]
    starts: Sequence[int]
    labels: Sequence[str | None]
    times: Sequence[float | None] = ()

    @property
    def size(self) -> int:
        """The samples of all cuts together."""
        return self.iq.size if isinstance(self.iq, np.ndarray) else sum(map(len, self.iq))


@dataclass(frozen=True)
class Stretch:
    """Samples of one recording that are yet to be searched."""

    recording: Recording
    first: int
    stop: int
    label: str | None = None


def as_recorded(recording: Recording, front_end: FrontEnd, tuning: Tuning) -> Recording:
    """Make a lone column, or a lone row far longer than a burst, a stretch of time."""
    samples = recording.samples
    count, *width = samples.shape
    if width == [1]:
        return replace(recording, samples=samples[:].reshape(-1))
    is_long_row = count == 1 and width and width[0] > min(_PLAIN_ROW, front_end.longest_cut(tuning))
    if is_long_row and _is_many(row := samples[:1][0], front_end, tuning):
        return replace(recording, samples=row)
    return recording


def parts_of(recording: Recording, front_end: FrontEnd, tuning: Tuning) -> Iterator[Cuts | Stretch]:
    """Divide a recording, in order, into batches of cuts and stretches to search."""
    count, *width = recording.samples.shape
    if width:
        yield from _rows(recording)
    elif (marked := _within(recording.annotations, count)) and not _are_events(
        recording, marked, front_end, tuning
    ):
        yield from _annotated(recording, marked, front_end, tuning)
    else:
        yield _whole(recording, front_end, tuning)


def cut_out(
    found: Bursts, stretch: Stretch, front_end: FrontEnd, tuning: Tuning
) -> list[np.ndarray]:
    """The samples of bursts that a search found, each with its margins."""
    if not len(found):
        return []
    margins = np.array([front_end.margin(length, tuning) for length in found.length.tolist()])
    lengths = np.minimum(found.length, front_end.longest_cut(tuning) - 2 * margins)
    firsts = np.maximum(found.start - margins, stretch.first).tolist()
    stops = np.minimum(found.start + lengths + margins, stretch.stop).tolist()
    origin = min(firsts)
    span, _ = blank_damage(stretch.recording.samples[origin : max(stops)])
    return [span[a - origin : b - origin].copy() for a, b in zip(firsts, stops, strict=True)]


def _rows(recording: Recording) -> Iterator[Cuts]:
    count, width = recording.samples.shape
    step = min(max(BATCH_SAMPLES // max(width, 1), 1), BATCH_BURSTS)
    named = recording.per_row.get("label")
    for first in range(0, count, step):
        rows = recording.samples[first : first + step]
        labels = [None] * len(rows) if named is None else named[first : first + step].tolist()
        yield Cuts(recording, rows, range(first, first + len(rows)), labels)


def _whole(recording: Recording, front_end: FrontEnd, tuning: Tuning) -> Cuts | Stretch:
    count = recording.samples.shape[0]
    if count <= front_end.longest_cut(tuning):
        iq = recording.samples[:count]
        if faults(iq[None])[0] or front_end.is_cut(iq, tuning):
            return Cuts(recording, iq[None], [0], [None])
    return Stretch(recording, 0, count)


def _is_many(iq: np.ndarray, front_end: FrontEnd, tuning: Tuning) -> bool:
    """Whether what is given as one burst proves to be a recording of several."""
    if len(iq) > front_end.longest_cut(tuning):
        return True
    if faults(iq[None])[0] or front_end.is_cut(iq, tuning):
        return False
    return len(scan(iq, front_end, tuning)) > 1


def _within(annotations: Sequence[Annotation], count: int) -> list[Annotation]:
    """The distinct annotations that mark samples of the recording, in order and cut to fit."""
    fitted = (
        each if each.start + each.length <= count else replace(each, length=count - each.start)
        for each in dict.fromkeys(annotations)
        if 0 <= each.start < count and each.length > 0
    )
    return sorted(fitted, key=lambda each: each.start)


def _are_events(
    recording: Recording, marked: list[Annotation], front_end: FrontEnd, tuning: Tuning
) -> bool:
    """Whether short annotations mark a small part of a recording, and no burst among it."""
    lengths = [each.length for each in marked]
    if 4 * sum(lengths) > recording.sample_count or max(lengths) > front_end.longest_cut(tuning):
        return False
    for each in marked[:: -(-len(marked) // _MARKS_TRIED)]:
        if measure_cuts(
            _read_run(recording, [each], front_end, tuning).iq, front_end, tuning
        ).usable[0]:
            return False
    logger.info(
        "the annotations of %s mark no usable burst, so all of it is searched",
        recording.file,
        extra={"once": "events"},
    )
    return True


def _annotated(
    recording: Recording, marked: list[Annotation], front_end: FrontEnd, tuning: Tuning
) -> Iterator[Cuts | Stretch]:
    longest, lone = front_end.longest_cut(tuning), marked[0]
    if len(marked) > 1:
        longest = min(longest, recording.samples.shape[0] - 1)
    elif lone.length <= longest:
        iq = recording.samples[lone.start : lone.start + lone.length]
        longest = 0 if _is_many(iq, front_end, tuning) else longest
    run: list[Annotation] = []
    for each in _without_umbrellas(marked, longest):
        if run and (each.length > longest or _ends_run(run, each)):
            yield _read_run(recording, run, front_end, tuning)
            run = []
        if each.length > longest:
            yield Stretch(recording, each.start, each.start + each.length, each.label)
        else:
            run.append(each)
    if run:
        yield _read_run(recording, run, front_end, tuning)


def _without_umbrellas(marked: list[Annotation], longest: int) -> list[Annotation]:
    """Drop each long annotation that covers marked bursts, lending them its label."""
    bursts = [each for each in marked if each.length <= longest]
    starts = [each.start for each in bursts]
    searched, covered_until = [], 0
    for each in sorted(marked, key=lambda each: (each.start, each.label is None)):
        stop = each.start + each.length
        if each.length <= longest or stop <= covered_until:
            continue
        first, covered_until = max(each.start, covered_until), stop
        inside = range(bisect_left(starts, first), bisect_left(starts, stop))
        for index in inside:
            bursts[index] = replace(bursts[index], label=bursts[index].label or each.label)
        if not inside:
            searched.append(replace(each, start=first, length=stop - first))
    return sorted(bursts + searched, key=lambda each: each.start)


def _ends_run(run: list[Annotation], following: Annotation) -> bool:
    return (
        len(run) >= BATCH_BURSTS
        or following.start - run[0].start > BATCH_SAMPLES
        or following.length * len(run) > 4 * BATCH_SAMPLES
        or following.start - run[-1].start - run[-1].length > _WORTH_SKIPPING
    )


def _read_run(
    recording: Recording, run: list[Annotation], front_end: FrontEnd, tuning: Tuning
) -> Cuts:
    first = run[0].start
    span = recording.samples[first : max(each.start + each.length for each in run)]
    cuts = []
    for each in run:
        cut = span[each.start - first : each.start - first + each.length].copy()
        if each.band_hz and not faults(cut[None])[0]:
            cut = front_end.isolate(cut, each.band_hz, tuning)
        cuts.append(cut)
    starts, labels, times = zip(*((each.start, each.label, each.time) for each in run), strict=True)
    return Cuts(recording, cuts, starts, labels, times)
