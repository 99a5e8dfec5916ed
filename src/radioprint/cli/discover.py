"""The `discover` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from radioprint.cli import options
from radioprint.cli.output import write_rows
from radioprint.cli.terminal import note


def discover(
    gallery: options.GalleryPath,
    paths: options.Paths,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write each group to a sub-folder, to enroll.")
    ] = None,
    signal: options.Signal = None,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    dtype: options.Dtype = None,
    key: options.Key = None,
    output_format: options.Format = "table",
) -> None:
    """Group the unknown bursts into new transmitters."""
    from radioprint.gallery import Gallery, discovery

    opened = Gallery(gallery)
    opened.reading_as(signal)
    found = discovery.discover(
        opened, paths, out, rate=rate, frequency=frequency, dtype=dtype, key=key
    )
    hidden = () if output_format == "jsonl" else ("members",)
    rows = [{k: v for k, v in vars(each).items() if k not in hidden} for each in found]
    write_rows(rows, output_format)
    if not found:
        note("note: no unknown transmitter sent enough bursts to enroll")
    elif out is not None:
        note(f"note: to keep one: radioprint enroll {gallery} {found[0].path} --name NAME")
