"""Arrays from Python, in the forms in which people hold labelled ones."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings.containers import read_container
from radioprint.recordings.input_file import InputFile, ReadOptions
from radioprint.recordings.label_arrays import fact_in
from radioprint.recordings.labels import FACTS, is_one_hot
from radioprint.recordings.members import Member
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.units import parse_hertz


class Group(NamedTuple):
    """Paths, arrays and further groups, with the labels, days or receivers that came with them."""

    items: list[Any]
    facts: dict[str, Any]


def grouped(source: Any, depth: int = 0) -> Any:
    """A `Group` for a list, an ``(x, y)`` pair or a dict by device; anything else as it is."""
    is_single = isinstance(source, str | bytes) or hasattr(source, "__array__")
    if is_single or depth > 3 or not isinstance(source, Iterable) or _is_container(source):
        return source
    if isinstance(source, Mapping):
        items, facts = list(source.values()), {"label": list(source)}
        if depth and all(map(_is_array, items)):  # a device's arrays, by day
            facts = {"day": list(source)}
        return _group([Group([grouped(item, depth + 1)], {}) for item in items], facts)
    items = list(source)
    if 2 <= len(items) <= 1 + len(FACTS) and all(_are_names(v, items[0], depth) for v in items[1:]):
        inner = grouped(items[0], depth + 1)
        inner = inner if isinstance(inner, Group) and not inner.facts else Group([inner], {})
        return Group(inner.items, dict(zip(FACTS, items[1:], strict=False)))
    return _group([grouped(item, depth + 1) for item in items], {})


def read_in_memory(source: Any, name: str, options: ReadOptions) -> list[Recording]:
    """Read an array, a `Recording`, or named arrays such as `numpy.load` gives."""
    file = InputFile(name, "", "", options)
    if isinstance(source, Recording):
        return [_checked(source, options)]
    if _is_container(source):
        named = (key for key in source if isinstance(key, str) and not key.startswith("__"))
        return read_container(file, {key: Member.of(_array(source[key])) for key in named})
    if not _is_array(source):
        raise InputError(f"cannot read a {type(source).__name__}; pass a path or a NumPy array")
    return [file.recording(samples_of(_array(source), "the array"))]


def _group(items: list[Any], facts: dict[str, Any]) -> Group:
    if not items:
        raise InputError("no recordings were given; pass a file, a folder or an array")
    return Group(items, facts)


def _is_array(source: Any) -> bool:
    return hasattr(source, "__array__")


def _is_container(source: Any) -> bool:
    """Whether it is a dict with the labels under one of its keys, not one whose keys are labels."""
    if not isinstance(source, Mapping) or not any(_is_array(source[key]) for key in source):
        return False
    return any(
        isinstance(key, str) and fact_in(key) and _are_names(source[key], None, 0) for key in source
    )


def _are_names(values: Any, samples: Any, depth: int) -> bool:
    """Whether `values` are labels for `samples`, not a further recording beside them."""
    if isinstance(values, list | tuple):
        nested = os.PathLike | Recording | list | tuple
        return not any(isinstance(each, nested) or getattr(each, "ndim", 0) for each in values)
    if not _is_array(values):  # at the top, text is a path
        return depth > 0 and isinstance(values, str | int) and _is_array(samples)
    array = _array(values)
    if array.dtype.kind not in "cfiu" or not array.ndim or is_one_hot(array):
        return True
    is_vector = array.size == max(array.shape) and array.dtype.kind != "c"
    has_rows = not _is_array(samples) or _array(samples).ndim > 1
    return is_vector and has_rows and bool(np.all(np.isnan(array) | (array == np.rint(array))))


def _array(source: Any) -> np.ndarray:
    try:
        array = np.asarray(source).view()
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot make an array of a {type(source).__name__}: {error}") from error
    array.flags.writeable = False  # slices may be views, and the array is the caller's
    return array


def _checked(recording: Recording, options: ReadOptions) -> Recording:
    samples: Any = recording.samples
    if isinstance(samples, list | tuple) or _is_array(samples):
        is_ready = isinstance(samples, np.ndarray) and samples.dtype == np.complex64
        if not (is_ready and samples.ndim in (1, 2)):
            samples = samples_of(_array(samples), recording.file)
    elif not hasattr(samples, "shape"):
        raise InputError(
            f"a Recording's samples cannot be a {type(samples).__name__}; pass an array"
        )
    rate_hz = options.sample_rate_hz or _hertz(recording.sample_rate_hz, "the sample rate")
    frequency_hz = options.frequency_hz or _hertz(recording.frequency_hz, "the frequency")
    tuning = recording.sample_rate_hz, recording.frequency_hz
    if samples is recording.samples and (rate_hz, frequency_hz) == tuning:
        return recording
    return replace(recording, samples=samples, sample_rate_hz=rate_hz, frequency_hz=frequency_hz)


def _hertz(value: Any, what: str) -> float | None:
    return value if isinstance(value, float) and value > 0 else parse_hertz(value or None, what)
