"""The `discover` command."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from radioprint.cli import options
from radioprint.cli.output import write_rows
from radioprint.cli.terminal import note


@options.reading
def discover(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="[GALLERY] PATH...", help="Recordings, after the gallery if there is one."
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write each group to a sub-folder, to enroll.")
    ] = None,
    output_format: options.Format = "table",
    **reading: Any,
) -> None:
    """Group the unknown bursts into new transmitters."""
    from radioprint import api
    from radioprint.gallery import is_gallery

    first, *others = paths
    gallery = first if others and (is_gallery(first) or not first.exists()) else None
    found = api.discover(gallery, others if gallery else paths, out, **reading)
    hidden = () if output_format == "jsonl" else ("members",)
    rows = [{k: v for k, v in vars(each).items() if k not in hidden} for each in found]
    write_rows(rows, output_format)
    if not found:
        note("note: no unknown transmitter sent enough bursts to enroll")
    elif out is not None:
        command = ["radioprint", "enroll", str(gallery or "GALLERY"), str(found[0].path)]
        note(f"note: to keep one: {shlex.join(command)} --name NAME")
