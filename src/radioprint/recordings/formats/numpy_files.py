"""NumPy's ``.npy`` and ``.npz``. Object arrays, which are pickles, are never loaded."""

import math
from typing import IO

import numpy as np
from numpy.lib import format as npy

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import FileArray


def read_npy(file: InputFile) -> list[Recording]:
    """Read one array."""
    size = file.path.stat().st_size
    if not size:
        raise file.error("it is empty, with no samples; save it again")
    with file.path.open("rb") as handle, file.parsed_as("a NumPy array"):
        shape, order, dtype = _header(handle)
        stored = FileArray.packed(file.location, handle.tell(), dtype, shape, order)
    samples = samples_of(stored, file.shown)
    _check_complete(file, shape, dtype, size - stored.offset)
    return [file.recording(samples)]


def _header(handle: IO[bytes]) -> tuple[tuple[int, ...], str, np.dtype]:
    version = npy.read_magic(handle)
    parse = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = parse(handle)
    if any(length < 0 for length in shape):
        raise ValueError(f"shape {shape}")
    return shape, "F" if is_fortran else "C", dtype


def _check_complete(file: InputFile, shape: tuple[int, ...], dtype: np.dtype, size: int) -> None:
    wanted = math.prod(shape) * dtype.itemsize
    if size < wanted:
        raise file.error(f"truncated: it holds {size} of {wanted} bytes; copy or save it again")
