"""`identify` over many files: the cluster measures bursts and runs the experts.

Scoring and pooling stay with the caller, who sees the bursts in input order, so the verdicts are
those of a single machine.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from logging.handlers import BufferingHandler
from typing import Any

import numpy as np

from radioprint import progress
from radioprint.api import Gallery
from radioprint.cluster import tasks
from radioprint.errors import InputError
from radioprint.experts import Experts
from radioprint.identification import Verdicts
from radioprint.recordings import Recording, Source
from radioprint.signals import (
    Bursts,
    FrontEnd,
    Reading,
    is_too_long_to_hold,
    nothing_found,
    parcels,
)
from radioprint.table import object_column

logger = logging.getLogger(__name__)


def identify_on_cluster(
    gallery: Gallery, source: Source, address: str, **options: Any
) -> Iterator[Verdicts]:
    """As `Gallery.identify_batches`, on the Ray cluster at `address`, or on a "local" one."""

    def reader(
        reading: Reading, recordings: Sequence[Recording], front_end: FrontEnd
    ) -> Iterator[Bursts]:
        if front_end.reads_logs or reading.claims not in (None, "labels"):
            raise InputError(
                "--ray takes neither logs nor --claims other than labels; leave it out"
            )
        return measure_on_cluster(reading, recordings, front_end, gallery.contents.columns.experts)

    gallery.refresh()  # A bad gallery is refused before a cluster is started for it.
    with tasks.connected(address):
        yield from gallery.identify_batches(source, reader=reader, **options)


def measure_on_cluster(
    reading: Reading, recordings: Sequence[Recording], front_end: FrontEnd, experts: Experts | None
) -> Iterator[Bursts]:
    """As `Reading.bursts`, with `Bursts.learned` filled in."""
    shared = {"reading": reading, "front_end": front_end, "experts": tasks.share(experts)}
    found = 0
    for too_long, run in groupby(recordings, is_too_long_to_hold):
        if too_long:
            batches = _with_learned(reading, list(run), front_end, experts)
        else:
            batches = _shipped(list(parcels(run)), shared)
        for bursts in batches:
            found += len(bursts)
            yield bursts
    if not found:
        logger.info("%s", nothing_found(recordings, front_end))


def _shipped(load: list[list[Recording]], shared: dict[str, Any]) -> Iterator[Bursts]:
    calls = (
        {"parcel": [replace(each, samples=each.samples[:]) for each in parcel]} | shared
        for parcel in load
    )
    told = set()
    answers = tasks.spread(_measure, calls, ordered=True)
    for batches, notes in progress.track(answers, "Measuring bursts", len(load)):
        for note in notes:
            if note not in told:
                logger.log(*note)
                told.add(note)
        yield from batches


def _measure(
    reading: Reading, parcel: list[Recording], front_end: FrontEnd, experts: Experts | None
) -> tuple[list[Bursts], list[tuple[int, str]]]:
    """Runs on a worker, and brings back the notes that the user would otherwise never see."""
    library, notes = logging.getLogger("radioprint"), BufferingHandler(capacity=1 << 30)
    library.setLevel(logging.INFO)
    library.addHandler(notes)
    try:
        batches = list(_with_learned(reading, parcel, front_end, experts))
    finally:
        library.removeHandler(notes)
    return batches, [(record.levelno, record.getMessage()) for record in notes.buffer]


def _with_learned(
    reading: Reading, recordings: list[Recording], front_end: FrontEnd, experts: Experts | None
) -> Iterator[Bursts]:
    """Measure and run the experts. The bursts' recordings lose their samples, to travel light."""
    nothing = np.empty(0, np.complex64)
    for bursts in reading.bursts(recordings, front_end, note_if_empty=False):
        sources = bursts.origin.recording
        light = {each: replace(each, samples=nothing, annotations=()) for each in set(sources)}
        bursts = bursts.with_origin(recording=object_column([light[each] for each in sources]))
        yield replace(bursts, learned=experts.learned(bursts.residual) if experts else None)
