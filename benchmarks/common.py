"""What the benchmarks share."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from radioprint import Gallery


@contextmanager
def temporary_gallery() -> Iterator[Gallery]:
    """A gallery that does not exist yet, and is deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        yield Gallery.open(Path(folder, "benchmark.gallery"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(_line(header), _line(["---"] * len(header)), sep="\n", flush=True)
    for row in rows:
        print(_line(row), flush=True)
    print()


OUTCOME_HEADER = ("Accuracy", "AUROC", "Named", "Strangers rejected")


def outcome_cells(shares: Mapping[str, float]) -> list[str]:
    """The cells under `OUTCOME_HEADER` for what `radioprint.reports.outcome` gives."""
    styles = {"accuracy": ".1%", "auroc": ".3f", "named": ".1%", "rejected": ".1%"}
    return [format(shares[key], style) if key in shares else "-" for key, style in styles.items()]


def _line(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"
