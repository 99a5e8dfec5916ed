"""Rows on standard output, as a table, JSON lines or CSV."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from radioprint.cli.terminal import print_table
from radioprint.text import spreadsheet_safe


def write_json_lines(rows: Iterable[Mapping[str, Any]]) -> None:
    """Write and flush one JSON object a line."""
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    sys.stdout.buffer.write(b"".join([orjson.dumps(row, option=options) for row in rows]))
    sys.stdout.buffer.flush()


def write_csv(rows: Iterable[Iterable[object]]) -> None:
    """Write and flush CSV rows whose text no spreadsheet will run."""
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    sys.stdout.flush()


def write_rows(rows: Sequence[Mapping[str, Any]], output_format: str) -> None:
    """Write rows that all have the same keys."""
    if output_format == "jsonl":
        write_json_lines(rows)
    elif rows and output_format == "csv":
        write_csv([rows[0], *(row.values() for row in rows)])
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
