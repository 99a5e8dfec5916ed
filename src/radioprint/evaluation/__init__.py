"""Answers to "can I trust this on my radios?": splits, metrics, evaluation and HTML pages."""

from radioprint.evaluation.metrics import open_set_metrics, sweep
from radioprint.evaluation.page import Block, Section, Table, percent, write_page
from radioprint.splits import last_values, later_rows

__all__ = [
    "Block",
    "Section",
    "Table",
    "last_values",
    "later_rows",
    "open_set_metrics",
    "percent",
    "sweep",
    "write_page",
]
