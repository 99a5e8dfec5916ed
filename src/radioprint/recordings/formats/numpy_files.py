"""NumPy's ``.npy`` and ``.npz``. Object arrays, which are pickles, are never loaded."""

import zipfile
from functools import partial
from typing import IO

import numpy as np
from numpy.lib import format as npy

from radioprint.recordings.containers import Member, read_container
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import Extent, FileArray
from radioprint.recordings.unpacking import zip_extent, zip_members


def read_npy(file: InputFile) -> list[Recording]:
    """Read one array."""
    with file.parsed_as("a NumPy array"):
        stored = _array_in(file.extent)
    return [file.recording(samples_of(stored, file.shown))]


def read_npz(file: InputFile) -> list[Recording]:
    """Read one of a zip of arrays."""
    with file.parsed_as("a NumPy archive"), zipfile.ZipFile(file.location) as archive:

        def open_member(entry: zipfile.ZipInfo) -> FileArray:
            return _array_in(zip_extent(file, archive, entry))

        members = {}
        for entry in zip_members(file, archive):
            if entry.filename.endswith(".npy"):
                with archive.open(entry) as stream:
                    shape, _, dtype = _header(stream)
                if dtype.kind in "cfiu":
                    members[entry.filename[:-4]] = Member(shape, dtype, partial(open_member, entry))
        return read_container(file, members)


def _array_in(extent: Extent) -> FileArray:
    with open(extent.location, "rb") as handle:  # noqa: PTH123 - Path is slow
        handle.seek(extent.offset)
        shape, is_fortran, dtype = _header(handle)
        body = Extent(extent.location, handle.tell(), extent.offset + extent.size - handle.tell())
    # A pickle's length says nothing about its shape; it is refused for its type.
    return FileArray.within(body, dtype, (0,) if dtype.hasobject else shape, "CF"[is_fortran])


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if npy.read_magic(stream) == (1, 0):
        return npy.read_array_header_1_0(stream)
    return npy.read_array_header_2_0(stream)
