"""The `list`, `remove` and `rename` commands."""

from typing import Annotated

from typer import Argument, Option

from radioprint.cli import options
from radioprint.cli.output import write_rows
from radioprint.cli.terminal import note


def list_devices(
    gallery: options.GalleryPath,
    captures: Annotated[bool, Option("--captures", help="One line a capture.")] = False,
    output_format: options.Format = "table",
) -> None:
    """Show the enrolled devices, each with the one that it is most like."""
    from radioprint.api import Gallery

    listing = Gallery(gallery).list()
    write_rows(listing.captures if captures else listing.devices, output_format)
    if output_format == "table":
        print(f"\n{listing.summary}")


def remove(
    gallery: options.GalleryPath,
    names: Annotated[list[str], Argument(metavar="NAME...", help="Enrolled devices.")],
    capture: Annotated[str | None, Option(help="Remove only the capture of this id.")] = None,
) -> None:
    """Delete devices, or one capture of a device."""
    from radioprint.api import Gallery

    Gallery(gallery).remove(*names, capture=capture)
    note(f"removed {f'capture {capture} of ' if capture else ''}{', '.join(names)}")


def rename(
    gallery: options.GalleryPath,
    old: Annotated[str, Argument(help="An enrolled device.")],
    new: Annotated[str, Argument(help="Its new name.")],
) -> None:
    """Change a device's name."""
    from radioprint.api import Gallery

    Gallery(gallery).rename(old, new)
    note(f"renamed {old} to {new}")
