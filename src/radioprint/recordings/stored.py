"""Arrays that stay on disk until they are indexed, and hold no file open in between."""

import math
import mmap
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from radioprint.errors import InputError

Index = tuple[slice, ...]
"""One slice of step 1 for each axis."""

_MAP_FROM_BYTES = 1 << 20  # below this, one read costs less than setting up a map


class Extent(NamedTuple):
    """A run of bytes in a file."""

    location: str
    offset: int
    size: int

    def read(self) -> bytes:
        """All of them."""
        with open(self.location, "rb") as handle:  # noqa: PTH123 - Path is slow
            handle.seek(self.offset)
            return handle.read(self.size)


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
    def within(
        cls, extent: Extent, dtype: np.dtype, shape: tuple[int, ...], order: str = "C"
    ) -> "FileArray":
        """An array without gaps, in C or Fortran order; ValueError if `extent` cannot hold it."""
        size = math.prod(shape) * dtype.itemsize
        if size > extent.size or min(shape, default=0) < 0:
            raise ValueError(f"shape {shape} needs {size} bytes, but there are {extent.size}")
        step = -1 if order == "C" else 1
        strides = [dtype.itemsize]
        for length in shape[::step]:
            strides.append(strides[-1] * length)
        return cls(extent.location, extent.offset, dtype, shape, tuple(strides[:-1][::step]))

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


def whole(stored: Stored) -> np.ndarray:
    """Read all of an array."""
    return np.asarray(stored[(slice(None),) * len(stored.shape)])
