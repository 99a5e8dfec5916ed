"""`read`: the one way in for files, folders and arrays."""

import logging
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from radioprint import progress
from radioprint.errors import InputError
from radioprint.recordings.folders import files_in, note_strays
from radioprint.recordings.in_memory import Group, grouped, read_in_memory
from radioprint.recordings.input_file import InputFile, NoSamples, ReadOptions
from radioprint.recordings.labels import FACTS, labelled
from radioprint.recordings.recording import Recording
from radioprint.recordings.registry import FORMATS, RAW, Format, format_of, reader_of
from radioprint.recordings.sample_types import sample_type
from radioprint.text import printable
from radioprint.units import Hertz, parse_frequency, parse_hertz

logger = logging.getLogger(__name__)

OneSource: TypeAlias = str | os.PathLike[str] | np.ndarray | Recording
Source: TypeAlias = OneSource | Iterable[Any]
"""A file, a folder, an array or a `Recording`; several; an ``(x, y)`` pair; or a dict by device."""


def read(
    source: Source,
    *,
    rate: Hertz | None = None,
    frequency: Hertz | None = None,
    dtype: str | None = None,
    key: str | None = None,
    labels: Any = None,
    days: Any = None,
    receivers: Any = None,
) -> list[Recording]:
    """Open recordings, in the order given; their samples stay on disk until they are sliced.

    `rate`, `frequency` and the sample type `dtype` beat a file's metadata, which beats its name.
    `key` chooses among the arrays or channels of a file that holds several. `labels`, `days` and
    `receivers` each give one value for all, one for each row, or one for each item of a list.
    """
    options = ReadOptions(
        parse_hertz(rate, "the sample rate"),
        parse_frequency(frequency),
        None if dtype is None else sample_type(str(dtype)),
        None if key is None else str(key),
    )
    top = grouped(source)
    top = top if isinstance(top, Group) else Group([top], {})
    given = zip(FACTS, (labels, days, receivers), strict=True)
    top = Group(top.items, top.facts | {fact: v for fact, v in given if v is not None})
    recordings = _joined(top, iter(_open_all(list(_leaves(top)), options)))
    _refuse_ignored_type(recordings, options)
    _note_real_values(recordings)
    return recordings


def _leaves(item: Any) -> Iterator[Any]:
    if isinstance(item, Group):
        for each in item.items:
            yield from _leaves(each)
    else:
        yield item


def _joined(item: Any, opened: Iterator[list[Recording]]) -> list[Recording]:
    """The recordings of an item, with the facts of each group that they came in."""
    if not isinstance(item, Group):
        return next(opened)
    sources = [_joined(each, opened) for each in item.items]
    for fact, values in item.facts.items():
        sources = labelled(sources, fact, values)
    return list(chain.from_iterable(sources))


def _open_all(sources: list[Any], options: ReadOptions) -> list[list[Recording]]:
    """The recordings of each path or array. Files are opened together, as some own others."""
    parts: list[Sequence[InputFile | Recording]] = []
    strays: list[InputFile] = []
    for number, one in enumerate(sources):
        if isinstance(one, str | os.PathLike):
            files, passed_over = _files_at(one, options)
            parts.append(files)
            strays += passed_over
        else:
            name = f"array {number}" if len(sources) > 1 else "array"
            parts.append(read_in_memory(one, name, options))
    found, companions = _read_files(list(chain.from_iterable(parts)))
    note_strays([file for file in strays if file.location not in companions])
    each_found = iter(found)
    return [list(chain.from_iterable(islice(each_found, len(part)))) for part in parts]


def _refuse_ignored_type(recordings: list[Recording], options: ReadOptions) -> None:
    asked = options.sample_type and options.sample_type.name
    if asked and (other := next((each for each in recordings if each.sample_type != asked), None)):
        raise InputError(
            f"{printable(other.file)}: it states its own sample type, {other.sample_type}, so "
            f"--dtype {asked} cannot apply; leave the option out"
        )


def _note_real_values(recordings: list[Recording]) -> None:
    """Interleaved I and Q saved as one vector would pass for such a recording unnoticed."""
    real = next((each for each in recordings if each.sample_type.startswith("r")), None)
    if real:
        logger.info("%s holds real values, not I and Q: made analytic", printable(real.file))


def _files_at(
    given: str | os.PathLike[str], options: ReadOptions
) -> tuple[list[InputFile], list[InputFile]]:
    """The files that a path stands for, and the stray ones beside them."""
    if not os.fsdecode(given) or "\0" in os.fsdecode(given):
        raise InputError(f"{given!r} is not a path; name a recording or a folder")
    path = Path(os.fsdecode(given))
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
    empty: list[tuple[InputFile, NoSamples]] = []
    for entry, place, file in progress.track(jobs, "Opening recordings", len(jobs)):
        if file.location not in companions:
            try:
                found[place] = reader_of(entry)(file)
            except NoSamples as error:
                empty.append((file, error))
            except OSError as error:
                raise _unreadable(file.shown, error) from error
            companions |= file.companions
    if empty and not any(found):
        raise empty[0][1]
    note_strays([file for file, _ in empty], "empty")
    return found, companions


def _unreadable(shown: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{shown}: no such file or folder; check the path")
    return InputError(f"{shown} cannot be read ({error}); check the path and its permissions")
