"""Runs of recordings that are measured apart from one another.

A front end may pool what a batch of bursts shows, as Wi-Fi does the receiver's DC. No batch spans
two parcels, so a cluster that measures each on its own gets what a single machine does.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from radioprint.recordings import Recording
from radioprint.signals.pipeline.cutting import BATCH_BURSTS, BATCH_SAMPLES

_ENOUGH_SAMPLES = BATCH_SAMPLES // 2
_MOST_SAMPLES = 1 << 25


def parcels(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    """In order. A parcel holds whole files, unless a file is very large."""
    for is_long, run in groupby(recordings, is_too_long_to_hold):
        if is_long:
            yield from ([each] for each in run)
        else:
            yield from _filled(run)


def is_too_long_to_hold(recording: Recording) -> bool:
    """Whether it must be streamed to keep memory flat. It is then a parcel by itself."""
    return recording.sample_count > _MOST_SAMPLES


def _filled(recordings: Iterable[Recording]) -> list[list[Recording]]:
    """A small remainder joins the parcel before it."""
    filled: list[list[Recording]] = [[]]
    samples = bursts = 0
    for _, same_file in groupby(recordings, lambda each: each.file):
        for number, recording in enumerate(same_file):
            if samples >= _MOST_SAMPLES if number else _is_enough(samples, bursts):
                filled.append([])
                samples = bursts = 0
            filled[-1].append(recording)
            count, *width = recording.samples.shape
            samples += recording.sample_count
            bursts += count if width else max(len(recording.annotations), 1)
    if not _is_enough(samples, bursts):
        filled[-2:] = [[recording for parcel in filled[-2:] for recording in parcel]]
    return filled


def _is_enough(samples: int, bursts: int) -> bool:
    return samples > _ENOUGH_SAMPLES or 2 * bursts > BATCH_BURSTS
