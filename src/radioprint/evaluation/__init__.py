"""Answers to "can I trust this on my radios?": splits, metrics, evaluation and HTML pages."""

from radioprint.evaluation.demonstration import DAYS as DEMO_DAYS
from radioprint.evaluation.demonstration import demo
from radioprint.evaluation.folds import evaluate
from radioprint.evaluation.metrics import open_set_metrics, sweep
from radioprint.evaluation.page import Block, Section, Table, percent, share, write_page
from radioprint.evaluation.reporting import ReportingGallery
from radioprint.splits import last_values, later_rows

__all__ = [
    "DEMO_DAYS",
    "Block",
    "ReportingGallery",
    "Section",
    "Table",
    "demo",
    "evaluate",
    "last_values",
    "later_rows",
    "open_set_metrics",
    "percent",
    "share",
    "sweep",
    "write_page",
]
