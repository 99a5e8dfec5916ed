"""Dataclasses that hold one array a column."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Table:
    """A column is an array, a dict of arrays, another table, or None. The first is an array."""

    def __len__(self) -> int:
        return len(getattr(self, self._names()[0]))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(**{n: _take(getattr(self, n), rows) for n in self._names()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Stack one or more tables; columns that only some have are left blank in the rest."""
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        counts = [len(part) for part in filled]
        columns = {name: [getattr(part, name) for part in filled] for name in cls._names()}
        return cls(**{name: _stack(each, counts) for name, each in columns.items()})

    @classmethod
    @cache
    def _names(cls) -> tuple[str, ...]:
        return tuple(each.name for each in fields(cls))


def text_column(count: int, text: str | None = None) -> np.ndarray:
    """An object column that holds `text` in each of `count` rows."""
    return np.full(count, text, dtype=object)


def object_column(items: Sequence[object]) -> np.ndarray:
    """An object column with one item a row, even where the items are arrays."""
    return np.fromiter(items, dtype=object, count=len(items))


def rows_by_value(values: np.ndarray) -> list[np.ndarray]:
    """The row numbers that share each value, by ascending value."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(values[order][1:] != values[order][:-1]) + 1)


def rows_by_text(values: np.ndarray) -> list[np.ndarray]:
    """The row numbers that share each text or None, in the order in which those first appear."""
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    if len(numbers) < 2:
        return [np.arange(len(values))] * len(numbers)
    return rows_by_value(np.fromiter(map(numbers.__getitem__, values), int, len(values)))


def _take(column: Any, rows: np.ndarray | slice) -> Any:
    if isinstance(column, dict):
        return {name: values[rows] for name, values in column.items()}
    return None if column is None else column[rows]


def _stack(columns: list[Any], counts: list[int]) -> Any:
    like = next((column for column in columns if column is not None), None)
    if like is None:
        return None
    if isinstance(like, Table):
        return like.join(columns)
    if isinstance(like, dict):
        names = dict.fromkeys(name for column in columns for name in column)
        return {name: _stack([each.get(name) for each in columns], counts) for name in names}
    nothing = {"O": None, "f": np.nan, "U": ""}.get(like.dtype.kind, 0)
    return np.concatenate(
        [
            np.full((count, *like.shape[1:]), nothing, like.dtype) if column is None else column
            for column, count in zip(columns, counts, strict=True)
        ]
    )
