"""Which reader takes which file. A new format is one module and one line here."""

import re
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

from radioprint.recordings.formats.raw import TYPE_BY_SUFFIX, UNTYPED_SUFFIXES
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording

Reader = Callable[[InputFile], list[Recording]]


class Format(NamedTuple):
    """A reader, which is imported only when a file needs it, and the files that it takes."""

    reader: str
    suffixes: tuple[str, ...]
    path_pattern: str = ""
    """What the file's absolute path must hold, in any letter case."""
    in_folders: bool = True
    """False where such a file is most likely a stray, unless the user names it."""


RAW = Format("formats.raw:read_raw", (*TYPE_BY_SUFFIX, *UNTYPED_SUFFIXES))
"""Also takes any file that the user names and no other format does."""

LOG = Format(
    "formats.raw:read_text", ("csv", "tsv", "jsonl", "ndjson", "json", "log"), in_folders=False
)
"""In a folder, these are read only where there is no recording."""

_SIGMF_PAIR = ("sigmf-meta", "sigmf-data")
_HDF5 = ("h5", "hdf5", "hdf")
_PICKLE = ("pkl", "pickle")

# Files are read in this order, so a format that owns other files stands above theirs.
FORMATS = (
    Format("formats.sigmf:read_collection", ("sigmf-collection",)),
    Format(
        "datasets.oracle:read_oracle",
        _SIGMF_PAIR,
        r"wifi_(air|cable)_x310_\w+(ft|_iq#\d+)_run\d+\.[\w-]+$",
    ),
    Format("formats.sigmf:read_meta", ("sigmf-meta",)),
    Format("formats.sigmf:read_data", ("sigmf-data",)),
    Format("formats.sigmf_archive:read_archive", ("sigmf",)),
    Format("formats.sigmf_archive:read_archive", ("gz", "xz", "zip"), r"\.sigmf\.\w+$"),
    Format(
        "datasets.powder:read_powder", ("bin", "json"), r"\b(4g|5g|wifi)_day_\d+_[a-z]+_s\d+\.\w+$"
    ),
    Format(
        "datasets.cortexlab:read_cortexlab", ("bin",), r"[/\\]((re|im)_\d+|enreg_(re|im))_\d+\.bin$"
    ),
    Format(
        "datasets.bluetooth:read_bluetooth",
        ("txt",),
        r"dataset[ _]*\d+[ _]*[mg]sps.*[/\\](?!read|licen)[^/\\]+$",
    ),
    Format(
        "datasets.wisig:read_wisig", _PICKLE, r"wisig|many(tx|rx|sig)|singleday|_\d\d_node\d+-\d+"
    ),
    Format("datasets.wisig:read_wisig", _PICKLE, in_folders=False),
    Format("datasets.by_content:read_mat", ("mat",)),
    Format("datasets.by_content:read_hdf5", _HDF5),
    Format("formats.numpy_files:read_npy", ("npy",)),
    Format("formats.numpy_files:read_npz", ("npz",)),
    Format("formats.wav:read_wav", ("wav", "rf64")),
    Format("formats.sdriq:read_sdriq", ("sdriq",)),
    LOG,
    LOG._replace(suffixes=("txt",)),
    RAW,
)


def format_of(file: InputFile) -> Format | None:
    """The first format that takes `file`."""
    for candidate, pattern in _formats_with(file.suffix):
        if pattern is None or pattern.search(file.location):
            return candidate
    return None


@cache
def reader_of(chosen: Format) -> Reader:
    """Import a format's reader."""
    return resolve_name(f"radioprint.recordings.{chosen.reader}")


@cache
def _formats_with(suffix: str) -> list[tuple[Format, re.Pattern[str] | None]]:
    return [
        (entry, re.compile(entry.path_pattern, re.IGNORECASE) if entry.path_pattern else None)
        for entry in FORMATS
        if suffix in entry.suffixes
    ]
