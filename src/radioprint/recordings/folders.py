"""Walking a folder for recordings."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from radioprint.recordings.file_names import natural_order
from radioprint.recordings.formats.gnuradio_meta import has_meta_headers
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import FOLDER_DEPTH
from radioprint.recordings.registry import LOG, format_of
from radioprint.recordings.type_check import is_text, probe
from radioprint.text import printable

logger = logging.getLogger(__name__)

_NOT_RECORDINGS = (".", "__MACOSX", "@eaDir")  # hidden files, and what systems leave beside files
_NOTES = re.compile(r"readme|licen[cs]e|copying|notes?$|makefile|\w+sums$", re.IGNORECASE)


def files_in(folder: InputFile) -> tuple[list[InputFile], list[InputFile]]:
    """Return the recordings below `folder` in natural name order, and the stray files."""
    files: list[InputFile] = []
    strays: list[InputFile] = []
    for file in _walk(folder, depth=0, visited=set()):
        found = None if file.name.startswith(_NOT_RECORDINGS) else format_of(file)
        is_recording = found.in_folders if found else _is_bare_recording(file)
        (files if is_recording else strays).append(file)
    if not files:
        files = [file for file in strays if _is_log(file)]
        strays = [file for file in strays if not _is_log(file)]
    if not files:
        raise folder.error(
            "no recordings in this folder; give one that holds raw IQ (such as .cu8 or .cf32), "
            "SigMF, WAV, NumPy, MATLAB or HDF5 files, or logs; files with no extension need --dtype"
        )
    return files, strays


def note_strays(strays: list[InputFile], cause: str = "not recordings") -> None:
    """Say, in one line, what was passed over."""
    if strays:
        names = ", ".join(printable(file.shown) for file in strays[:5])
        more = f" and {len(strays) - 5} more" if len(strays) > 5 else ""
        logger.warning("passed over, as %s: %s%s", cause, names, more)


def _is_bare_recording(file: InputFile) -> bool:
    """Whether a file has no extension, is no note, and has its type from an option or a header."""
    if (
        file.suffix[:1].isalpha()
        or file.name.startswith(_NOT_RECORDINGS)
        or _NOTES.match(file.name)
    ):
        return False
    if not file.path.is_file():
        return False
    return (
        not is_text(probe(file.extent) + b"\n")
        if file.options.sample_type
        else has_meta_headers(file)
    )


def _is_log(file: InputFile) -> bool:
    return not file.name.startswith(_NOT_RECORDINGS) and format_of(file) is LOG


def _walk(folder: InputFile, depth: int, visited: set[Path]) -> Iterator[InputFile]:
    target = folder.path.resolve()
    if target in visited:
        logger.warning("passed over %s: a link has already led there", printable(folder.shown))
        return
    visited.add(target)
    if depth > FOLDER_DEPTH:
        raise folder.error(f"over {FOLDER_DEPTH} folders deep; give a folder nearer the recordings")
    prefix = "" if folder.shown == "." else folder.shown.rstrip(os.sep) + os.sep
    with os.scandir(folder.location) as listing:
        entries = sorted(listing, key=lambda entry: natural_order(entry.name))
    for entry in entries:
        name = entry.name
        file = InputFile(prefix + name, entry.path, name, folder.options, folder.folder_label)
        if entry.is_dir() and not name.startswith(_NOT_RECORDINGS):
            file.folder_label = folder.folder_label or name
            yield from _walk(file, depth + 1, visited)
        elif entry.is_file() or not file.path.exists():  # a broken link is reported, a pipe is not
            yield file
