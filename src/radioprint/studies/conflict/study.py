"""The conflict study from end to end."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from radioprint.experts import degree_of_conflict
from radioprint.recordings import Source
from radioprint.studies.conflict import jobs
from radioprint.studies.conflict.digits import read_digits
from radioprint.studies.conflict.report import COLUMNS, sections_of
from radioprint.studies.incremental.data_set import load
from radioprint.studies.incremental.jobs import Problem
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.job import Job, Result, Row
from radioprint.studies.runner import Runner

OLD_DEVICES, NEW_DEVICES = 18, 16

_HEADS = ("regular", "zero-bias")
_STEPS, _QUICK_STEPS, _QUICK_IMAGES = 1500, 600, 5000
_PUBLISHED = {
    "regular": (-8.083, 0.9054, -1.16, 0.652, 9.05, 0.755, 0.542),
    "zero-bias": (-8.96, 0.9285, -4.3, 0.842, 4.03, 0.762, 0.913),
    "at once": (-9, None, -18, 0.922, -8, 0.922, 0.931),
}


def run_conflict(
    runner: Runner,
    settings: Settings,
    data: Source = (),
    *,
    mnist: Path | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Run both experiments; return what ``results.json`` holds.

    The transponders are those of `data`, or simulated. `reading` holds the input options.
    """
    digits = read_digits(mnist, _QUICK_IMAGES if settings.quick else None)
    settings = replace(settings, devices=OLD_DEVICES + NEW_DEVICES, stages=2)
    data_set = load(data, settings, reading)
    count = data_set.stages[-1].stop
    old = count * OLD_DEVICES // settings.devices
    data_set = replace(data_set, stages=[range(old), range(old, count)])
    train, test = data_set.train, data_set.test

    problem = Problem(train.inputs, train.labels, test.inputs, data_set.stages)
    radio = {"problem": problem, "settings": settings, "hardware": runner.hardware}
    steps = _QUICK_STEPS if settings.quick else _STEPS
    images = {"digits": digits, "steps": steps, "seed": settings.seed, "hardware": runner.hardware}
    done = runner.run(
        [Job(f"digits-{kind}", jobs.learn_digits, images | {"kind": kind}) for kind in _HEADS]
        + [Job(kind, jobs.append_fingerprints, radio | {"kind": kind}) for kind in _HEADS]
        + [Job("at-once", jobs.train_at_once, radio)]
    )
    grown = dict(zip(_PUBLISHED, done[len(_HEADS) :], strict=True))
    rows = [{"method": method} | _row(result, test.labels, old) for method, result in grown.items()]
    if settings.preset and settings.mask == "authors":
        for row in rows:
            row["published"] = dict(zip(COLUMNS, _PUBLISHED[row["method"]], strict=True))
    results = {
        "settings": asdict(settings) | {"split": settings.split_kind, "device": runner.hardware},
        "digits": {"name": digits.name, "heads": dict(zip(_HEADS, done, strict=False))},
        "data_set": data_set.summary(),
        "rows": rows,
    }
    fingerprints = {method: result["fingerprints"] for method, result in grown.items()}
    runner.publish(results, "Conflict study", sections_of(results, fingerprints))
    return results


def _row(result: Result, labels: np.ndarray, old: int) -> Row:
    fingerprints, right, is_old = result["fingerprints"], result["named"] == labels, labels < old
    row = {
        "conflict": degree_of_conflict(fingerprints),
        "accuracy": right.mean(),
        "conflict_of_new": degree_of_conflict(fingerprints[old:]),
        "new": right[~is_old].mean(),
        "old": right[is_old].mean(),
    }
    if "before" in result:
        row["conflict_before"] = degree_of_conflict(fingerprints[:old])
        row["accuracy_before"] = (result["before"] == labels)[is_old].mean()
    figures = {key: float(row[key]) if key in row else None for key in COLUMNS}
    return figures | {"seconds": result["seconds"]}
