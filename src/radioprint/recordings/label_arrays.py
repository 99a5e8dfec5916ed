"""The arrays of a container that hold each row's label, day or receiver."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.labels import is_one_hot, names_of, row_count, with_names
from radioprint.recordings.limits import LOADED_BYTES
from radioprint.recordings.members import Member, Members
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import Stored, whole
from radioprint.table import object_column
from radioprint.text import printable

logger = logging.getLogger(__name__)

_FACT_WORDS = {
    "day": {"day", "days", "date", "dates"},
    "receiver": {"receiver", "receivers", "rx"},
    "label": {"label", "labels", "y", "device", "devices", "tx", "transmitter", "transmitters"},
}
_IDLE_WORDS = {"id", "ids", "name", "names", "label", "labels"}


def with_facts(file: InputFile, recording: Recording, members: Members, chosen: str) -> Recording:
    """Add the labels, days and receivers of the array `chosen`; the closest name wins."""
    rows, columns = row_count(recording), _with_cells_joined(members)
    for name in sorted(filter(fact_in, columns), key=lambda name: len(_words(name))):
        fact, member = fact_in(name) or "", columns[name]
        if name == chosen or member.dtype.kind == "c" or not _belongs_to(chosen, name, fact):
            continue
        is_plain = name.lower().removesuffix("s").endswith(fact)
        if _has_one_a_row(member, rows) or (is_plain and member.size == 1):
            recording = with_names(recording, fact, names_in(file, name, member))
        elif is_plain and rows > 1:
            shown = printable(f"{file.shown}: {name} {member.shape}")
            logger.warning("%s is not one name for each of %d rows, and is not read", shown, rows)
    return recording


def fact_in(name: str) -> str | None:
    """Whether an array of this name may hold each row's label, day or receiver."""
    words = _words(name.rpartition("/")[2])
    return next((fact for fact, usual in _FACT_WORDS.items() if words & usual), None)


def names_in(
    file: InputFile, name: str, member: Member, spell: Callable[[Any], str] = str
) -> np.ndarray:
    """An array of a container as a column of names."""
    if member.size * member.dtype.itemsize > LOADED_BYTES:
        raise file.error(f"{name} is over the limit of {LOADED_BYTES >> 20} MiB; split the file")
    return names_of(whole(member.open()), printable(f"{file.shown}: {name}"), spell)


def labelled_rows(
    file: InputFile, bursts: Stored, labels: Member, spell: Callable[[int], str], **metadata: Any
) -> list[Recording]:
    """A data set that keeps the bursts of all devices in one array, with a number for each row."""
    recording = file.recording(samples_of(bursts, file.shown), capture=file.shown, **metadata)
    if recording.samples.shape[:-1] != (labels.size,):
        shape = recording.samples.shape
        raise file.error(f"{labels.size} labels for samples of shape {shape}; copy it again")
    return [with_names(recording, "label", names_in(file, "its labels", labels, spell))]


def _belongs_to(chosen: str, name: str, fact: str) -> bool:
    """As ``y`` and ``y_test`` do to ``x_test``, but not ``y_train`` or ``tx_power``."""
    return _words(name) <= _FACT_WORDS[fact] | _IDLE_WORDS | _words(chosen)


def _has_one_a_row(member: Member, rows: int) -> bool:
    if rows < 2 or member.size == rows:
        return rows > 1
    is_table = len(member.shape) == 2 and member.shape[0] == rows
    return is_table and 8 * member.size <= LOADED_BYTES and is_one_hot(whole(member.open()))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _with_cells_joined(members: Members) -> Members:
    """Make one array of a cell array's single values, which lie under ``name/1`` and so on."""
    cells = defaultdict(list)
    for name, member in members.items():
        parent, _, leaf = name.rpartition("/")
        if leaf.isdecimal() and member.size == 1:
            cells[parent].append(member)
    return members | {
        name: Member((len(parts),), np.dtype(object), partial(_cell_values, parts))
        for name, parts in cells.items()
    }


def _cell_values(cells: list[Member]) -> np.ndarray:
    return object_column([whole(cell.open()).item() for cell in cells])
