"""Running a front end over cuts of any length, some of which may be unusable."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd, Tuning
from radioprint.signals.pipeline.screening import faults


def measure_cuts(
    cuts: np.ndarray | Sequence[np.ndarray], front_end: FrontEnd, tuning: Tuning
) -> Bursts:
    """Measure rows or 1-D cuts, in order, with one call for each width; `start` counts the cuts."""
    if isinstance(cuts, np.ndarray):
        return _measure_rows(cuts, front_end, tuning)
    by_width = defaultdict(list)
    for index, cut in enumerate(cuts):
        by_width[front_end.cut_width(len(cut), tuning)].append(index)
    parts = [front_end.unusable(0)]
    for width, indices in by_width.items():
        part = _measure_at_width([cuts[index] for index in indices], width, front_end, tuning)
        parts.append(replace(part, start=np.array(indices)))
    return Bursts.merge(parts)


def _measure_at_width(
    cuts: list[np.ndarray], width: int, front_end: FrontEnd, tuning: Tuning
) -> Bursts:
    rows = np.zeros((len(cuts), width), np.complex64)
    for row, cut in zip(rows, cuts, strict=True):
        row[: len(cut)] = cut[:width]
    return _measure_rows(rows, front_end, tuning)


def _measure_rows(rows: np.ndarray, front_end: FrontEnd, tuning: Tuning) -> Bursts:
    reasons = faults(rows)
    faulty = reasons.astype(bool)
    if not faulty.any():
        return front_end.measure(rows, tuning)
    skipped = front_end.unusable(int(faulty.sum()))
    parts = [replace(skipped, start=np.flatnonzero(faulty), skipped=reasons[faulty])]
    if not faulty.all():
        sound = front_end.measure(rows[~faulty], tuning)
        parts.append(replace(sound, start=np.flatnonzero(~faulty)))
    return Bursts.merge(parts)
