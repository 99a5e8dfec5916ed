"""A table of measured bursts, one array a column."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Bursts:
    """What a front end found. Every column has one row a burst.

    Text columns are object arrays that hold None where there is nothing to say. A skipped burst
    holds zeros in `features` and `residual`; all other rows hold finite numbers.
    """

    start: np.ndarray
    """Sample index at the source's rate, or the row of a burst array."""
    length: np.ndarray
    """Samples at the source's rate."""
    features: np.ndarray
    """float64 (bursts, features), in the order of `FrontEnd.features`."""
    residual: np.ndarray
    """float32 (bursts, *FrontEnd.residual_shape): what the experts see."""
    snr_db: np.ndarray
    level_db: np.ndarray
    """Power relative to full scale. Reported, never part of a fingerprint."""
    noise: np.ndarray
    """Proportional to the variance that noise gives the features: 1 / SNR for a usual burst."""
    claimed: np.ndarray
    """The identity that the message states."""
    skipped: np.ndarray
    """Why the burst is unusable."""
    details: dict[str, np.ndarray] = field(default_factory=dict)
    """Further columns that are reported but not scored, such as the channel or the frame."""
    origin: dict[str, np.ndarray] = field(default_factory=dict)
    """Where each burst came from; filled in by `read_bursts`, not by front ends."""

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        columns = {name: _take(column, rows) for name, column in self._columns().items()}
        return type(self)(**columns)

    @property
    def usable(self) -> np.ndarray:
        """A mask of the bursts that were not skipped."""
        return ~self.skipped.astype(bool)

    def shifted(self, samples: int) -> Self:
        """The same bursts with `samples` added to every start."""
        return replace(self, start=self.start + samples)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Stack one or more tables; details that only some have are left blank in the rest."""
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        details = {name: column for part in filled for name, column in part.details.items()}
        tables = [part._columns() | {"details": part._details_like(details)} for part in filled]
        return cls(**{name: _stack([table[name] for table in tables]) for name in tables[0]})

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """`join`, with the rows in the order of their starts."""
        joined = cls.join(parts)
        if np.all(np.diff(joined.start) >= 0):
            return joined
        return joined[np.argsort(joined.start, kind="stable")]

    def _details_like(self, others: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {
            name: self.details[name] if name in self.details else _blank(len(self), column)
            for name, column in others.items()
        }

    def _columns(self) -> dict[str, Any]:
        return {column.name: getattr(self, column.name) for column in fields(self)}


def text_column(count: int, text: str | None = None) -> np.ndarray:
    """An object column that holds `text` in each of `count` rows."""
    return np.full(count, text, dtype=object)


def object_column(items: Sequence[object]) -> np.ndarray:
    """An object column with one item a row, even where the items are arrays."""
    return np.fromiter(items, dtype=object, count=len(items))


def _blank(count: int, like: np.ndarray) -> np.ndarray:
    nothing = {"O": None, "f": np.nan, "U": ""}.get(like.dtype.kind, 0)
    return np.full((count, *like.shape[1:]), nothing, like.dtype)


def _take(column: Any, rows: np.ndarray | slice) -> Any:
    if isinstance(column, dict):
        return {name: values[rows] for name, values in column.items()}
    return column[rows]


def _stack(columns: list[Any]) -> Any:
    if isinstance(columns[0], dict):
        return {name: np.concatenate([each[name] for each in columns]) for name in columns[0]}
    return np.concatenate(columns)
