"""Files that hold named arrays: finding the one that is the recording."""

import math
import re

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.label_arrays import fact_in, with_facts
from radioprint.recordings.members import Member, Members
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import whole
from radioprint.recordings.views import Paired

_MOST_LISTED = 12
_Q_FOR_I = {"i": "q", "re": "im", "real": "imag"}
_NO_SIGNAL = re.compile(r"(^|/)(labels?|t|times?|timestamps?|snrs?)$", re.IGNORECASE)
_RATE_NAMES = ("fs", "samplerate", "samplingrate", "samprate", "sampleratehz")
_FREQUENCY_NAMES = ("fc", "centerfreq", "centerfrequency", "centrefrequency", "frequencyhz")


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
    return [with_facts(file, recording, members, name)]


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
