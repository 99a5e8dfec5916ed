"""Arguments and options that the studies share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    list[Path] | None,
    Argument(metavar="[DATA]...", help="Labelled recordings. [default: a simulated fleet]"),
]
Out = Annotated[
    Path, Option(metavar="DIR", help="Gets results.json and report.html; a study resumes from it.")
]
Quick = Annotated[bool, Option("--quick", help="Run everything small, in minutes on a laptop.")]
Seeds = Annotated[int, Option(min=1, help="Repeat with this many seeds and report the spread.")]
Workers = Annotated[
    int | None, Option(min=1, help="Jobs to run at once on this machine. [default: one a core]")
]
