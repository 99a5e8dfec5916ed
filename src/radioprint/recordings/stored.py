"""Arrays that stay on disk until they are indexed, and hold no file open in between."""

import mmap
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from radioprint.errors import InputError

Index = tuple[slice, ...]
"""One slice of step 1 for each axis."""

_MAP_FROM_BYTES = 1 << 20  # below this, one read costs less than setting up a map


class Stored(Protocol):
    """An array in any number type and axis order. A NumPy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, index: Index, /) -> np.ndarray: ...


@dataclass(slots=True)
class FileArray:
    """A strided array within a file. Each access maps its own bytes, so memory stays flat."""

    location: str
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def packed(
        cls, location: str, offset: int, dtype: np.dtype, shape: tuple[int, ...], order: str = "C"
    ) -> "FileArray":
        """An array without gaps, in C or Fortran order."""
        step = -1 if order == "C" else 1
        strides = [dtype.itemsize]
        for length in shape[::step]:
            strides.append(strides[-1] * length)
        return cls(location, offset, dtype, shape, tuple(strides[:-1][::step]))

    def __getitem__(self, index: Index, /) -> np.ndarray:
        first, size, shape = self.offset, self.dtype.itemsize, []
        for part, length, stride in zip(index, self.shape, self.strides, strict=True):
            start, stop, _ = part.indices(length)
            first += start * stride
            size += (stop - start - 1) * stride
            shape.append(max(stop - start, 0))
        if 0 in shape:
            return np.empty(shape, self.dtype)
        try:
            return self._fetch(first, size, shape)
        except (OSError, TypeError, ValueError) as error:  # the last two: too few bytes were there
            raise InputError(
                f"{self.location} was cut, moved or made unreadable while it was being read "
                f"({error}); run again once it is complete"
            ) from error

    def _fetch(self, first: int, size: int, shape: list[int]) -> np.ndarray:
        with open(self.location, "rb", buffering=0) as handle:  # noqa: PTH123 - Path is slow
            if size < _MAP_FROM_BYTES:
                handle.seek(first)
                return np.ndarray(shape, self.dtype, handle.read(size), 0, self.strides).copy()
            lead = first % mmap.ALLOCATIONGRANULARITY
            with mmap.mmap(
                handle.fileno(), lead + size, offset=first - lead, access=mmap.ACCESS_READ
            ) as mapped:
                return np.ndarray(shape, self.dtype, mapped, lead, self.strides).copy()


@dataclass(frozen=True)
class Paired:
    """I and Q that are kept in two arrays, as one array whose last axis holds both."""

    i: Stored
    q: Stored

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.i.shape, 2)

    @property
    def dtype(self) -> np.dtype:
        return self.i.dtype

    def __getitem__(self, index: Index, /) -> np.ndarray:
        return np.stack([self.i[index[:-1]], self.q[index[:-1]]], axis=-1)[..., index[-1]]


def whole(stored: Stored) -> np.ndarray:
    """Read all of an array."""
    return np.asarray(stored[(slice(None),) * len(stored.shape)])
