"""The incremental study's tables, and the paper's figures 6 to 9."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from radioprint.evaluation import Block, Section, Table, percent
from radioprint.experts import least_conflict
from radioprint.studies.incremental.figures import LEAST, curves, similarity_matrices
from radioprint.studies.incremental.methods import ABLATIONS, PUBLISHED_COLUMNS, REMEDIES, RETRAIN
from radioprint.studies.job import Result, Row
from radioprint.studies.rows import with_spread

_SHARES = {
    "overall": "Overall",
    "new": "New",
    "old": "Old",
    "given_stage": "Given the stage",
    "forgetting": "Forgetting",
    "swapped": "Swapped",
    "named_by_address": "By address",
}
_AMOUNTS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "conflict": ("Conflict", "{:.1f}".format),
    "seconds": ("Seconds", "{:.2f}".format),
    "stored_bytes": ("MB", lambda size: f"{size / 1e6:.1f}"),
}
_HEADER = [*_SHARES.values(), *(title for title, _ in _AMOUNTS.values())]
_LEGEND = (
    "Accuracies are in % and weigh every device the same. Given the stage is the accuracy among "
    "the devices of each burst's own stage. Forgetting is how far the old devices "
    "lie below their best. Swapped is the overall accuracy when each transponder sends another's "
    "address, and By address is how often that other one is then named. Conflict is the Degree of "
    "Conflict; Seconds and MB are the stage's CPU time and all that it leaves stored."
)


def final_table(rows: Sequence[Row]) -> Table:
    """Every method after the last stage."""
    cells = [[row["method"], *_cells(row)] for row in rows]
    return Table(["Method", *_HEADER], cells, "After the last stage")


def published_table(rows: Sequence[Row]) -> Table | None:
    """The paper's ablation table, with its own figures where they are comparable."""

    def cell(row: Row, key: str) -> str | None:
        published = row.get("published", {}).get(key)
        return percent(row[key]) if published is None else f"{row[key] * 100:.1f} ({published:.1%})"

    chosen = [row for row in rows if row["method"] in ("csil", *ABLATIONS)]
    header = ["Method", "First stage", "Mean of new and old", "New", "Old", "Forgetting a stage"]
    cells = [[row["method"], *(cell(row, key) for key in PUBLISHED_COLUMNS)] for row in chosen]
    brackets = "; published figures in brackets" * any("published" in row for row in rows)
    return Table(header, cells, f"Counted as in the paper, %{brackets}") if chosen else None


def sections_of(results: Mapping[str, Any], done: Mapping[str, Result]) -> list[Section]:
    """The whole report."""
    rows = results["rows"]
    compared = [row for row in rows if row["method"] not in ABLATIONS | REMEDIES] or rows
    sections = [
        Section("Results", [_description(results), final_table(rows), _LEGEND]),
        Section("Accuracy", _accuracy(compared)),
        Section("Degree of Conflict", _conflict(compared, done)),
    ]
    if any(row["method"] in REMEDIES for row in rows):
        mended = [row for row in rows if row["method"] in ("csil", *REMEDIES)]
        figure = _by_stage("Accuracy after each stage", mended, "new", "old", "overall")
        sections.append(Section("CSIL and its remedies", [_as_shares(figure)]))
    if table := published_table(rows):
        ablated = [row for row in rows if row["method"] in ("csil", *ABLATIONS)]
        figure = _by_stage("Accuracy without each part of CSIL", ablated, "new", "old")
        sections.append(Section("Ablations", [table, _as_shares(figure)]))
    stages = [[row["method"], s["devices"], *_cells(s)] for row in rows for s in row["stages"]]
    return [*sections, Section("Every stage", [Table(["Method", "Devices", *_HEADER], stages)])]


def describe_data(results: Mapping[str, Any]) -> str:
    """The sentences that say what a study ran on."""
    data, settings = results["data_set"], results["settings"]
    return (
        f"Data: {data['name']}{'' if data['simulated'] else ', as recorded'}. "
        f"{' + '.join(map(str, data['devices_per_stage']))} devices, {data['train_bursts']} bursts "
        f"to train on and {data['test_bursts']} to test, in a {settings['split']} split. "
        f"Planes: {settings['planes']}. Mask: {settings['mask']}. A whole network is trained for "
        f"{settings['epochs']} epochs in batches of {settings['batch_size']}, and an increment for "
        f"{settings['increment_epochs']}. Seeds: {settings['seeds']}."
    )


def _description(results: Mapping[str, Any]) -> str:
    if results["settings"]["signal"] == "adsb":
        return describe_data(results)
    return (
        f"{describe_data(results)} The paper's pseudo-noise is made for ADS-B; of this signal it "
        "takes each burst's first 1024 samples, and masks nothing."
    )


def _accuracy(rows: Sequence[Row]) -> list[Block]:
    figures = [_by_stage("Accuracy after each stage", rows, "new", "old", "overall")]
    if rows[0]["swapped"] is not None:
        figures.append(_by_stage("With addresses swapped", rows, "swapped", "named_by_address"))
    return [_as_shares(figure) for figure in figures]


def _conflict(rows: Sequence[Row], done: Mapping[str, Result]) -> list[Block]:
    devices = [stage["devices"] for stage in rows[0]["stages"]]
    fingerprinted = [row for row in rows if row["conflict"] is not None]
    panel = _series(fingerprinted, "conflict") | {
        LEAST: [least_conflict(count) for count in devices]
    }
    blocks: list[Block] = [
        curves("Degree of Conflict after each stage", "Devices", devices, {"": panel})
    ]
    shown = {m: done[m]["fingerprints"] for m in (RETRAIN, "finetune", "csil") if m in done}
    if shown:
        blocks.append(similarity_matrices("Cosines between the last stage's fingerprints", shown))
    return blocks


def _by_stage(title: str, rows: Sequence[Row], *keys: str) -> go.Figure:
    devices = [stage["devices"] for stage in rows[0]["stages"]]
    panels = {_SHARES[key]: _series(rows, key) for key in keys}
    return curves(title, "Devices", devices, panels)


def _series(rows: Sequence[Row], key: str) -> dict[str, list[float]]:
    return {row["method"]: [stage[key] for stage in row["stages"]] for row in rows}


def _as_shares(figure: go.Figure) -> go.Figure:
    return figure.update_yaxes(range=[-0.03, 1.03], tickformat=".0%")


def _cells(figures: Row) -> list[object]:
    shares = [
        with_spread(figures, "overall"),
        *(percent(figures.get(k)) for k in list(_SHARES)[1:]),
    ]
    amounts = [(figures[key], show) for key, (_, show) in _AMOUNTS.items()]
    return [*shares, *(None if value is None else show(value) for value, show in amounts)]
