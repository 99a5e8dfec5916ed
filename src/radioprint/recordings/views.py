"""Stored arrays in another shape or number type, which still read only what is indexed."""

from dataclasses import dataclass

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
