"""The papers' experiments and baselines. Nothing else in the library depends on them."""

# ruff: noqa: E402
from radioprint.extras import require_training

require_training("a study")

from radioprint.studies.comparison import compare
from radioprint.studies.conflict.report import appended_table, digits_table
from radioprint.studies.conflict.study import run_conflict
from radioprint.studies.examples import Examples
from radioprint.studies.incremental.report import final_table, published_table
from radioprint.studies.incremental.settings import Settings as IncrementalSettings
from radioprint.studies.incremental.study import run_incremental
from radioprint.studies.open_set.settings import Settings as OpenSetSettings
from radioprint.studies.open_set.study import run_open_set
from radioprint.studies.open_set.tables import metrics_table
from radioprint.studies.runner import Runner

__all__ = [
    "Examples",
    "IncrementalSettings",
    "OpenSetSettings",
    "Runner",
    "appended_table",
    "compare",
    "digits_table",
    "final_table",
    "metrics_table",
    "published_table",
    "run_conflict",
    "run_incremental",
    "run_open_set",
]
