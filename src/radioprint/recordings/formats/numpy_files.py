"""NumPy's ``.npy`` and ``.npz``. Object arrays, which are pickles, are never loaded."""

import logging
import math
import zipfile
from functools import partial
from typing import IO

import numpy as np
from numpy.lib import format as npy

from radioprint.recordings.containers import read_container
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.label_arrays import fact_in
from radioprint.recordings.members import Member
from radioprint.recordings.recording import Recording
from radioprint.recordings.samples import samples_of
from radioprint.recordings.stored import Extent, FileArray
from radioprint.recordings.unpacking import zip_extent, zip_members
from radioprint.text import printable

logger = logging.getLogger(__name__)


def read_npy(file: InputFile) -> list[Recording]:
    """Read one array."""
    with file.parsed_as("a NumPy array"):
        stored = _array_in(file.extent, file)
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
                name = entry.filename[:-4]
                if dtype.kind in "cfiuUSM":
                    members[name] = Member(shape, dtype, partial(open_member, entry))
                elif dtype.hasobject and fact_in(name):
                    shown = printable(f"{file.shown}: {name}")
                    logger.warning(
                        "%s is pickled, and so not read; save it with astype(str)", shown
                    )
        return read_container(file, members)


def _array_in(extent: Extent, recorded: InputFile | None = None) -> FileArray:
    """In a file that may have been `recorded`, the data decides the length, not the header."""
    with open(extent.location, "rb") as handle:  # noqa: PTH123 - Path is slow
        handle.seek(extent.offset)
        shape, is_fortran, dtype = _header(handle)
        body = Extent(extent.location, handle.tell(), extent.offset + extent.size - handle.tell())
    if recorded and shape and not dtype.hasobject:
        shape = _real_shape(recorded, body, shape, dtype, -1 if is_fortran else 0)
    # A pickle's length says nothing about its shape; it is refused for its type.
    return FileArray.within(body, dtype, (0,) if dtype.hasobject else shape, "CF"[is_fortran])


def _real_shape(
    file: InputFile, body: Extent, shape: tuple[int, ...], dtype: np.dtype, slowest: int
) -> tuple[int, ...]:
    real = list(shape)
    stated = real.pop(slowest)
    step = math.prod(real) * dtype.itemsize
    if step <= 0 or (held := body.size // step) == stated or (stated == 2 and real):
        return shape  # I and Q as two planes are of no use unless both are whole
    behind = body._replace(offset=body.offset + stated * step, size=len(npy.MAGIC_PREFIX))
    if 0 <= stated < held and behind.read() == npy.MAGIC_PREFIX:
        raise file.error("it holds several arrays, one after another; save them with numpy.savez")
    if not held:
        return shape
    file.note_interrupted(f"its header states a length of {stated}, but it holds {held}")
    return (*real, held) if slowest else (held, *real)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if npy.read_magic(stream) == (1, 0):
        return npy.read_array_header_1_0(stream)
    return npy.read_array_header_2_0(stream)
