"""Everything for people goes through here: notes, errors, progress bars and tables."""

import io
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from radioprint import progress
from radioprint.text import printable


def note(message: str) -> None:
    """Tell the user something on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    """End with one message and exit status 2."""
    note(f"error: {message}")
    raise SystemExit(2)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a table of modest size on standard output; cells are shown as plain text."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    if title:
        print(printable(title))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


@contextmanager
def notes_and_progress() -> Iterator[None]:
    """Show the library's log as notes and, on a terminal, its progress as bars."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may be in any script
    logger, handler = logging.getLogger("radioprint"), _NoteHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    with ExitStack() as stack:
        stack.callback(logger.removeHandler, handler)
        if sys.stderr.isatty():
            stack.enter_context(progress.displayed_by(_bar))
        yield


class _NoteHandler(logging.Handler):
    """Of the records whose ``once`` has the same value, it shows only the first."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if topic := getattr(record, "once", None):
            if topic in self._shown:
                return
            self._shown.add(topic)
        kind = "warning" if record.levelno >= logging.WARNING else "note"
        note(f"{kind}: {record.getMessage()}")


@contextmanager
def _bar(description: str, total: float) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(escape(printable(description)), total=total)
        yield lambda amount: bars.advance(task, amount)
