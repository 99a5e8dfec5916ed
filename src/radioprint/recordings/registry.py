"""Which reader takes which file. A new format is one module and one line here."""

import re
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

from radioprint.recordings.formats.raw import TYPE_BY_SUFFIX, UNTYPED_SUFFIXES
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording

Reader = Callable[[InputFile], list[Recording] | None]
"""Returns None to leave a file to the formats below it."""


class Format(NamedTuple):
    """A reader, which is imported only when a file needs it, and the files that it takes."""

    reader: str
    suffixes: tuple[str, ...]
    path_pattern: str = ""
    """What the file's absolute path must hold, in any letter case."""


# Files are read in this order, so a format that owns other files stands above theirs.
FORMATS = (
    Format("formats.sigmf:read_collection", ("sigmf-collection",)),
    Format("formats.sigmf:read_meta", ("sigmf-meta",)),
    Format("formats.sigmf:read_data", ("sigmf-data",)),
    Format("formats.numpy_files:read_npy", ("npy",)),
    Format("formats.raw:read_raw", (*TYPE_BY_SUFFIX, *UNTYPED_SUFFIXES)),
)


def formats_of(file: InputFile) -> list[int]:
    """The places in `FORMATS` of the formats that `file` may be in."""
    return [
        place
        for place, pattern in _formats_with(file.suffix)
        if pattern is None or pattern.search(file.location)
    ]


@cache
def reader_at(place: int) -> Reader:
    """Import the reader of ``FORMATS[place]``."""
    return resolve_name(f"radioprint.recordings.{FORMATS[place].reader}")


@cache
def _formats_with(suffix: str) -> list[tuple[int, re.Pattern[str] | None]]:
    return [
        (place, re.compile(pattern, re.IGNORECASE) if pattern else None)
        for place, (_, suffixes, pattern) in enumerate(FORMATS)
        if suffix in suffixes
    ]
