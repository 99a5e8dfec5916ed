"""`evaluate`: enroll on the earlier part of some recordings and test on the later."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from radioprint import gallery, progress
from radioprint.errors import InputError
from radioprint.evaluation.assessment import Assessment, mean_outcome
from radioprint.evaluation.confounds import confounds
from radioprint.evaluation.trust import check_destination, write_report
from radioprint.gallery import Contents, Settings
from radioprint.recordings import Source
from radioprint.signals import Bursts, Reading
from radioprint.splits import later_rows

_LATER_SHARE = 0.3


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found."""

    summary: dict[str, Any]
    """Counts, the accuracy with every device enrolled, and the folds' mean open-set metrics."""
    warnings: list[str]
    """Reasons, in plain words, why the figures may flatter."""
    everyone: Assessment
    folds: list[Assessment]
    """Each leaves some devices out, as the strangers; every device is left out once."""
    earlier: Bursts


def evaluate(
    source: Source,
    *,
    folds: int = 6,
    pool: int = 1,
    report: str | os.PathLike[str] | None = None,
    device: str = "auto",
    **options: Any,
) -> Evaluation:
    """Test on each device's last days or captures, or on the end of its only capture.

    Captures with no time are taken in the order given. Experts are trained anew for each fold, so
    that they never see its strangers. `options` are those of `Gallery.enroll`.
    """
    settings, reading = Settings(**Settings.among(options)), Reading.of(**options)
    gallery.check_count("--folds", folds, 2)
    if report is not None:
        check_destination(Path(report))
    recordings = reading.recordings(source)
    blank = Contents(reading.new_front_end(recordings), settings, None, None)
    bursts, examples = gallery.take_in(reading, recordings, blank.front_end)
    bursts = Bursts.join(
        [a.bursts for a in gallery.new_arrivals(gallery.labelled(bursts, None), {})[0]]
    )
    origin, least = bursts.origin, blank.front_end.least_bursts
    days = np.array([each.day for each in origin.recording])
    is_later = later_rows(
        origin.label, days, origin.capture, share=_LATER_SHARE, time=origin.time, least=least
    )
    earlier = gallery.admitted(
        gallery.new_arrivals(bursts[~is_later], {})[0], blank, (), force=True
    ).arrivals
    names = sorted({arrival.name for arrival in earlier})
    if not names:
        raise InputError(
            f"{recordings[0].file}: no device has {least} bursts to enroll and more to test on; "
            "record for longer"
        )
    later = _in_time_order(bursts[is_later & np.isin(origin.label, names)])
    count = min(folds, len(names)) if len(names) > 1 else 0
    left_out = [set(), *(set(names[fold::count]) for fold in range(count))]
    everyone, *others = [
        Assessment(
            *gallery.founded(
                blank, [a for a in earlier if a.name not in strangers], examples, device
            ),
            later,
        )
        for strangers in progress.track(left_out, "Evaluating", len(left_out))
    ]
    enrolled = Bursts.join([arrival.bursts for arrival in earlier])
    summary = {"devices": len(names), "enrolled_bursts": len(enrolled), "test_bursts": len(later)}
    shares = mean_outcome(others or [everyone], pool)
    shares["accuracy"] = everyone.outcome(pool)["accuracy"]
    if report is not None:
        write_report(Path(report), everyone, others, enrolled)
    return Evaluation(summary | shares, confounds(everyone), everyone, others, enrolled)


def _in_time_order(bursts: Bursts) -> Bursts:
    """Captures by their start, and the bursts of each as they were sent, for tracks to follow."""
    time = bursts.origin.time
    if not np.isfinite(time).all():
        return bursts
    _, capture = np.unique(bursts.origin.capture, return_inverse=True)
    begins = np.full(capture.max() + 1, np.inf)
    np.minimum.at(begins, capture, time)
    return bursts[np.lexsort([time, capture, begins[capture]])]
