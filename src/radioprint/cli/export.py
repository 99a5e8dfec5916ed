"""The `export` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from radioprint.cli import options
from radioprint.text import printable


def export(
    gallery: options.GalleryPath,
    out: Annotated[Path, Argument(metavar="DIR", help="The folder to write to.")],
) -> None:
    """Write the ONNX experts and the scoring parameters for other programs."""
    from radioprint import api

    for path in api.export(gallery, out):
        print(printable(str(path)))
