"""From the classes that a method named to its figures, stage by stage."""

from collections.abc import Sequence

import numpy as np

from radioprint.studies.job import Result, Row
from radioprint.studies.rows import averaged


def method_row(
    result: Result,
    stages: Sequence[range],
    labels: np.ndarray,
    swapped_labels: np.ndarray,
    partners: np.ndarray,
) -> Row:
    """The figures after the last stage, and under ``stages`` those after each.

    ``result["named"]`` is (stages, bursts): the test bursts, then the swapped ones. Every class
    weighs the same, however many bursts it has.
    """
    plain, swapped = np.split(result["named"], [len(labels)], axis=1)
    right = _by_class(plain == labels, labels)
    still_right = _by_class(swapped == swapped_labels, swapped_labels, len(partners))
    misled = _by_class(swapped == partners[swapped_labels], swapped_labels, len(partners))
    unknown = [None] * len(stages)
    rows = [
        {
            "devices": stage.stop,
            "overall": _mean(right[number, : stage.stop]),
            "new": _mean(right[number, stage]),
            "old": _mean(right[number, : stage.start]),
            "forgetting": _forgetting(right[: number + 1, : stage.start]),
            "swapped": _mean(still_right[number, : stage.stop]),
            "named_by_address": _mean(misled[number, : stage.stop]),
            "conflict": result.get("conflict", unknown)[number],
            "seconds": result["stage_seconds"][number],
            "stored_bytes": result.get("stored_bytes", unknown)[number],
        }
        for number, stage in enumerate(stages)
    ]
    first, last = rows[0]["overall"], rows[-1]
    as_in_the_paper = {
        "first": first,
        "mean_of_new_and_old": (last["new"] + last["old"]) / 2,
        "forgetting_per_stage": (first - last["old"]) / len(stages),
    }
    return last | as_in_the_paper | {"given_stage": _given_stage(result, labels), "stages": rows}


def over_seeds(each_seed: Sequence[Row]) -> Row:
    """The mean of one method's rows, stage by stage too."""
    last = [{name: each for name, each in row.items() if name != "stages"} for row in each_seed]
    stages = zip(*(row["stages"] for row in each_seed), strict=True)
    return averaged(last) | {"stages": [averaged(s) | {"devices": s[0]["devices"]} for s in stages]}


def _given_stage(result: Result, labels: np.ndarray) -> float | None:
    """The last accuracy if each burst's stage were known; only its own can name it rightly."""
    if "within_stage" not in result:
        return None
    right = (result["within_stage"][:, : len(labels)] == labels).any(axis=0, keepdims=True)
    return _mean(_by_class(right, labels))


def _by_class(hits: np.ndarray, labels: np.ndarray, classes: int = 0) -> np.ndarray:
    """(stages, classes): the share of hits; NaN for a class with no bursts."""
    counts = np.bincount(labels, minlength=classes)
    sums = np.array([np.bincount(labels, stage, len(counts)) for stage in hits])
    return sums / np.where(counts, counts, np.nan)


def _forgetting(right: np.ndarray) -> float | None:
    """How far the old classes now lie below the best that each has been."""
    return _mean(right[:-1].max(axis=0, initial=0) - right[-1])


def _mean(values: np.ndarray) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
