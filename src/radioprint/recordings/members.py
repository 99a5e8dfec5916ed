"""The named arrays of a container, such as a MAT or an HDF5 file."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import CONTAINER_DEPTH
from radioprint.recordings.stored import Stored

_SHORTEST_RECORDING = 32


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


def text_member(characters: Callable[[], np.ndarray], rows: int) -> Member:
    """MATLAB's text: a matrix of UTF-16 code units, one padded string a row."""

    def strings() -> np.ndarray:
        units = characters().astype("<u2").reshape(rows, -1)
        return np.array([row.tobytes().decode("utf-16-le", "replace") for row in units])

    return Member((rows,), np.dtype("U1"), strings)


def check_depth(file: InputFile, depth: int) -> None:
    """Refuse groups, structs or cells that lie too deep within one another."""
    if depth > CONTAINER_DEPTH:
        raise file.error(f"nested past the limit of {CONTAINER_DEPTH} levels; save the array alone")
