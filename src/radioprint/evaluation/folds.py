"""`evaluate`: enroll on the earlier part of some recordings and test on the later."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from radioprint import progress
from radioprint.errors import InputError
from radioprint.evaluation.assessment import Assessment, mean_outcome
from radioprint.evaluation.confounds import confounds
from radioprint.evaluation.trust import check_destination, write_report
from radioprint.gallery.admission import LEAST_BURSTS
from radioprint.gallery.enrollment import founded
from radioprint.gallery.intake import Arrival, new_arrivals, take_in
from radioprint.gallery.settings import Method, given
from radioprint.recordings import Source, read
from radioprint.signals import Bursts, FrontEnd, choose_front_end
from radioprint.signals.guessing import guess_signal
from radioprint.units import Hertz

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
    signal: str | None = None,
    folds: int = 6,
    pool: int = 1,
    report: str | os.PathLike[str] | None = None,
    rate: Hertz | None = None,
    frequency: Hertz | None = None,
    dtype: str | None = None,
    key: str | None = None,
    sf: int | None = None,
    bandwidth: Hertz | None = None,
    device: str = "auto",
    **method_options: Any,
) -> Evaluation:
    """Test on each device's last day or capture, or on the end of its only capture.

    Captures with no time are taken in the order given. Experts are trained anew for each fold, so
    that they never see its strangers. `method_options` are those of `Gallery.enroll`.
    """
    method = Method(**given(**method_options))
    if report is not None:
        check_destination(Path(report))
    if folds < 2:
        raise InputError(f"--folds is {folds}; give 2 or more")
    recordings = read(source, rate=rate, frequency=frequency, dtype=dtype, key=key)
    signal = signal or guess_signal(recordings)
    front_end = choose_front_end(signal, recordings, sf=sf, bandwidth=bandwidth)
    intake = take_in(recordings, front_end, None)
    earlier, later = _split(new_arrivals(intake.bursts, {})[0])
    names = sorted({arrival.name for arrival in earlier})
    if not names:
        raise InputError(
            f"{recordings[0].file}: no device has {LEAST_BURSTS} bursts to enroll and more to test "
            "on; record for longer"
        )
    bursts = Bursts.join([arrival.bursts for arrival in later])
    count = min(folds, len(names)) if len(names) > 1 else 0
    left_out = [set(), *(set(names[fold::count]) for fold in range(count))]
    everyone, *others = [
        _assessment(
            front_end,
            method,
            device,
            intake.examples,
            bursts,
            [s for s in earlier if s.name not in strangers],
        )
        for strangers in progress.track(left_out, "Evaluating", len(left_out))
    ]
    enrolled = Bursts.join([arrival.bursts for arrival in earlier])
    summary = {"devices": len(names), "enrolled_bursts": len(enrolled), "test_bursts": len(bursts)}
    shares = mean_outcome(others or [everyone], pool) | {
        "accuracy": everyone.outcome(pool)["accuracy"]
    }
    result = Evaluation(summary | shares, confounds(everyone), everyone, others, enrolled)
    if report is not None:
        write_report(Path(report), everyone, others, enrolled)
    return result


def _assessment(
    front_end: FrontEnd,
    method: Method,
    device: str,
    examples: Bursts,
    bursts: Bursts,
    arrivals: Sequence[Arrival],
) -> Assessment:
    # Even the echoes that training measures must come from enrolled bursts only.
    digests = np.hstack([arrival.bursts.origin.digest for arrival in arrivals])
    enrolled = examples[np.isin(examples.origin.digest, digests)]
    state, records = founded(front_end, arrivals, enrolled, method, device)
    assert state.model is not None
    return Assessment(front_end, method, state.model, records, bursts)


def _split(arrivals: Sequence[Arrival]) -> tuple[list[Arrival], list[Arrival]]:
    by_name = defaultdict(list)
    for arrival in arrivals:
        by_name[arrival.name].append(arrival)
    earlier, later = [], []
    for own in by_name.values():
        before, after = _split_device(own)
        if sum(len(arrival.bursts) for arrival in before) >= LEAST_BURSTS:
            earlier += before
            later += after
    return earlier, later


def _split_device(arrivals: list[Arrival]) -> tuple[list[Arrival], list[Arrival]]:
    times = [arrival.bursts.origin.time[0] for arrival in arrivals]
    if np.isfinite(times).all():
        arrivals = [arrivals[number] for number in np.argsort(times, kind="stable")]
    days = [arrival.bursts.origin.recording[0].day for arrival in arrivals]
    if len(set(days)) > 1:
        last = [arrival for arrival, day in zip(arrivals, days, strict=True) if day == days[-1]]
        return [s for s, day in zip(arrivals, days, strict=True) if day != days[-1]], last
    if len(arrivals) > 1:
        cut = len(arrivals) - max(int(_LATER_SHARE * len(arrivals)), 1)
        return arrivals[:cut], arrivals[cut:]
    only = arrivals[0]
    cut = int((1 - _LATER_SHARE) * len(only.bursts))
    return [replace(only, bursts=only.bursts[:cut])], [replace(only, bursts=only.bursts[cut:])]
