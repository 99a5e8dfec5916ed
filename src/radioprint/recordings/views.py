"""Stored arrays in another shape or number type, which still read only what is indexed."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np

from radioprint.recordings.stored import Index, Stored


@dataclass(frozen=True)
class _View:
    """By default, it has the shape and number type of its source."""

    source: Stored

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype


@dataclass(frozen=True)
class Paired(_View):
    """I in `source` and Q in a second array, as one array whose last axis holds both."""

    q: Stored

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.source.shape, 2)

    def __getitem__(self, index: Index, /) -> np.ndarray:
        return np.stack([self.source[index[:-1]], self.q[index[:-1]]], axis=-1)[..., index[-1]]


@dataclass(frozen=True)
class Unpacked(_View):
    """Records of an I and a Q field, as an array whose last axis holds both."""

    fields: tuple[str, str]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.source.shape, 2)

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype[self.fields[0]]

    def __getitem__(self, index: Index, /) -> np.ndarray:
        records = self.source[index[:-1]]
        return np.stack([records[name] for name in self.fields], axis=-1)[..., index[-1]]


@dataclass(frozen=True)
class Joined:
    """Arrays one after another along their first axis."""

    parts: Sequence[Stored]
    starts: list[int]
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, parts: Sequence[Stored]) -> Self:
        *starts, total = accumulate((part.shape[0] for part in parts), initial=0)
        return cls(parts, starts, (total, *parts[0].shape[1:]), parts[0].dtype)

    def __getitem__(self, index: Index, /) -> np.ndarray:
        first, stop, _ = index[0].indices(self.shape[0])
        held = slice(bisect_right(self.starts, first) - 1, bisect_right(self.starts, stop))
        return np.concatenate(
            [
                part[(slice(max(first - start, 0), stop - start), *index[1:])]
                for part, start in zip(self.parts[held], self.starts[held], strict=True)
            ]
        )


@dataclass(frozen=True)
class Transposed(_View):
    """The axes in reverse order."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape[::-1]

    def __getitem__(self, index: Index, /) -> np.ndarray:
        return self.source[index[::-1]].T


@dataclass(frozen=True)
class Converted(_View):
    """The same values in another number type."""

    target: np.dtype

    @property
    def dtype(self) -> np.dtype:
        return self.target

    def __getitem__(self, index: Index, /) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.source[index].astype(self.target, copy=False)


@dataclass(frozen=True)
class Folded(_View):
    """A vector, or each row of a matrix, cut into consecutive pieces along a new last axis."""

    pieces: int
    axis: int = -1
    """The axis of `source` to cut; any behind it must have length 1."""

    @property
    def shape(self) -> tuple[int, ...]:
        length = self.source.shape[self.axis]
        return (*self.source.shape[: self.axis], self.pieces, length // self.pieces)

    def __getitem__(self, index: Index, /) -> np.ndarray:
        *leading, chosen, within = index
        first, last, _ = chosen.indices(self.pieces)
        width = self.shape[-1]
        behind = [slice(None)] * (len(self.source.shape) - len(leading) - 1)
        block = self.source[(*leading, slice(first * width, last * width), *behind)]
        return block.reshape(*block.shape[: len(leading)], last - first, width)[..., within]
