"""`extract`: bursts cut out as labelled SigMF, with their measured features."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording, SigmfWriter, Source
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd
from radioprint.signals.options import Reading
from radioprint.text import file_stem

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extracted:
    """One SigMF recording that `extract` wrote."""

    file: str
    """Its metadata file."""
    source: str
    """The capture that its bursts came from."""
    bursts: int
    labels: dict[str, int]


class _Cut(NamedTuple):
    samples: np.ndarray
    label: str | None
    recording: Recording
    capture: str
    time: float
    extras: dict[str, Any]


def extract(source: Source, out: str | os.PathLike[str], **options: Any) -> list[Extracted]:
    """Write each capture's usable bursts to one SigMF recording in the folder `out`.

    A burst's ``core:label`` is the identity that it claims, else its source's label. No file is
    ever replaced. `options` are those of `Reading`; the signal is guessed if none is given.
    """
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be the path of a folder, not {type(out).__name__}")
    reading = Reading.of(**options)
    recordings = reading.recordings(source)
    front_end = reading.new_front_end(recordings, lasting=False)
    batches = reading.bursts(recordings, front_end, with_samples=True)
    return write_bursts(batches, front_end, Path(out))


def write_bursts(
    batches: Iterable[Bursts], front_end: FrontEnd, out: Path, first_number: int = 1
) -> list[Extracted]:
    """Write bursts that were read with their samples, numbering the files from `first_number`."""
    written: list[Extracted] = []
    for _, alike in groupby(_usable_cuts(batches, front_end), _file_key):
        written += _write_capture(alike, out, first_number + len(written), front_end.name)
    return written


def _write_capture(
    cuts: Iterator[_Cut], out: Path, number: int, signal: str
) -> Iterator[Extracted]:
    """One file, or more if its metadata fills up; the numbers keep the input's order."""
    for index, first in enumerate(cuts, number):
        stem = out / f"{index:04d}-{file_stem(_short_name(first.capture))}"
        yield _write(stem, first, cuts, signal)


def _short_name(capture: str) -> str:
    return PurePath(capture).stem.replace(".", "_") or "bursts"


def _file_key(cut: _Cut) -> tuple[object, ...]:
    recording = cut.recording
    tuning = recording.sample_rate_hz, recording.frequency_hz
    return cut.capture, *tuning, recording.day, recording.receiver


def _usable_cuts(batches: Iterable[Bursts], front_end: FrontEnd) -> Iterator[_Cut]:
    skipped: Counter[str] = Counter()
    for bursts in batches:
        skipped.update(bursts.skipped[~bursts.usable])
        yield from _cuts(bursts[bursts.usable], front_end)
    for reason, count in skipped.items():
        logger.info("left out %d unusable bursts: %s", count, reason)


def _cuts(bursts: Bursts, front_end: FrontEnd) -> Iterator[_Cut]:
    names = [*(feature.name for feature in front_end.features), "snr_db", "level_db"]
    values = np.column_stack([bursts.features, bursts.snr_db, bursts.level_db]).tolist()
    details = {name: column.tolist() for name, column in bursts.details.items()}
    origin, starts = bursts.origin, bursts.start.tolist()
    for row, time in enumerate(origin.time.tolist()):
        extras = {
            "source": PurePath(origin.file[row]).name,
            "source_start": starts[row],
            "features": dict(zip(names, values[row], strict=True)),
            **{name: column[row] for name, column in details.items()},
        }
        label = bursts.claimed[row] or origin.label[row]
        recording, capture = origin.recording[row], origin.capture[row]
        yield _Cut(origin.samples[row], label, recording, capture, time, extras)


def _write(stem: Path, first: _Cut, others: Iterator[_Cut], signal: str) -> Extracted:
    """Write cuts until there are no more, or the file is full."""
    # The files may be shared, so they tell captures apart without giving away their paths.
    digest = hashlib.sha256(os.fsencode(first.capture)).hexdigest()[:8]
    capture = f"{_short_name(first.capture)}-{digest}"
    like = replace(first.recording, label=None, capture=capture, start_time=first.time)
    labels: Counter[str | None] = Counter()
    with SigmfWriter(stem, like, {"signal": signal}) as writer:
        for cut in chain([first], others):
            writer.append(cut.samples, cut.label, cut.extras, time=cut.time)
            labels[cut.label] += 1
            if writer.is_full:
                break
    named = {label: count for label, count in labels.most_common() if label}
    return Extracted(str(writer.meta_path), first.capture, labels.total(), named)
