"""`radioprint extract`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from radioprint.cli import options


@options.reading
def extract(
    paths: options.Paths,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    output_format: options.Format = "table",
    **reading: Any,
) -> None:
    """Cut the bursts out as labelled SigMF, with their measured features."""
    from radioprint import signals
    from radioprint.cli.inspect import brief_counts
    from radioprint.cli.output import write_rows

    written = signals.extract(
        paths,
        out,
        **reading,
    )
    rows = [asdict(each) for each in written]
    if output_format != "jsonl":
        rows = [row | {"labels": brief_counts(row["labels"])} for row in rows]
    write_rows(rows, output_format)
