"""`inspect`: what some files are, how they were read, and the bursts in them."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import PurePath
from typing import Any

from radioprint.recordings import Recording, Source
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd
from radioprint.signals.options import Reading
from radioprint.signals.pipeline.cutting import BATCH_SAMPLES
from radioprint.signals.pipeline.screening import ClippingWatch, require_signal
from radioprint.text import iso_time

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspection:
    """One file, or one folder of files that were read alike."""

    file: str
    files: int
    sample_type: str
    sample_rate_hz: float | None
    frequency_hz: float | None
    time: str | None
    """When the recording began, in UTC."""
    samples: int
    duration_s: float | None
    rows: int | None
    """Of a burst array."""
    annotations: int
    signal: str | None
    """None if there is no sample rate to search at; then the counts below are None too."""
    settings: dict[str, Any]
    """What the front end found out, such as LoRa's spreading factor."""
    bursts: int | None
    skipped: dict[str, int]
    """Unusable bursts by reason."""
    labels: dict[str, int]
    """Usable bursts by the name under which `enroll` would take them."""
    snr_db: float | None
    """The mean over the usable bursts, as is `level_db`."""
    level_db: float | None
    clipped: float
    """The share of the strongest samples that sit at the converter's limit."""


def inspect(
    source: Source, *, by_folder_from: int | None = None, **options: Any
) -> list[Inspection]:
    """Describe each file, guessing the signal if none is given.

    With at least `by_folder_from` files, describe each folder instead.
    """
    reading = Reading.of(**options)
    recordings = reading.recordings(source)
    by_folder = len({each.file for each in recordings}) >= (by_folder_from or math.inf)
    places = {r.file: str(PurePath(r.file).parent) if by_folder else r.file for r in recordings}
    front_end = _front_end_for(recordings, reading)
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    clipping = ClippingWatch()
    if front_end:
        for bursts in reading.bursts(recordings, front_end, clipping=clipping):
            _count(bursts, [tallies[places[file]] for file in bursts.origin.file])
    else:
        for each in recordings:
            rows = max(BATCH_SAMPLES // math.prod(each.samples.shape[1:]), 1)
            clipping.check(each.samples[:rows], each.file)
    grouped = defaultdict(list)
    for each in recordings:
        grouped[places[each.file]].append(each)
    return [
        _describe(place, group, front_end, tallies[place], clipping)
        for place, group in grouped.items()
    ]


@dataclass
class _Tally:
    bursts: int = 0
    total_snr_db: float = 0.0
    total_level_db: float = 0.0
    skipped: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)

    def add(self, bursts: Bursts) -> None:
        usable = bursts.usable
        self.bursts += int(usable.sum())
        self.total_snr_db += float(bursts.snr_db[usable].sum())
        self.total_level_db += float(bursts.level_db[usable].sum())
        self.skipped.update(bursts.skipped[~usable])
        self.labels.update(filter(None, bursts.origin.label[usable]))

    def mean(self, total: float) -> float | None:
        return round(total / self.bursts, 1) if self.bursts and math.isfinite(total) else None


def _front_end_for(recordings: Sequence[Recording], reading: Reading) -> FrontEnd | None:
    if reading.signal is None and not recordings[0].is_log:
        require_signal(recordings)
        if not any(each.sample_rate_hz for each in recordings):
            logger.info("%s states no sample rate; pass --rate to find bursts", recordings[0].file)
            return None
    return reading.new_front_end(recordings, lasting=False)


def _count(bursts: Bursts, tallies: Iterable[_Tally]) -> None:
    """Add each burst to its tally, a run of bursts at a time."""
    first = 0
    for _, same in groupby(tallies, id):
        run = list(same)
        run[0].add(bursts[first : first + len(run)])
        first += len(run)


def _describe(
    place: str,
    recordings: list[Recording],
    front_end: FrontEnd | None,
    tally: _Tally,
    clipping: ClippingWatch,
) -> Inspection:
    first = recordings[0]
    shapes = [each.samples.shape for each in recordings]
    samples = sum(each.sample_count for each in recordings)
    settings = asdict(front_end) if front_end else {}
    return Inspection(
        file=place,
        files=len({each.file for each in recordings}),
        sample_type=first.sample_type,
        sample_rate_hz=first.sample_rate_hz,
        frequency_hz=first.frequency_hz,
        time=iso_time(first.start_time),
        samples=samples,
        duration_s=samples / first.sample_rate_hz if first.sample_rate_hz else None,
        rows=sum(shape[0] for shape in shapes if len(shape) == 2) or None,
        annotations=sum(len(each.annotations) for each in recordings),
        signal=front_end.name if front_end else None,
        settings={k: v for k, v in settings.items() if k not in ("sample_rate_hz", "frequency_hz")},
        bursts=tally.bursts if front_end else None,
        skipped=dict(tally.skipped),
        labels=dict(tally.labels.most_common()),
        snr_db=tally.mean(tally.total_snr_db),
        level_db=tally.mean(tally.total_level_db),
        clipped=round(max(clipping.shares[each.file] for each in recordings), 3),
    )
