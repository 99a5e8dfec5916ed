"""From recordings to measured bursts: in input order, in flat memory and on every core."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import cast

import numpy as np

from radioprint import progress
from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.pipeline.cutting import (
    BATCH_BURSTS,
    BATCH_SAMPLES,
    Cuts,
    Stretch,
    as_recorded,
    cut_out,
    parts_of,
)
from radioprint.signals.pipeline.measuring import measure_cuts
from radioprint.signals.pipeline.mirror import are_mirrored, is_found_in_mirror, warn_of_swap
from radioprint.signals.pipeline.origin import Run, capture_of, located
from radioprint.signals.pipeline.parcels import parcels
from radioprint.signals.pipeline.read_ahead import Step, run_ahead
from radioprint.signals.pipeline.scanner import Scanner
from radioprint.signals.pipeline.screening import ClippingWatch, require_short_rows, require_signal
from radioprint.signals.settings import (
    files_of,
    naming,
    note_assumed_rate,
    require_kind,
    tuning_of,
)
from radioprint.table import object_column
from radioprint.units import format_hertz

logger = logging.getLogger(__name__)


def read_bursts(
    recordings: Iterable[Recording],
    front_end: FrontEnd,
    *,
    with_samples: bool = False,
    note_if_empty: bool = True,
    clipping: ClippingWatch | None = None,
) -> Iterator[Bursts]:
    """Find and measure every burst, in input order and in batches that are never empty.

    `with_samples` fills in `Origin.samples`. Pass `clipping` to learn how clipped each file is.
    """
    recordings = list(recordings)
    if not recordings:
        return
    require_kind(recordings, type(front_end))
    if front_end.reads_logs:
        if with_samples:
            raise InputError(f"{recordings[0].file}: a log holds no samples to cut out")
        batches = front_end.logged(recordings)
    else:
        batches = _measured(recordings, front_end, with_samples, clipping or ClippingWatch())
    empty = True
    for bursts in batches:
        empty = empty and not bursts.usable.any()
        yield bursts
    if empty and note_if_empty:
        logger.info("%s", nothing_found(recordings, front_end))


def nothing_found(recordings: Sequence[Recording], front_end: FrontEnd) -> str:
    """Say that the input held no usable bursts, and what it was taken to be."""
    first = recordings[0]
    where = files_of(recordings)
    if front_end.reads_logs:
        return f"no usable rows in {where}"
    rate = format_hertz(tuning_of(first, front_end).sample_rate_hz, "S/s")
    return (
        f"no bursts found in {where}, read as signal {front_end.name} at {rate} with sample type "
        f"{first.sample_type}; check --signal, --rate and --dtype"
    )


def _measured(
    recordings: list[Recording], front_end: FrontEnd, with_samples: bool, clipping: ClippingWatch
) -> Iterator[Bursts]:
    parcelled = [[_as_recorded(each, front_end) for each in own] for own in parcels(recordings)]
    recordings = [each for parcel in parcelled for each in parcel]
    _refuse_unusable(recordings, front_end)
    note_assumed_rate(recordings, front_end)
    reader = _Reader(recordings, front_end, with_samples, clipping)
    samples = sum(each.sample_count for each in recordings)
    steps = (step for parcel in parcelled for step in reader.steps(parcel))
    upright = mirrored = 0
    with progress.task("Measuring bursts", samples) as advance:
        for bursts in _in_batches(run_ahead(steps), advance):
            in_mirror = are_mirrored(bursts, front_end)
            upright += int(np.sum(bursts.usable & ~in_mirror))
            mirrored += int(in_mirror.sum())
            yield bursts
    if mirrored > upright or (not upright and is_found_in_mirror(recordings, front_end)):
        warn_of_swap(files_of(recordings))


class _Reader:
    """Reads the input piece by piece, and makes a step of each piece."""

    def __init__(
        self,
        recordings: list[Recording],
        front_end: FrontEnd,
        with_samples: bool,
        clipping: ClippingWatch,
    ) -> None:
        self._recordings = recordings
        self._front_end = front_end
        self._with_samples = with_samples
        self._per_file = Counter(each.file for each in recordings)
        self._clipping = clipping

    def steps(self, parcel: list[Recording]) -> Iterator[Step]:
        for (tuning, searched), parts in groupby(self._parts(parcel), self._kind):
            if searched:
                for stretch in cast(Iterator[Stretch], parts):
                    yield from self._search_steps(stretch, tuning)
            else:
                yield from self._cut_steps(cast(Iterator[Cuts], parts), tuning)

    def _kind(self, part: Cuts | Stretch) -> tuple[Tuning, bool]:
        return tuning_of(part.recording, self._front_end), isinstance(part, Stretch)

    def _parts(self, parcel: list[Recording]) -> Iterator[Cuts | Stretch]:
        for recording in parcel:
            tuning = tuning_of(recording, self._front_end)
            with naming(recording.file):
                for part in parts_of(recording, self._front_end, tuning):
                    if isinstance(part, Cuts) and self._is_lone_miss(part, tuning):
                        yield Stretch(recording, 0, part.size)
                    else:
                        yield part

    def _is_lone_miss(self, cuts: Cuts, tuning: Tuning) -> bool:
        """Whether the whole input is one short file that proves to be no single burst."""
        return (
            len(self._recordings) == 1
            and not cuts.recording.annotations
            and cuts.recording.samples.shape == (cuts.size,)
            and not measure_cuts(cuts.iq, self._front_end, tuning).usable.any()
        )

    def _cut_steps(self, parts: Iterable[Cuts], tuning: Tuning) -> Iterator[Step]:
        batch: list[Cuts] = []
        sources: list[Run] = []
        bursts = samples = 0
        for cuts in parts:
            batch.append(cuts)
            sources.append(self._source_of(cuts, tuning))
            bursts, samples = bursts + len(cuts.starts), samples + cuts.size
            if 2 * bursts > BATCH_BURSTS or 2 * samples > BATCH_SAMPLES:
                yield Step(partial(self._measure, batch, sources, tuning), samples)
                batch, sources, bursts, samples = [], [], 0, 0
        if batch:
            yield Step(partial(self._measure, batch, sources, tuning), samples)

    def _source_of(self, cuts: Cuts, tuning: Tuning) -> Run:
        recording = cuts.recording
        count, *width = recording.samples.shape
        single = count == 1 if width else len(recording.annotations) <= 1
        capture = self._capture(recording, single)
        self._clipping.check(np.concatenate(cuts.iq[:64]), recording.file)
        return Run(recording, tuning.sample_rate_hz, capture, cuts.labels, cuts.times)

    def _capture(self, recording: Recording, single: bool) -> str:
        return capture_of(recording, single_burst=single and self._per_file[recording.file] == 1)

    def _measure(self, batch: list[Cuts], sources: list[Run], tuning: Tuning) -> Bursts:
        cuts = batch[0].iq if len(batch) == 1 else [cut for part in batch for cut in part.iq]
        with naming(batch[0].recording.file):
            bursts = measure_cuts(cuts, self._front_end, tuning)
        start = np.concatenate([part.starts for part in batch])
        samples = object_column(list(cuts)) if self._with_samples else None
        return located(replace(bursts, start=start), sources, samples)

    def _search_steps(self, stretch: Stretch, tuning: Tuning) -> Iterator[Step]:
        recording = stretch.recording
        with naming(recording.file):
            scanner = Scanner(self._front_end, tuning)

        def search(iq: np.ndarray, last: bool) -> Bursts:
            with naming(recording.file):
                found = [scanner.feed(iq), scanner.finish()] if last else [scanner.feed(iq)]
            return Bursts.join(found).shifted(stretch.first)

        for first in range(stretch.first, stretch.stop, BATCH_SAMPLES):
            stop = min(first + BATCH_SAMPLES, stretch.stop)
            iq = recording.samples[first:stop]
            self._clipping.check(iq, recording.file)
            finish = partial(self._locate, stretch, tuning)
            yield Step(partial(search, iq, stop == stretch.stop), len(iq), True, finish)

    def _locate(self, stretch: Stretch, tuning: Tuning, bursts: Bursts) -> Bursts:
        recording = stretch.recording
        samples = None
        if self._with_samples:
            samples = object_column(cut_out(bursts, stretch, self._front_end, tuning))
        single = len(bursts) == 1 and recording.sample_count <= BATCH_SAMPLES
        capture = self._capture(recording, single and len(recording.annotations) <= 1)
        source = Run(recording, tuning.sample_rate_hz, capture, [stretch.label] * len(bursts))
        return located(bursts, [source], samples)


def _as_recorded(recording: Recording, front_end: FrontEnd) -> Recording:
    with naming(recording.file):
        return as_recorded(recording, front_end, tuning_of(recording, front_end))


def _refuse_unusable(recordings: list[Recording], front_end: FrontEnd) -> None:
    """A dead file of one burst among sound ones is skipped; any larger one is an error."""
    require_short_rows(recordings)
    require_signal(recordings)
    for _, group in groupby(recordings, lambda each: each.file):
        first, *others = group
        rows = first.samples.shape[0] if len(first.samples.shape) == 2 else 1
        if rows > 1 or first.sample_count > front_end.longest_cut(tuning_of(first, front_end)):
            require_signal([first, *others])


def _in_batches(
    results: Iterator[tuple[Bursts, int]], advance: progress.Advance
) -> Iterator[Bursts]:
    """Join the results of small steps, since every batch costs its reader a fixed amount."""
    held: list[Bursts] = []
    covered = 0
    for bursts, samples in results:
        advance(samples)
        covered += samples
        held += [bursts] if len(bursts) else []
        if held and (2 * covered > BATCH_SAMPLES or 2 * len(bursts) > BATCH_BURSTS):
            yield Bursts.join(held)
            held, covered = [], 0
    if held:
        yield Bursts.join(held)
