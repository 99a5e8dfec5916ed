"""Files that hold named arrays: finding the one that is the recording."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.labels import is_one_hot, names_of, row_count, with_names
from radioprint.recordings.limits import CONTAINER_DEPTH, LOADED_BYTES
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import Stored, whole
from radioprint.recordings.views import Paired
from radioprint.table import object_column
from radioprint.text import printable

logger = logging.getLogger(__name__)

_SHORTEST_RECORDING = 32
_MOST_LISTED = 12
_Q_FOR_I = {"i": "q", "re": "im", "real": "imag"}
_NO_SIGNAL = re.compile(r"(^|/)(labels?|t|times?|timestamps?|snrs?)$", re.IGNORECASE)
_FACT_WORDS = {
    "day": {"day", "days", "date", "dates"},
    "receiver": {"receiver", "receivers", "rx"},
    "label": {"label", "labels", "y", "device", "devices", "tx", "transmitter", "transmitters"},
}
_IDLE_WORDS = {"id", "ids", "name", "names", "label", "labels"}
_RATE_NAMES = ("fs", "samplerate", "samplingrate", "samprate", "sampleratehz")
_FREQUENCY_NAMES = ("fc", "centerfreq", "centerfrequency", "centrefrequency", "frequencyhz")


class Member(NamedTuple):
    """An array of numbers or text in a container. Only those that are chosen get opened."""

    shape: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], Stored]

    @classmethod
    def of(cls, stored: Stored) -> "Member":
        """A member that costs nothing to open."""
        return cls(stored.shape, stored.dtype, lambda: stored)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_long(self) -> bool:
        return bool(self.size) and max(self.shape, default=0) >= _SHORTEST_RECORDING

    @property
    def is_iq(self) -> bool:
        return self.dtype.kind == "c" or 2 in self.shape


Members = dict[str, Member]
"""By their path in the container, with ``/`` between its parts."""


def read_container(file: InputFile, members: Members) -> list[Recording]:
    """Read the array that ``--key`` names, or else the only one that can be a recording."""
    numbers = {name: member for name, member in members.items() if member.dtype.kind in "cfiu"}
    arrays = _with_pairs_joined(numbers)
    key = file.options.key
    name = _only_plausible(file, arrays) if key is None else _named(file, numbers | arrays, key)
    samples = samples_of((numbers | arrays)[name].open(), f"{file.shown} ({name})")
    rate_hz, frequency_hz = (
        _stated_hz(numbers, names) for names in (_RATE_NAMES, _FREQUENCY_NAMES)
    )
    recording = file.recording(samples, sample_rate_hz=rate_hz, frequency_hz=frequency_hz)
    for fact, names in _facts(file, members, name, row_count(recording)).items():
        recording = with_names(recording, fact, names)
    return [recording]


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


def text_member(characters: Callable[[], np.ndarray], rows: int) -> Member:
    """MATLAB's text: a matrix of UTF-16 code units, one padded string a row."""

    def strings() -> np.ndarray:
        units = characters().astype("<u2").reshape(rows, -1)
        return np.array([row.tobytes().decode("utf-16-le", "replace") for row in units])

    return Member((rows,), np.dtype("U1"), strings)


def labelled_rows(
    file: InputFile, bursts: Stored, labels: Member, spell: Callable[[int], str], **metadata: Any
) -> list[Recording]:
    """A data set that keeps the bursts of all devices in one array, with a number for each row."""
    recording = file.recording(samples_of(bursts, file.shown), capture=file.shown, **metadata)
    if recording.samples.shape[:-1] != (labels.size,):
        shape = recording.samples.shape
        raise file.error(f"{labels.size} labels for samples of shape {shape}; copy it again")
    return [with_names(recording, "label", names_in(file, "its labels", labels, spell))]


def check_depth(file: InputFile, depth: int) -> None:
    """Refuse groups, structs or cells that lie too deep within one another."""
    if depth > CONTAINER_DEPTH:
        raise file.error(f"nested past the limit of {CONTAINER_DEPTH} levels; save the array alone")


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _facts(file: InputFile, members: Members, chosen: str, rows: int) -> dict[str, np.ndarray]:
    """The labels, days and receivers of the array `chosen`, such as ``y_test`` for ``x_test``."""
    found = {}
    columns = {k: v for k, v in _with_cells_joined(members).items() if k != chosen and fact_in(k)}
    for name, member in sorted(columns.items(), key=lambda item: len(_words(item[0]))):
        fact = fact_in(name) or ""
        if member.dtype.kind == "c" or _words(name) - _FACT_WORDS[fact] - _IDLE_WORDS - _words(
            chosen
        ):
            continue
        is_plain = name.lower().removesuffix("s").endswith(fact)
        is_column = member.size == rows > 1 or (is_plain and member.size == 1)
        is_table = len(member.shape) == 2 and member.shape[0] == rows > 1
        if is_column or (
            is_table and member.size <= LOADED_BYTES >> 3 and is_one_hot(whole(member.open()))
        ):
            found[fact] = names_in(file, name, member)
        elif is_plain and rows > 1:
            shown = printable(f"{file.shown}: {name} {member.shape}")
            logger.warning("%s is not one name for each of %d rows, and is not read", shown, rows)
    return found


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


def _with_pairs_joined(members: Members) -> Members:
    """Make one array ``I+Q`` of two neighbours such as ``I`` and ``Q``."""
    arrays = dict(members)
    spellings = {name.lower(): name for name in members}
    for name, i in members.items():
        parent, slash, leaf = name.lower().rpartition("/")
        other = spellings.get(parent + slash + _Q_FOR_I[leaf]) if leaf in _Q_FOR_I else None
        q = arrays.get(other) if other else None
        if other and q and (q.shape, q.dtype) == (i.shape, i.dtype) and i.dtype.kind != "c":
            del arrays[name], arrays[other]
            arrays[f"{name}+{other.rpartition('/')[2]}"] = _pair(i, q)
    return arrays


def _pair(i: Member, q: Member) -> Member:
    return Member((*i.shape, 2), i.dtype, lambda: Paired(i.open(), q.open()))


def _only_plausible(file: InputFile, arrays: Members) -> str:
    long = {name: array for name, array in arrays.items() if array.is_long}
    iq = {name: array for name, array in long.items() if array.is_iq}
    plausible = iq or {name: array for name, array in long.items() if not _NO_SIGNAL.search(name)}
    signals = {k: v for k, v in plausible.items() if v.dtype.kind == "c" or not fact_in(k)}
    plausible = signals or plausible
    if len(plausible) == 1:
        return next(iter(plausible))
    if plausible:
        raise file.error(f"it holds several arrays: {_listing(plausible)}; choose one with --key")
    raise file.error(
        f"it holds no array of samples (its arrays of numbers: {_listing(arrays)}); "
        "save the IQ as complex numbers"
    )


def _named(file: InputFile, arrays: Members, key: str) -> str:
    """Take ``a/b``, ``/a/b`` and ``a.b`` alike, and ``b`` alone where it is unique."""
    if key in arrays:
        return key
    ending = "/" + key.replace(".", "/").lstrip("/")
    matches = [name for name in arrays if f"/{name}" == ending]
    matches = matches or [name for name in arrays if name.endswith(ending)]
    if len(matches) != 1:
        raise file.error(f"it has no one array {key!r}; give --key one of {_listing(arrays)}")
    return matches[0]


def _listing(arrays: Members) -> str:
    shown = [f"{name[:80]} {array.shape}" for name, array in list(arrays.items())[:_MOST_LISTED]]
    more = f" and {len(arrays) - len(shown)} more" if len(arrays) > len(shown) else ""
    return (", ".join(shown) or "none") + more


def _stated_hz(members: Members, names: tuple[str, ...]) -> float | None:
    """The one value that scalars of these names have. Below 10 kHz it is likely not in hertz."""
    values = {
        float(whole(member.open()).item())
        for name, member in members.items()
        if member.size == 1 and member.dtype.kind != "c"
        if re.sub(r".*/|_", "", name.lower()) in names
    }
    return values.pop() if len(values) == 1 and 1e4 <= min(values) < math.inf else None
