"""`radioprint extract`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from radioprint.cli import options


def extract(
    paths: options.Paths,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    signal: options.Signal = None,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    dtype: options.Dtype = None,
    key: options.Key = None,
    sf: options.SpreadingFactor = None,
    bandwidth: options.Bandwidth = None,
    output_format: options.Format = "table",
) -> None:
    """Cut the bursts out as labelled SigMF, with their measured features."""
    from radioprint.cli.inspect import brief_counts
    from radioprint.cli.output import write_rows
    from radioprint.signals import extraction

    written = extraction.extract(
        paths,
        out,
        signal=signal,
        rate=rate,
        frequency=frequency,
        dtype=dtype,
        key=key,
        sf=sf,
        bandwidth=bandwidth,
    )
    rows = [asdict(each) for each in written]
    if output_format != "jsonl":
        rows = [row | {"labels": brief_counts(row["labels"])} for row in rows]
    write_rows(rows, output_format)
