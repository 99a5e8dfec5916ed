"""`read`: the one way in for files, folders and arrays."""

import logging
import os
import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from radioprint import progress
from radioprint.errors import InputError
from radioprint.recordings.folders import files_in, note_strays
from radioprint.recordings.input_file import InputFile, ReadOptions
from radioprint.recordings.recording import Recording
from radioprint.recordings.registry import FORMATS, RAW, Format, format_of, reader_of
from radioprint.recordings.sample_types import sample_type
from radioprint.recordings.samples import samples_of
from radioprint.text import printable
from radioprint.units import Hertz, parse_frequency, parse_hertz

logger = logging.getLogger(__name__)

OneSource: TypeAlias = str | os.PathLike[str] | np.ndarray | Recording
Source: TypeAlias = OneSource | Iterable[OneSource]
"""A file, a folder, an array or a `Recording`, or several of these."""


def read(
    source: Source,
    *,
    rate: Hertz | None = None,
    frequency: Hertz | None = None,
    dtype: str | None = None,
    key: str | None = None,
) -> list[Recording]:
    """Open recordings, in the order given; their samples stay on disk until they are sliced.

    `rate`, `frequency` and the sample type `dtype` beat a file's metadata, which beats its name.
    `key` chooses among the arrays or channels of a file that holds several.
    """
    options = ReadOptions(
        parse_hertz(rate, "the sample rate"),
        parse_frequency(frequency),
        None if dtype is None else sample_type(str(dtype)),
        None if key is None else str(key),
    )
    parts: list[InputFile | Recording] = []
    strays: list[InputFile] = []
    sources = _listed(source)
    for number, one in enumerate(sources):
        if isinstance(one, str | os.PathLike):
            files, passed_over = _files_at(one, options)
            parts += files
            strays += passed_over
        else:
            parts.append(
                _in_memory(one, f"array {number}" if len(sources) > 1 else "array", options)
            )
    found, companions = _read_files(parts)
    note_strays([file for file in strays if file.location not in companions])
    recordings = [recording for each in found for recording in each]
    _note_real_values(recordings)
    return recordings


def _note_real_values(recordings: list[Recording]) -> None:
    """Interleaved I and Q saved as one vector would pass for such a recording unnoticed."""
    real = next((each for each in recordings if each.sample_type.startswith("r")), None)
    if real:
        logger.info("%s holds real values, not I and Q: made analytic", printable(real.file))


def _listed(source: Source) -> list:
    if isinstance(source, str | bytes | np.ndarray) or not isinstance(source, Iterable):
        return [source]
    sources = [source] if hasattr(source, "__array__") else list(source)
    if not sources:
        raise InputError("no recordings were given; pass a file, a folder or an array")
    return sources


def _in_memory(source: object, name: str, options: ReadOptions) -> Recording:
    if isinstance(source, Recording):
        return _with_flags(source, options)
    if not hasattr(source, "__array__"):
        raise InputError(f"cannot read a {type(source).__name__}; pass a path or a NumPy array")
    array = np.asarray(source).view()
    array.flags.writeable = False  # slices may be views, and the array is the caller's
    return InputFile(name, "", "", options).recording(samples_of(array, "the array"))


def _with_flags(recording: Recording, options: ReadOptions) -> Recording:
    if options.sample_rate_hz is None and options.frequency_hz is None:
        return recording
    return replace(
        recording,
        sample_rate_hz=options.sample_rate_hz or recording.sample_rate_hz,
        frequency_hz=options.frequency_hz or recording.frequency_hz,
    )


def _files_at(
    given: str | os.PathLike[str], options: ReadOptions
) -> tuple[list[InputFile], list[InputFile]]:
    """The files that a path stands for, and the stray ones beside them."""
    if not os.fspath(given) or "\0" in os.fspath(given):
        raise InputError(f"{given!r} is not a path; name a recording or a folder")
    path = Path(given)
    try:
        if not path.exists() and Path(f"{path}.sigmf-meta").exists():
            path = Path(f"{path}.sigmf-meta")
        file = InputFile(str(path), str(path.absolute()), path.name, options)
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            return files_in(file)
    except OSError as error:
        raise _unreadable(str(path), error) from error
    if not stat.S_ISREG(mode):
        raise file.error("a pipe or a device, not a file; save it to a file, or use `watch`")
    return [file], []


def _read_files(parts: list[InputFile | Recording]) -> tuple[list[list[Recording]], set[str]]:
    """Return each part's recordings, and the locations that were read as part of another file."""
    found = [[part] if isinstance(part, Recording) else [] for part in parts]
    files: dict[Format, list[tuple[int, InputFile]]] = {entry: [] for entry in FORMATS}
    for place, part in enumerate(parts):
        if isinstance(part, InputFile):
            files[format_of(part) or RAW].append((place, part))
    jobs = [(entry, *placed) for entry in FORMATS for placed in files[entry]]
    companions: set[str] = set()
    for entry, place, file in progress.track(jobs, "Opening recordings", len(jobs)):
        if file.location not in companions:
            try:
                found[place] = reader_of(entry)(file)
            except OSError as error:
                raise _unreadable(file.shown, error) from error
            companions |= file.companions
    return found, companions


def _unreadable(shown: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{shown}: no such file or folder; check the path")
    return InputError(f"{shown} cannot be read ({error}); check the path and its permissions")
