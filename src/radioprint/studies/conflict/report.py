"""The conflict study's tables, and the paper's figures 3 and 4."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from radioprint.evaluation import Section, Table, percent
from radioprint.experts import least_conflict
from radioprint.studies.incremental.figures import LEAST, curves, similarity_matrices
from radioprint.studies.incremental.report import describe_data
from radioprint.studies.job import Row

COLUMNS = {
    "conflict_before": "Conflict before",
    "accuracy_before": "Accuracy before",
    "conflict": "Conflict after",
    "accuracy": "Accuracy after",
    "conflict_of_new": "Conflict of new",
    "new": "New",
    "old": "Old",
}


def digits_table(results: Mapping[str, Any]) -> Table:
    """Where the training on digits ended."""
    digits = results["digits"]
    rows = [
        [kind, f"{curve['conflict'][-1]:.2f}", percent(curve["accuracy"][-1])]
        for kind, curve in digits["heads"].items()
    ]
    caption = f"{digits['name']}; the least possible conflict is {least_conflict(10):g}"
    return Table(["Head", "Conflict", "Accuracy, %"], rows, caption)


def appended_table(results: Mapping[str, Any]) -> Table:
    """The 18+16 experiment."""
    old, new = results["data_set"]["devices_per_stage"]
    rows = [[row["method"], *(_cell(row, key) for key in COLUMNS)] for row in results["rows"]]
    brackets = "; published figures in brackets" * ("published" in results["rows"][0])
    caption = f"{new} fingerprints appended to {old}; accuracies in %{brackets}"
    return Table(["Head", *COLUMNS.values()], rows, caption)


def sections_of(
    results: Mapping[str, Any], fingerprints: Mapping[str, np.ndarray]
) -> list[Section]:
    """The whole report."""
    heads = results["digits"]["heads"]
    steps = heads["regular"]["step"]
    conflict = {kind: curve["conflict"] for kind, curve in heads.items()}
    panels = {
        "Degree of Conflict": conflict | {LEAST: [least_conflict(10)] * len(steps)},
        "Test accuracy": {kind: curve["accuracy"] for kind, curve in heads.items()},
    }
    training = curves("During training", "Step", steps, panels)
    matrices = similarity_matrices("Cosines between fingerprints, the old ones first", fingerprints)
    return [
        Section("Digits", [digits_table(results), training.update_yaxes(tickformat=".0%", col=2)]),
        Section("Appended devices", [describe_data(results), appended_table(results), matrices]),
    ]


def _cell(row: Row, key: str) -> str | None:
    show = "{:.2f}".format if key.startswith("conflict") else percent
    published = row.get("published", {}).get(key)
    measured = None if row[key] is None else show(row[key])
    return measured if published is None else f"{measured or '-'} ({show(published)})"
