"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from radioprint import Gallery

# An installed program has its bytecode, so the timed processes may keep theirs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@contextmanager
def temporary_gallery() -> Iterator[Gallery]:
    """A gallery that does not exist yet, and is deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        yield Gallery.open(Path(folder, "benchmark.gallery"))


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """The wall time of a call."""
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def cpu_seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """The CPU time of a call, on all its threads and in the processes that it waits for."""
    began = time.process_time() + sum(os.times()[2:4])
    work(*arguments, **options)
    return time.process_time() + sum(os.times()[2:4]) - began


def command_seconds(*arguments: object, stdin: Path = Path(os.devnull)) -> float:
    """The wall time of a whole radioprint process, whose output goes to a file."""
    command = [sys.executable, "-m", "radioprint", *map(str, arguments)]
    with stdin.open("rb") as samples, tempfile.TemporaryFile() as output:
        streams = {"stdin": samples, "stdout": output, "stderr": subprocess.DEVNULL}
        return seconds(subprocess.run, command, check=True, **streams)


def command_cpu_seconds(*arguments: object, stdin: Path = Path(os.devnull)) -> float:
    """Its CPU time."""
    return cpu_seconds(command_seconds, *arguments, stdin=stdin)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(_line(header), _line(["---"] * len(header)), sep="\n", flush=True)
    for row in rows:
        print(_line(row), flush=True)
    print()


OUTCOME_HEADER = ("Accuracy", "AUROC", "Named", "Strangers rejected")


def outcome_cells(shares: Mapping[str, float]) -> list[str]:
    """The cells under `OUTCOME_HEADER` for what `radioprint.evaluation.outcome` gives."""
    styles = {"accuracy": ".1%", "auroc": ".3f", "named": ".1%", "rejected": ".1%"}
    return [format(shares[key], style) if key in shares else "-" for key, style in styles.items()]


def _line(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"
