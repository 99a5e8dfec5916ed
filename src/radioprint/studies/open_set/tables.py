"""The study's rows as tables, in percent."""

from collections.abc import Sequence

from radioprint.evaluation import Table, percent
from radioprint.studies.job import Row
from radioprint.studies.rows import with_spread

_METRICS = {
    "ccr": "CCR",
    "auroc": "AUROC",
    "oscr": "OSCR",
    "dtacc": "DTACC",
    "auin": "AUIN",
    "auout": "AUOUT",
    "fpr95": "FPR@95",
    "eer": "EER",
}


def metrics_table(rows: Sequence[Row], caption: str) -> Table:
    """Each cell is the mean, then any spread over seeds, then in brackets any published figure."""
    header = ["Method", *_METRICS.values()]
    cells = [[row["method"], *(_cell(row, metric) for metric in _METRICS)] for row in rows]
    if "time_s" in rows[0]:
        header += ["Train CCR", "Seconds"]
        for line, row in zip(cells, rows, strict=True):
            line += [percent(row.get("train_ccr")), f"{row['time_s']:.1f}"]
    if any("published" in row for row in rows):
        caption += "; in brackets, the paper's figure under its random split"
    return Table(header, cells, caption)


def thresholds_table(rows: Sequence[Row]) -> Table:
    """The methods that set a threshold of their own."""
    return Table(
        ["Method", "Knowns named rightly", "Unknowns rejected"],
        [
            [row["method"], _cell(row, "knowns_named"), _cell(row, "unknowns_rejected")]
            for row in rows
            if "knowns_named" in row
        ],
        "At each method's own threshold, %",
    )


def _cell(row: Row, metric: str) -> str:
    published = row.get("published", {}).get(metric)
    return f"{with_spread(row, metric)}" + ("" if published is None else f" ({percent(published)})")
