"""Verdicts on standard output, written batch by batch."""

from collections import Counter
from typing import Any

import numpy as np

from radioprint.cli.output import write_csv, write_json_lines
from radioprint.cli.terminal import note
from radioprint.identification import Verdicts
from radioprint.text import printable

_TABLE_LINE = "{:<{width}}  {:<{width}}  {:>8}  {:>5}  {:<16}  {:>10}  {}"


class VerdictWriter:
    """Writes a table, JSON lines or CSV, with one header however many batches follow."""

    def __init__(self, output_format: str) -> None:
        self._write = {"table": self._table, "jsonl": self._jsonl, "csv": self._csv}[output_format]
        self._for_people = output_format == "table"
        self._feature_names: list[str] | None = None
        self._name_width = 0
        self._counts: Counter[str] = Counter(named=0, undecided=0, unknown=0)

    def write(self, verdicts: Verdicts) -> None:
        """Write and flush the next verdicts."""
        if not len(verdicts):
            return
        self._counts.update(
            verdicts.status.tolist(), spoofed=int(np.count_nonzero(verdicts.spoofed))
        )
        self._write(verdicts)

    def summarise(self) -> None:
        """Below a table, say how the verdicts add up."""
        if self._for_people and self._counts.total():
            note(", ".join(f"{count} {kind}" for kind, count in self._counts.items() if count))

    def _jsonl(self, verdicts: Verdicts) -> None:
        write_json_lines(verdicts.rows())

    def _csv(self, verdicts: Verdicts) -> None:
        rows = verdicts.rows()
        fields = [name for name in rows[0] if name not in ("features", "skipped")] + ["skipped"]
        if self._feature_names is None:
            self._feature_names = list(verdicts.features)
            write_csv([fields + self._feature_names])
        names = self._feature_names
        write_csv([*map(row.get, fields), *map(row["features"].get, names)] for row in rows)

    def _table(self, verdicts: Verdicts) -> None:
        lines = [_table_cells(row) for row in verdicts.rows()]
        if not self._name_width:
            self._name_width = max(9, *(len(line[1]) for line in lines))
            lines.insert(0, ("device", "nearest", "score", "votes", "claim", "start", "file"))
        text = (_TABLE_LINE.format(*line, width=self._name_width) for line in lines)
        print("\n".join(map(printable, text)), flush=True)


def _table_cells(row: dict[str, Any]) -> tuple[Any, ...]:
    if "skipped" in row:
        return "skipped", "-", "-", "-", "-", row["start"], f"{row['file']}: {row['skipped']}"
    claim = (row["claimed"] or "-") + {True: " SPOOFED", False: " ok", None: ""}[row["spoofed"]]
    device, score = row["device"] or row["status"], f"{row['score']:.1f}"
    return device, row["nearest"], score, row["agreement"], claim, row["start"], row["file"]
