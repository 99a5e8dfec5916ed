"""Labels, days and receivers that come beside the samples, one for each row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings.recording import Recording
from radioprint.table import object_column
from radioprint.text import device_name

FACTS = ("label", "day", "receiver")
"""The fields of `Recording` that may differ from row to row."""


def names_of(values: Any, what: str, spell: Callable[[Any], str] = str) -> np.ndarray:
    """Numbers, text, dates or one-hot rows as a column of names; None and NaN name nothing."""
    try:
        array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    except (TypeError, ValueError):
        array = np.empty((2, 2))
    if is_one_hot(array):
        array = array.argmax(axis=1)
    if array.size != max(array.shape, default=1) or array.dtype.kind in "cV":
        raise InputError(f"{what} must be one name or number a row, not of shape {array.shape}")
    items = (array.astype(str) if array.dtype.kind == "M" else array).ravel().tolist()
    items = [item.item() if getattr(item, "size", None) == 1 else item for item in items]
    try:
        spelled = {item: _name(item, spell) for item in set(items)}
    except TypeError:
        raise InputError(f"{what} must be names or numbers") from None
    return object_column([spelled[item] for item in items])


def is_one_hot(array: np.ndarray) -> bool:
    """Whether each row is zeros and a single 1."""
    if array.ndim != 2 or min(array.shape) < 2:
        return False
    return bool(np.all((array == 0) | (array == 1)) and np.all(array.sum(axis=1) == 1))


def row_count(recording: Recording) -> int:
    """A stretch of time counts as one row."""
    count, *width = recording.samples.shape
    return count if width else 1


def with_names(recording: Recording, fact: str, names: np.ndarray) -> Recording:
    """Set one of `FACTS`, from one name for the whole recording or one for each row."""
    if not len(names):
        return recording
    per_row = {name: column for name, column in recording.per_row.items() if name != fact}
    is_one = bool(np.all(names == names[0]))
    changes: dict[str, Any] = {fact: names[0] if is_one else None}
    return replace(recording, **changes, per_row=per_row if is_one else per_row | {fact: names})


def labelled(sources: Sequence[list[Recording]], fact: str, values: Any) -> list[list[Recording]]:
    """Apply `values`: one for everything, one for each row, or one for each source."""
    names = names_of(values, f"{fact}s")
    counts = [[row_count(each) for each in source] for source in sources]
    totals = [sum(each) for each in counts]
    if len(names) not in (sum(totals), len(sources)) and np.ndim(values):
        raise InputError(f"there are {len(names)} {fact}s for {sum(totals)} rows; give one a row")
    if len(names) != sum(totals):
        names = np.repeat(names, totals if np.ndim(values) else sum(totals))
    spans = pairwise(accumulate((count for each in counts for count in each), initial=0))
    return [
        [with_names(each, fact, names[slice(*next(spans))]) for each in source]
        for source in sources
    ]


def _name(item: Any, spell: Callable[[Any], str]) -> str | None:
    if item is None or (isinstance(item, float) and math.isnan(item)):
        return None
    if isinstance(item, bytes):
        item = item.decode(errors="replace")
    if isinstance(item, float) and item.is_integer():  # MATLAB's numbers are all floats
        item = int(item)
    return device_name(spell(item)) or None
