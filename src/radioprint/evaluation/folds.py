"""`evaluate`: enroll on the earlier part of some recordings and test on the later."""

import logging
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from radioprint import gallery, progress
from radioprint.errors import InputError
from radioprint.evaluation.answer import answer
from radioprint.evaluation.assessment import Assessment, Trial
from radioprint.evaluation.confounds import confounds
from radioprint.evaluation.findings import Findings
from radioprint.evaluation.trust import checked_destination, write_report
from radioprint.gallery import Arrival, Contents, Settings
from radioprint.recordings import Source
from radioprint.signals import Bursts, Reading
from radioprint.splits import later_rows

logger = logging.getLogger(__name__)

_LATER_SHARE = 0.3


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found."""

    summary: dict[str, Any]
    """Counts, and `Trial.shares`. Where bursts claim identities, also the shares of spoofs, and
    under ``hardware_`` the shares with the identities hidden."""
    answer: str
    """Whether to trust a gallery of these devices, in plain words."""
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
    gallery.check_count("--pool", pool, 1)
    page = None if report is None else checked_destination(report)
    recordings = reading.recordings(source)
    blank = Contents(reading.new_front_end(recordings), settings, None, None)
    bursts, examples = gallery.take_in(reading, recordings, blank.front_end)
    earlier, later = _divided(gallery.labelled(bursts, None), blank)
    names = sorted({arrival.name for arrival in earlier})
    count = min(folds, len(names)) if len(names) > 1 else 0
    left_out = [set(), *(set(names[fold::count]) for fold in range(count))]
    everyone, *others = [
        Assessment.of(
            *gallery.founded(
                blank, [a for a in earlier if a.name not in strangers], examples, device
            ),
            later,
            pool=pool,
        )
        for strangers in progress.track(left_out, "Evaluating", len(left_out))
    ]
    enrolled = Bursts.join([arrival.bursts for arrival in earlier])
    findings = Findings.of_trial(Trial(everyone, others), enrolled)
    if page:
        write_report(page, findings)
    summary: dict[str, Any] = {
        "devices": len(names),
        "enrolled_bursts": len(enrolled),
        "test_bursts": len(later),
        **findings.shares,
        **{f"hardware_{name}": value for name, value in findings.hardware_alone.items()},
    }
    said = answer(findings)
    text = f"{said.headline} {said.reason}"
    return Evaluation(summary, text, confounds(everyone), everyone, others, enrolled)


def _divided(bursts: Bursts, blank: Contents) -> tuple[list[Arrival], Bursts]:
    """What to enroll, and the later bursts of the same devices. One given twice counts once."""
    keys = list(zip(bursts.origin.label, bursts.origin.digest.tolist(), strict=True))
    firsts = {key: row for row, key in reversed(list(enumerate(keys)))}
    bursts = bursts[np.sort(list(firsts.values()))]
    origin, least = bursts.origin, blank.front_end.least_bursts
    days = np.array([each.day for each in origin.recording])
    is_later = later_rows(
        origin.label, days, origin.capture, share=_LATER_SHARE, time=origin.time, least=least
    )
    arrivals = gallery.new_arrivals(bursts[~is_later], {})[0]
    earlier = gallery.admitted(arrivals, blank, (), force=True).arrivals
    if not (names := {arrival.name for arrival in earlier}):
        raise InputError(
            f"{origin.file[0]}: no device has {least} bursts to enroll and more to test on; "
            "record for longer"
        )
    if others := sorted(set(origin.label) - names):
        logger.info("left out %d devices with too few bursts, such as %r", len(others), others[0])
    enrolled = np.array([label in names for label in origin.label])
    return earlier, _in_time_order(bursts[is_later & enrolled])


def _in_time_order(bursts: Bursts) -> Bursts:
    """Captures by their start, and the bursts of each as they were sent, for tracks to follow."""
    time = bursts.origin.time
    if not np.isfinite(time).all():
        return bursts
    _, capture = np.unique(bursts.origin.capture, return_inverse=True)
    begins = np.full(capture.max() + 1, np.inf)
    np.minimum.at(begins, capture, time)
    return bursts[np.lexsort([time, capture, begins[capture]])]
